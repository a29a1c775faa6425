import { KINDS } from '../../shared/kinds/index.ts';
import { withSchemas } from '../../shared/model/kind.ts';

export const LOADED_KINDS = await Promise.all(KINDS.map(withSchemas));
