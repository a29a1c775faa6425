/** The blocks that make Terraform let go of a cluster without destroying it. */
import { quote } from 'shlex';
import type { Converted } from './conversion.ts';
import type { Source } from '../../shared/model/source.ts';
import { comment } from './yaml.ts';

const INSTANCE_KEY = /\[(\d+|"(\\.|[^"\\])*")\]/g;

/**
 * A `removed` block names a resource or a module with all its instances. Where some of those are staying
 * with Terraform, only `terraform state rm` can let go of the others.
 */
export function removedBlocks(adopted: readonly Converted[], source: Source): string {
  const leaving = adopted.flatMap(({ addresses }) => addresses);
  const staying = source.resources
    .filter(({ address }) => !leaving.some((each) => isWithin(address, each)))
    .map(({ address }) => withoutKeys(address));
  const blocks = leaving.map((address) => {
    const from = withoutKeys(address);
    if (!staying.some((other) => isWithin(other, from)))
      return `removed {\n  from = ${from}\n\n  lifecycle {\n    destroy = false\n  }\n}`;
    return comment(
      `Other instances of ${from} stay with Terraform, so run:\n  terraform state rm ${quote(address)}`,
    );
  });
  return [...new Set(blocks)].join('\n\n');
}

function withoutKeys(address: string): string {
  return address.replace(INSTANCE_KEY, '');
}

function isWithin(address: string, outer: string): boolean {
  return address === outer || address.startsWith(`${outer}.`);
}
