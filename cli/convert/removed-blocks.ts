/** The blocks that make Terraform stop managing a cluster without destroying it. */
import { quote } from 'shlex';
import type { Source } from '../../shared/model/source.ts';
import { asComment } from '../../shared/sdk/importer/yaml.ts';
import { isWithin, withoutKeys } from './addresses.ts';
import type { Converted } from './conversion.ts';

/**
 * A `removed` block names a resource or a module with all its instances. Where some of those are staying
 * with Terraform, only `terraform state rm` can remove the others.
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
    return asComment(
      `Other instances of ${from} stay with Terraform, so run:\n  terraform state rm ${quote(address)}`,
    );
  });
  return [...new Set(blocks)].join('\n\n');
}
