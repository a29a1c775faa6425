import { SlipwayError } from '../../shared/model/errors.ts';
import { suggest } from '../../shared/model/validation.ts';
import { CONVERTERS } from './importers.ts';

/** Reads `--connection NAME` and `--connection KIND=NAME`. Without a service, a name does not tell its kind. */
export function connectionChooser(options: readonly string[]): (kind: string) => string | undefined {
  const kinds = CONVERTERS.map(({ kind }) => kind);
  const names = new Map<string | undefined, string | undefined>();
  for (const option of options) {
    const [name, kind] = option.split('=').reverse();
    if (kind !== undefined && !kinds.includes(kind))
      throw new SlipwayError('invalid', `--connection names no kind in "${kind}"; ${suggest(kind, kinds)}`);
    if (names.has(kind))
      throw new SlipwayError(
        'invalid',
        'Give each kind one connection, as in `--connection hopsworks=NAME`.',
      );
    names.set(kind, name);
  }
  return (kind) => names.get(kind) ?? names.get(undefined);
}
