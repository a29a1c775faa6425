/** Reads a k0sctl.yaml: one Cluster, any ClusterConfig documents, and Kubernetes objects. */
import { dirname } from 'node:path';
import { isScalar } from 'yaml';
import {
  describeViolation,
  LIMITS,
  SlipwayError,
  valueAt,
  withFallback,
  type Path,
} from '../../../../sdk/core.ts';
import { displayName } from '../../../../../cli/documents/files.ts';
import { LimitExceeded } from '../../../../../cli/documents/limits.ts';
import { errorListing } from '../../../../../cli/documents/read.ts';
import { parseDocuments, syntaxFlawOf } from '../../../../../cli/documents/syntax.ts';
import { TreeBuilder } from '../../../../../cli/documents/tree-builder.ts';
import type { Flaw, Scalar, Tree } from '../../../../../cli/documents/tree.ts';
import { blockOf, Unknown, type Source } from '../../../../sdk/importer/contract.ts';
import { expandEnvironment } from './environment.ts';

export const K0SCTL_TYPE = 'k0sctl';
export const API_VERSION = 'k0sctl.k0sproject.io/v1beta1';

export function readK0sctl(
  path: string,
  written: string,
  environment: Readonly<Record<string, string | undefined>>,
): Source {
  const file = displayName(path);
  const expansion = expandEnvironment(written, environment);
  const { text, secrets } = expansion;
  const placeAt = (offset: number): string => `${file}:${text.slice(0, offset).split('\n').length}`;

  function restored(source: string, offset: number): string | Unknown {
    const result = expansion.restore(source);
    if (typeof result === 'string') return result;
    const advice = `set it, or write $$${result.unset} if the host is to expand it`;
    return new Unknown(`needs the environment variable ${result.unset}; ${advice}`, placeAt(offset));
  }

  function valueOf(tree: Tree, at: Path, keepsSpelling: boolean): unknown {
    if (tree.type === 'list')
      return tree.items.map((item, index) => valueOf(item, [...at, index], keepsSpelling));
    if (tree.type === 'scalar') {
      if (typeof tree.value === 'string') return restored(tree.value, tree.offset);
      return keepsSpelling && tree.value !== null ? spellingOf(tree, at) : tree.value;
    }
    return Object.fromEntries(
      [...tree.entries].map(([key, { value, offset }]) => {
        const name = restored(key, offset);
        const inner = valueOf(value, [...at, key], keepsSpelling && key !== 'config');
        return typeof name === 'string' ? [name, inner] : [key, name];
      }),
    );
  }

  const documents = treesIn(text, placeAt).map((tree) => {
    const value = valueOf(tree, [], false);
    const isCluster = String(valueAt(value, ['apiVersion'])).startsWith('k0sctl.k0sproject.io/');
    return { offset: tree.offset, isCluster, value: isCluster ? valueOf(tree, [], true) : value };
  });
  const [cluster, ...others] = documents.filter(({ isCluster }) => isCluster);
  if (!cluster || others.length > 0 || valueAt(cluster.value, ['apiVersion']) !== API_VERSION) {
    const found = cluster && others.length > 0 ? `, and holds ${others.length + 1}` : '';
    throw new SlipwayError(
      'invalid',
      `${file} must hold one Cluster with apiVersion ${API_VERSION}${found}.`,
    );
  }

  const rest = documents.filter(({ isCluster }) => !isCluster).map(({ value }) => value);
  const isConfig = (value: unknown): boolean => valueAt(value, ['kind']) === 'ClusterConfig';
  const attributes = {
    cluster: blockOf(cluster.value),
    // A later document wins, and any of them over `spec.k0s.config`.
    config: rest
      .filter(isConfig)
      .reduce(
        (merged, config) => withFallback(config, merged),
        valueAt(cluster.value, ['spec', 'k0s', 'config']),
      ),
    manifests: rest.filter((value) => !isConfig(value)),
    folder: dirname(path),
  };
  const resource = {
    type: K0SCTL_TYPE,
    address: 'Cluster',
    module: '',
    place: placeAt(cluster.offset),
    attributes,
  };
  return { format: 'k0sctl', resources: [resource], warnings: [], secrets };
}

/** The schema decides what is a number, so `1.30` stays as it is. A mode without a leading 0 is decimal. */
function spellingOf({ value, spelling }: Scalar, path: Path): unknown {
  const isMode = path.at(-1) === 'perm' || path.at(-1) === 'dirPerm';
  if (!isMode || typeof value !== 'number') return typeof value === 'boolean' ? value : spelling;
  return /^0\d/.test(spelling) ? spelling : value.toString(8).padStart(4, '0');
}

function treesIn(text: string, placeAt: (offset: number) => string): Tree[] {
  const builder = new TreeBuilder(LIMITS.manifestBytes);
  const trees: Tree[] = [];
  const flaws: Flaw[] = [];
  try {
    for (const document of parseDocuments(text, LIMITS.manifestBytes)) {
      const { contents } = document;
      const flaw = syntaxFlawOf(document, text);
      if (flaw) flaws.push(flaw);
      if (flaw || contents === null || (isScalar(contents) && contents.value === null)) continue;
      const built = builder.build(contents);
      trees.push(built.tree);
      flaws.push(...built.flaws);
    }
  } catch (error) {
    if (!(error instanceof LimitExceeded)) throw error;
    throw errorListing([`${placeAt(error.offset)} ${error.message}`]);
  }
  if (flaws.length === 0) return trees;
  throw errorListing(
    flaws.map(
      ({ offset, path, message }) => `${placeAt(offset)} ${describeViolation({ path: [...path], message })}`,
    ),
  );
}
