import { SlipwayError } from '../../shared/model/errors.ts';

export const TABLE_REMEDY =
  'Restore SLIPWAY_HOME from a copy. Without one, move it aside, start again, set the connections, ' +
  'and adopt each cluster with `slipway import`.';

/** `problem` continues a sentence that starts with the path, as in "is missing". */
export function damaged(path: string, problem: string, remedy: string = TABLE_REMEDY): SlipwayError {
  return new SlipwayError('internal', `Slipway's data is damaged: ${path} ${problem}. ${remedy}`);
}
