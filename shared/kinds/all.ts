import { loadKinds, type Kinds } from '../model/kind.ts';
import { REGISTRY } from './registry.ts';

/** For the CLI, which may meet any kind in a file. */
export const KINDS: Kinds = await loadKinds(REGISTRY);
