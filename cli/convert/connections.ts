import { SlipwayError } from '../../shared/model/errors.ts';
import { findKind } from '../../shared/model/kind.ts';
import { suggest } from '../../shared/model/validation.ts';
import { KINDS } from '../kinds.ts';
import { importerOf } from './importers.ts';

/**
 * Parses `--connection NAME` and `--connection KIND=NAME`. Without a service, a connection's kind cannot be looked
 * up.
 */
export async function connectionChooser(
  options: readonly string[],
): Promise<(kind: string) => string | undefined> {
  const names = new Map<string | undefined, string | undefined>();
  for (const option of options) {
    const [name, kind] = option.split('=').reverse();
    if (kind !== undefined) await assertImportable(kind);
    if (names.has(kind))
      throw new SlipwayError('invalid', 'Give each kind one connection, as in `--connection KIND=NAME`.');
    names.set(kind, name);
  }
  return (kind) => names.get(kind) ?? names.get(undefined);
}

async function assertImportable(name: string): Promise<unknown> {
  const kind = findKind(KINDS, name);
  if (kind) return importerOf(kind);
  const known = KINDS.map((each) => each.name);
  throw new SlipwayError('invalid', `--connection names no kind in "${name}"; ${suggest(name, known)}`);
}
