/** Reads a k0sctl.yaml: one Cluster, any ClusterConfig documents, and Kubernetes objects. */
import { isRecord, SlipwayError, valueAt, withFallback, type Path } from '../../../../sdk/core.ts';
import {
  blockOf,
  Unknown,
  type FileFormat,
  type SourceFile,
  type YamlDocument,
} from '../../../../sdk/importer/contract.ts';
import { expandEnvironment, restoreVariables } from './environment.ts';

export const API_VERSION = 'k0sctl.k0sproject.io/v1beta1';

export const K0SCTL: FileFormat = {
  type: 'k0sctl',
  fileNames: ['k0sctl.yaml', 'k0sctl.yml'],
  signature: /k0sctl\.k0sproject\.io/,
  afterImport: 'From now on, do not run k0sctl on these hosts.',

  read(file) {
    const { text, secrets } = expandEnvironment(file.text, file.environment);
    const documents = file.parseYaml(text);
    const [only, ...others] = documents.filter(isCluster);
    const cluster = only && valueOf(only, file);
    if (!only || others.length > 0 || valueAt(cluster, ['apiVersion']) !== API_VERSION) {
      const found = others.length > 0 ? `, and holds ${others.length + 1}` : '';
      throw new SlipwayError(
        'invalid',
        `${file.name} must hold one Cluster with apiVersion ${API_VERSION}${found}.`,
      );
    }

    const rest = documents.filter((each) => each !== only).map((each) => valueOf(each, file));
    const isConfig = (value: unknown): boolean => valueAt(value, ['kind']) === 'ClusterConfig';
    const attributes = {
      cluster: blockOf(cluster),
      // A later document wins, and any of them over `spec.k0s.config`.
      config: rest
        .filter(isConfig)
        .reduce(
          (merged, config) => withFallback(config, merged),
          valueAt(cluster, ['spec', 'k0s', 'config']),
        ),
      manifests: rest.filter((value) => !isConfig(value)),
      folder: file.folder,
    };
    return { address: 'Cluster', place: `${file.name}:${only.positionOf([]).line}`, attributes, secrets };
  },
};

function isCluster({ value }: YamlDocument): boolean {
  return String(valueAt(value, ['apiVersion'])).startsWith('k0sctl.k0sproject.io/');
}

/** The document's value, with a reference for each secret variable and an `Unknown` for each unset one. */
function valueOf(document: YamlDocument, file: SourceFile): unknown {
  const hasSchema = isCluster(document);

  function restored(text: string, path: Path): string | Unknown {
    const result = restoreVariables(text);
    if (typeof result === 'string') return result;
    const advice = `set it, or write $$${result.unset} if the host is to expand it`;
    const place = `${file.name}:${document.positionOf(path).line}`;
    return new Unknown(`needs the environment variable ${result.unset}; ${advice}`, place);
  }

  function rewrite(value: unknown, path: Path): unknown {
    if (typeof value === 'string') return restored(value, path);
    if (typeof value === 'number' && hasSchema && !path.includes('config'))
      return numberAsText(value, document.spellingOf(path) ?? '', path);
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
