/** The blocks that make Terraform take a cluster back. */
import type { Cluster } from '../../shared/model/cluster.ts';
import { SlipwayError } from '../../shared/model/errors.ts';
import { textOf } from '../../shared/model/source.ts';
import { comment } from './yaml.ts';

/** Terraform generates a resource from all that a provider reads, which is more than the provider accepts. */
export function generateHint(corrections: readonly string[]): string {
  return comment(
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

/** For a kind that is one resource in Terraform. `output` is the one that holds the vendor's id. */
export function importOfResource(
  type: string,
  output: string,
  corrections: readonly string[],
): (cluster: Cluster) => string {
  return (cluster) =>
    `${generateHint(corrections)}\n${importBlock(`${type}.${identifier(cluster.name)}`, requireOutput(cluster, output))}`;
}

export function requireOutput({ name, status, outputs }: Cluster, output: string): string {
  const value = textOf(outputs[output]);
  if (value !== undefined && status !== 'gone') return value;
  throw new SlipwayError(
    'refused',
    `${name} is ${status} and has no cluster at the vendor, so there is nothing to export.`,
  );
}

export function identifier(name: string): string {
  return name.replace(/[^\w-]/g, '_').replace(/^(?=\d)/, '_');
}

function hclString(text: string): string {
  return JSON.stringify(text).replace(/([$%])\{/g, '$1$1{');
}
