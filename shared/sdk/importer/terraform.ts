/** For `Importer.export`: the `import` blocks that make Terraform take a cluster back. */
import type { Cluster } from '../../model/cluster.ts';
import { SlipwayError } from '../../model/errors.ts';
import { textOf } from '../../model/source.ts';
import { asComment } from './yaml.ts';

/**
 * The comment above the blocks. Terraform generates a resource from all that a provider reads, which is more
 * than the provider accepts: `corrections` say what to change.
 */
export function generateHint(corrections: readonly string[]): string {
  return asComment(
    [
      'Have Terraform write the resources: terraform plan -generate-config-out=generated.tf',
      'The provider refuses some of what that generates.',
      ...corrections,
    ].join('\n'),
  );
}

export function importBlock(to: string, id: string): string {
  return `import {\n  to = ${to}\n  id = ${hclString(id)}\n}`;
}

/** The whole `export` of a kind that is one resource in Terraform. `output` is the one that holds the vendor's id. */
export function importOfResource(
  type: string,
  output: string,
  corrections: readonly string[],
): (cluster: Cluster) => string {
  return (cluster) =>
    `${generateHint(corrections)}\n${importBlock(`${type}.${terraformName(cluster.name)}`, requireOutput(cluster, output))}`;
}

/** Returns an output that is text. Throws if the cluster does not exist at the vendor. */
export function requireOutput({ name, status, outputs }: Cluster, output: string): string {
  const value = textOf(outputs[output]);
  if (value !== undefined && status !== 'gone') return value;
  throw new SlipwayError(
    'refused',
    `${name} is ${status} and has no cluster at the vendor, so there is nothing to export.`,
  );
}

export function terraformName(name: string): string {
  return name.replace(/[^\w-]/g, '_').replace(/^(?=\d)/, '_');
}

function hclString(text: string): string {
  return JSON.stringify(text).replace(/([$%])\{/g, '$1$1{');
}
