/**
 * Following the update that Slipway last sent, by its id. A status says too little: ACTIVE lags the request, and
 * returns after a failure.
 */
import * as z from 'zod';
import type { Context } from '../../sdk/core.ts';
import { ifFound } from '../../sdk/rejections.ts';
import { callFor, listAll } from './api/client.ts';
import { readEach } from './api/reads.ts';
import { updateSchema, type Update } from './api/schemas.ts';
import { clusterName } from './ownership.ts';
import { CONTROL_PLANE, nameIn } from './parts.ts';
import type { Eks, SentUpdate, State } from './types.ts';

/** How long reads may go on showing what was there before. */
export const LAG_SECONDS = 90;
/** After this long, an update that EKS neither describes nor lists has gone with its node group or add-on. */
const FORGOTTEN_SECONDS = 15 * 60;

/** `unknown`: it has an id that EKS does not show. `unsent`: no update has come of the call, as far as can be seen. */
export type Standing = Update | 'unknown' | 'unsent';

export function updateIdsOf(context: Context<Eks>, part: string): Promise<string[]> {
  return listAll(
    context,
    { action: 'ListUpdates', input: addressOf(context, part) },
    'updateIds',
    z.string(),
  );
}

/** Reads how the update stands, and stores what follows from that. */
export async function follow(context: Context<Eks>, sent: SentUpdate): Promise<Standing> {
  const update = await (sent.id === undefined
    ? findLost(context, sent)
    : describe(context, sent.part, sent.id));
  if (!update) return sent.id === undefined ? 'unsent' : 'unknown';
  if (sent.id === undefined) await noteAccepted(context, sent, update);
  if (update.status === 'Successful' && sent.succeededAt === undefined) await noteSuccess(context);
  return update;
}

/**
 * For the update of an earlier step or operation. Returns what it is still doing, and forgets it once it can
 * no longer change what a read shows.
 */
export async function earlierUpdate(context: Context<Eks>): Promise<'running' | 'settling' | undefined> {
  const { clock, state } = context;
  const sent = state.update;
  if (!sent) return undefined;
  const standing = await follow(context, sent);
  const age = clock.secondsSince(sent.at);
  if (standing === 'unsent' && age < LAG_SECONDS) return 'settling';
  if (standing === 'unknown' && (age < FORGOTTEN_SECONDS || (await isListed(context, sent))))
    return 'running';

  const status = typeof standing === 'string' ? undefined : standing.status;
  if (status === 'InProgress') return 'running';
  const { update, upgrade } = context.state;
  if (status === 'Successful' && clock.secondsSince(update?.succeededAt ?? 0) < LAG_SECONDS)
    return 'settling';
  const hasStayed = status !== undefined && status !== 'Successful' && isControlPlaneMove(sent, 'forward');
  await context.saveState({
    update: undefined,
    upgrade: hasStayed && upgrade ? { ...upgrade, controlPlaneAt: undefined } : upgrade,
  });
  return undefined;
}

/** Until it is seen to succeed, the worst is assumed of a change of version. */
export function noteAccepted(
  context: Context<Eks>,
  sent: SentUpdate,
  { id, createdAt }: Update,
): Promise<void> {
  const { mixed, upgrade } = context.state;
  const changes: Partial<State> = { update: { ...sent, id, earlier: undefined } };
  if (sent.move && sent.part !== CONTROL_PLANE) changes.mixed = [...new Set([...mixed, sent.part])];
  if (upgrade && isControlPlaneMove(sent, 'forward'))
    changes.upgrade = { ...upgrade, controlPlaneAt: createdAt };
  return context.saveState(changes);
}

async function noteSuccess(context: Context<Eks>): Promise<void> {
  const { update: sent, mixed, upgrade } = context.state;
  if (!sent) return;
  await context.saveState({
    update: { ...sent, succeededAt: context.clock.now() },
    mixed: mixed.filter((part) => !sent.move || part !== sent.part),
    upgrade:
      upgrade && isControlPlaneMove(sent, 'back') ? { ...upgrade, controlPlaneAt: undefined } : upgrade,
  });
}

function isControlPlaneMove({ part, move }: SentUpdate, direction: 'forward' | 'back'): boolean {
  return part === CONTROL_PLANE && move?.isBack === (direction === 'back');
}

/** It is unconfirmed that a repeated token returns the first update, so a lost one is looked for first. */
async function findLost(
  context: Context<Eks>,
  { part, move, earlier = [] }: SentUpdate,
): Promise<Update | undefined> {
  const ids = (await ifFound(updateIdsOf(context, part))) ?? [];
  const added = ids.filter((id) => !earlier.includes(id));
  const updates = await readEach(added, (id) => describe(context, part, id));
  return updates.find((update) => update && isOfSameSort(update, move));
}

function isOfSameSort({ type, params }: Update, move: SentUpdate['move']): boolean {
  if (!move) return !type.includes('Version');
  const isMove = ['VersionUpdate', 'VersionRollback', 'AddonUpdate'].includes(type);
  return isMove && (params.length === 0 || params.some(({ value }) => value === move.to));
}

async function isListed(context: Context<Eks>, { part, id = '' }: SentUpdate): Promise<boolean> {
  return (await ifFound(updateIdsOf(context, part)))?.includes(id) ?? false;
}

function describe(context: Context<Eks>, part: string, updateId: string): Promise<Update | undefined> {
  const input = { ...addressOf(context, part), updateId };
  return ifFound(callFor(context, { action: 'DescribeUpdate', input }, 'update', updateSchema));
}

function addressOf(
  context: Context<Eks>,
  part: string,
): { name: string; nodegroupName?: string; addonName?: string } {
  return {
    name: clusterName(context),
    nodegroupName: nameIn(part, 'node-group'),
    addonName: nameIn(part, 'addon'),
  };
}
