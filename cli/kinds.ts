import { KINDS as BUILT_IN_KINDS } from '../shared/kinds/index.ts';
import type { Kinds } from '../shared/model/kind.ts';

/** The kinds that commands work with. */
export const KINDS: Kinds = BUILT_IN_KINDS;
