import type { Kinds } from '../model/kind.ts';
import { hopsworks } from './hopsworks/kind.ts';

export const KINDS: Kinds = [hopsworks];
