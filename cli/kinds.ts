import { delimiter } from 'node:path';
import { KINDS as BUILT_IN_KINDS } from '../shared/kinds/index.ts';
import type { Kind, Kinds } from '../shared/model/kind.ts';

const kinds: Kind[] = [...BUILT_IN_KINDS];

/** The kinds that commands work with: the built-in ones and, after `addUserKinds`, the user's own. */
export const KINDS: Kinds = kinds;

/** Adds the kinds that `SLIPWAY_KINDS` names. It runs once, before the command line is read. */
export async function addUserKinds(): Promise<void> {
  const paths = (process.env.SLIPWAY_KINDS ?? '')
    .split(new RegExp(`[,${delimiter}]`))
    .map((path) => path.trim())
    .filter((path) => path !== '');
  if (paths.length === 0) return;
  const { loadUserKinds } = await import('../infra/user-kinds/load.ts');
  kinds.push(...loadUserKinds(paths, BUILT_IN_KINDS).map(({ kind }) => kind));
}

/** A service loads the drivers of the user's kinds at once, so that a faulty one fails its start and not an operation. */
export async function checkUserKinds(): Promise<void> {
  const userKinds = kinds.slice(BUILT_IN_KINDS.length);
  if (userKinds.length > 0) await (await import('../infra/user-kinds/load.ts')).loadParts(userKinds);
}
