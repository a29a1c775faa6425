/** Reads k0sctl's files: one Cluster, any ClusterConfig documents, and Kubernetes objects. */
import {
  isRecord,
  referenceTo,
  SlipwayError,
  valueAt,
  withFallback,
  type Path,
} from '../../../../sdk/core.ts';
import {
  blockOf,
  Unknown,
  type FileFormat,
  type SourceFile,
  type YamlDocument,
} from '../../../../sdk/importer/contract.ts';
import { couldBeSecret, looksSecret } from '../../../../sdk/importer/secrets.ts';
import { goValueOf } from '../../go-yaml.ts';

export const API_VERSION = 'k0sctl.k0sproject.io/v1beta1';

const VARIABLE = /\$\$|\$([A-Za-z_]\w*)|\$\{([A-Za-z_]\w*)(?:(:?[-=+])([^}\n]*))?\}/g;
/** A placeholder is a plain word, so that it is valid YAML wherever the variable was. */
const PLACEHOLDER = /__slipway_(secret|unset)_(\w+?)_end__/g;

export const K0SCTL: FileFormat = {
  type: 'k0sctl',
  fileNames: ['k0sctl.yaml', 'k0sctl.yml'],
  signature: /k0sctl\.k0sproject\.io/,
  afterImport: 'From now on, do not run k0sctl on these hosts.',
  maySpanFiles: true,

  read(first, more = []) {
    const secrets = new Map<string, string>();
    const files = [first, ...more];
    const documents = files.flatMap((file) =>
      file.parseYaml(expand(file.text, file, secrets)).map((document) => ({ file, document })),
    );
    const [only, ...others] = documents.filter(({ document }) => isCluster(document));
    const cluster = only && valueOf(only.document, only.file);
    if (!only || others.length > 0 || valueAt(cluster, ['apiVersion']) !== API_VERSION) {
      const found =
        others.length > 0 ? `, and ${more.length > 0 ? 'hold' : 'holds'} ${others.length + 1}` : '';
      const names = files.map(({ name }) => name).join(', ');
      throw new SlipwayError(
        'invalid',
        `${names} must hold one Cluster with apiVersion ${API_VERSION}${found}.`,
      );
    }

    const rest = documents
      .filter((each) => each !== only)
      .map(({ document, file }) => valueOf(document, file));
    const isConfig = (value: unknown): boolean => /^ClusterConfig$/i.test(String(valueAt(value, ['kind'])));
    const inline = valueAt(cluster, ['spec', 'k0s', 'config']);
    const attributes = {
      cluster: blockOf(cluster),
      // A later document wins, and any of them over `spec.k0s.config`.
      config: rest.filter(isConfig).reduce((merged, config) => withFallback(config, merged), inline),
      manifests: rest.filter((value) => !isConfig(value)),
      folder: only.file.folder,
    };
    const place = `${only.file.name}:${only.document.positionOf([]).line}`;
    return { address: 'Cluster', place, attributes, secrets };
  },
};

function isCluster({ value }: YamlDocument): boolean {
  return String(valueAt(value, ['apiVersion'])).startsWith('k0sctl.k0sproject.io/');
}

/** The document's value, with a reference for each secret variable and an `Unknown` for each unset one. */
function valueOf(document: YamlDocument, file: SourceFile): unknown {
  const hasSchema = isCluster(document);

  function restored(text: string, path: Path): string | Unknown {
    const unset = [...text.matchAll(PLACEHOLDER)].find(([, sort]) => sort === 'unset')?.[2];
    if (unset === undefined) return text.replace(PLACEHOLDER, (_, _sort, name: string) => referenceTo(name));
    const advice = `set it, or write $$${unset} if the host is to expand it`;
    const place = `${file.name}:${document.positionOf(path).line}`;
    return new Unknown(`needs the environment variable ${unset}; ${advice}`, place);
  }

  function rewrite(value: unknown, path: Path): unknown {
    const isTyped = hasSchema && !path.includes('config');
    const spelling = document.spellingOf(path) ?? '';
    const meant = !isTyped && document.isPlain?.(path) ? goValueOf(spelling) : undefined;
    if (meant !== undefined) return meant;
    if (typeof value === 'string') return restored(value, path);
    if (typeof value === 'number' && isTyped) return numberAsText(value, spelling, path);
    if (Array.isArray(value)) return value.map((item, index) => rewrite(item, [...path, index]));
    if (!isRecord(value)) return value;
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => {
        const name = restored(key, [...path, key]);
        return typeof name === 'string' ? [name, rewrite(item, [...path, key])] : [key, name];
      }),
    );
  }

  return rewrite(document.value, []);
}

/** The schema decides what is a number, so `1.30` stays as it is. A mode without a leading 0 is decimal. */
function numberAsText(value: number, spelling: string, path: Path): string {
  const isMode = path.at(-1) === 'perm' || path.at(-1) === 'dirPerm';
  return isMode && !/^0\d/.test(spelling) ? value.toString(8).padStart(4, '0') : spelling;
}

/**
 * Expands environment variables as k0sctl does: in the whole text, before it is parsed. Secret and unset ones
 * become placeholders, for `valueOf` to find in the parsed values. The secrets' values are put in `secrets`.
 */
function expand(text: string, file: SourceFile, secrets: Map<string, string>): string {
  return text.replace(
    VARIABLE,
    (_whole, bare?: string, braced?: string, operator?: string, other?: string) => {
      const name = bare ?? braced;
      if (name === undefined) return '$';
      const given = Object.hasOwn(file.environment, name) ? file.environment[name] : undefined;
      const isSet = given !== undefined && (given !== '' || !operator?.startsWith(':'));
      if (operator?.endsWith('+')) return isSet ? expand(other ?? '', file, secrets) : '';
      const value = isSet || operator === undefined ? given : expand(other ?? '', file, secrets);
      if (looksSecret(name) && (value === undefined || couldBeSecret(value))) {
        if (value !== undefined) secrets.set(name, value);
        return `__slipway_secret_${name}_end__`;
      }
      return value ?? `__slipway_unset_${name}_end__`;
    },
  );
}
