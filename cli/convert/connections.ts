import { SlipwayError } from '../../shared/model/errors.ts';
import { findKind, type Kind } from '../../shared/model/kind.ts';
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
    // Fails for a kind that has no importer.
    if (kind !== undefined) await importerOf(kindCalled(kind));
    if (names.has(kind))
      throw new SlipwayError('invalid', 'Give each kind one connection, as in `--connection KIND=NAME`.');
    names.set(kind, name);
  }
  return (kind) => names.get(kind) ?? names.get(undefined);
}

function kindCalled(name: string): Kind {
  const kind = findKind(KINDS, name);
  if (kind) return kind;
  const known = KINDS.map((each) => each.name);
  throw new SlipwayError('invalid', `--connection names no kind in "${name}"; ${suggest(name, known)}`);
}
