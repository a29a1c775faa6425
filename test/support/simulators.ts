import { KINDS } from '../../shared/kinds/index.ts';

export const SIMULATORS = Object.fromEntries(KINDS.map(({ name, simulator }) => [name, simulator!]));
