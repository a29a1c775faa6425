/** Actions whose call returns an update. One update runs at a time, and is followed by its id to its end. */
import * as z from 'zod';
import {
  done,
  failed,
  formatSeconds,
  pending,
  sameJson,
  unseen,
  type Action,
  type ActionContext,
  type Progress,
  type StartContext,
  type StartResult,
} from '../../../sdk/core.ts';
import { underWay, type Missing, type PollResult } from '../../../sdk/ensure.ts';
import { hadNoEffect, hasCode, Refusal } from '../../../sdk/rejections.ts';
import type { Request } from '../api/client.ts';
import { updateSchema, type Cluster, type Update } from '../api/schemas.ts';
import { requireCluster } from '../ownership.ts';
import { describeIssue } from '../parts.ts';
import type { Eks, PartVersion, SentUpdate, State, UpgradeId } from '../types.ts';
import { earlierUpdate, follow, noteAccepted, updateIdsOf } from '../updates.ts';
import { ensure, MINUTES, send, waitOut } from './sending.ts';

/** How long an update may be Successful while no read shows its effect. */
const UNSEEN_SECONDS = 10 * MINUTES;

export interface UpdateToSend {
  readonly request: Request;
  /** Sent instead if EKS refuses a parameter of `request`. */
  readonly fallback?: Request;
  /** For a change of version: what the part runs now, and the value that the update's parameters will name. */
  readonly move?: { readonly was: PartVersion; readonly to: string };
}

export interface Inspection {
  readonly cluster: Cluster;
  /** This step's own update has succeeded. */
  readonly hasSucceeded: boolean;
}

interface UpdateOptions<Goal> {
  readonly goal: z.ZodType<Goal>;
  readonly deadlineSeconds: number;
  readonly part: (goal: Goal) => string;
  /** The upgrade that the step belongs to. A change of version without one is a rollback. */
  readonly upgrade?: (goal: Goal) => UpgradeId | undefined;
  readonly inspect: (
    context: ActionContext<Eks>,
    goal: Goal,
    inspection: Inspection,
  ) => Promise<Progress | Missing<UpdateToSend>>;
  /** A sentence to add to EKS's refusal. */
  readonly explain?: (context: ActionContext<Eks>, goal: Goal) => Promise<string>;
}

export function updateAction<Goal>(options: UpdateOptions<Goal>): Action<Eks, Goal> {
  return ensure<Goal, UpdateToSend>({
    goal: options.goal,
    deadlineSeconds: options.deadlineSeconds,
    poll: (context, goal) => poll(context, goal, options),
    async send(context, goal, wanted) {
      try {
        return await sendUpdate(context, options.part(goal), options.upgrade?.(goal), wanted);
      } catch (error) {
        if (!(error instanceof Refusal) || !options.explain) throw error;
        throw new Refusal(
          `${error.message.replace(/\.?$/, '.')} ${await options.explain(context, goal)}`.trim(),
          error,
        );
      }
    },
  });
}

async function poll<Goal>(
  context: ActionContext<Eks>,
  goal: Goal,
  options: UpdateOptions<Goal>,
): Promise<PollResult<UpdateToSend>> {
  const sent = ownUpdate(context);
  if (!sent && (await earlierUpdate(context)))
    return pending('Waiting for the end of an update that Slipway sent earlier.');
  const standing = sent ? await follow(context, sent) : 'unsent';
  if (typeof standing === 'object' && standing.status !== 'Successful') return progressOf(standing);

  const cluster = await requireCluster(context);
  if (standing === 'unknown') return underWay(`Waiting for EKS to show update ${sent?.id}.`);
  const result = await options.inspect(context, goal, { cluster, hasSucceeded: standing !== 'unsent' });
  if (result.status === 'done') {
    const changes = { update: undefined, upgrade: recordOf(context.state, options.upgrade?.(goal)) };
    if (sent || !sameJson(changes.upgrade, context.state.upgrade)) await context.saveState(changes);
    return done;
  }
  if (standing === 'unsent' || result.status === 'failed') return result;
  const waited = context.clock.secondsSince(context.state.update?.succeededAt ?? 0);
  if (result.status === 'pending') return underWay(result.progress);
  return waited < UNSEEN_SECONDS
    ? underWay(`Update ${standing.id} has succeeded. Waiting for EKS to show ${result.what}.`)
    : unseen(
        `EKS reports that update ${standing.id} succeeded, but after ${formatSeconds(waited)} it does not show ${result.what}.`,
      );
}

function progressOf({ id, status, errors }: Update): PollResult<never> {
  if (status === 'InProgress') return underWay(`Update ${id} is in progress.`);
  const reasons = errors.map(({ errorCode, errorMessage, resourceIds }) =>
    describeIssue(errorCode, errorMessage, resourceIds),
  );
  return failed(
    `EKS reports that update ${id} ${status === 'Failed' ? 'failed' : 'was cancelled'}. ${reasons.join(' ')}`.trim(),
  );
}

function ownUpdate({ state, stepId }: ActionContext<Eks>): SentUpdate | undefined {
  return state.update?.step === stepId ? state.update : undefined;
}

/** What is needed to find the update, and to take it back, is stored before the call. */
async function sendUpdate(
  context: StartContext<Eks>,
  part: string,
  upgradeId: UpgradeId | undefined,
  { request, fallback, move }: UpdateToSend,
): Promise<StartResult | undefined> {
  const before = { update: context.state.update, upgrade: context.state.upgrade };
  const sent: SentUpdate = {
    step: context.stepId,
    part,
    at: context.clock.now(),
    move: move && { to: move.to, isBack: !upgradeId },
    earlier: ownUpdate(context)?.earlier ?? (await updateIdsOf(context, part)),
  };
  const record = recordOf(context.state, upgradeId);
  const order = Object.keys(record?.was ?? {}).length;
  const was = move && upgradeId && { [part]: { ...move.was, order, ...record?.was[part] } };
  const upgrade = record && { ...record, was: { ...record.was, ...was } };
  await context.saveState({ update: sent, upgrade });

  const schema = z.object({ update: updateSchema });
  const response = await send(context, request, schema)
    .catch((error: unknown) => {
      if (fallback && hasCode(error, 'InvalidParameterException')) return send(context, fallback, schema);
      throw error;
    })
    .catch(async (error: unknown) => {
      if (hadNoEffect(error)) await context.saveState(before);
      return waitOut(context, error);
    });
  if (!('update' in response)) return response;
  await noteAccepted(context, sent, response.update);
  return undefined;
}

function recordOf({ upgrade }: State, id: UpgradeId | undefined): State['upgrade'] {
  if (!id) return upgrade;
  return upgrade?.number === id.number ? { ...upgrade, ...id } : { ...id, was: {} };
}
