import * as z from 'zod';
import {
  done,
  failed,
  pending,
  SlipwayError,
  started,
  type Action,
  type ActionContext,
  type CheckContext,
  type Context,
  type Progress,
} from '../../../sdk/core.ts';
import type { Roll } from '../api/answers.ts';
import { OceanApi } from '../api/client.ts';
import { Refusal } from '../api/refusal.ts';
import { unreplacedIn } from '../finished-roll.ts';
import { ownCluster } from '../ownership.ts';
import type { Ocean } from '../types.ts';
import { awaitShowing, MINUTES } from './patience.ts';

const ROLL_DEADLINE_SECONDS = 6 * 60 * MINUTES;
const ENDINGS = ['COMPLETED', 'FAILED', 'STOPPED'];

const rollGoalSchema = z.object({
  batch_size_percentage: z.number(),
  batch_min_healthy_percentage: z.number().optional(),
});

export const roll: Action<Ocean, z.infer<typeof rollGoalSchema>> = {
  goal: rollGoalSchema,
  deadlineSeconds: ROLL_DEADLINE_SECONDS,

  async start(context, goal) {
    const { stepId } = context;
    if (context.state.roll?.stepId === stepId) return started;
    const api = new OceanApi(context);
    const { id } = await ownCluster(context);
    const rolls = await api.rolls(id);
    if (await recogniseOwn(context, rolls)) return started;
    const other = rolls.find(isRunning);
    if (other) return waitingFor(other);

    const request = {
      comment: commentOf(context),
      batchSizePercentage: goal.batch_size_percentage,
      batchMinHealthyPercentage: goal.batch_min_healthy_percentage,
    };
    try {
      const rollId = await context.send(() => api.startRoll(id, request));
      if (rollId !== undefined) await context.saveState({ roll: { id: rollId, stepId } });
      return started;
    } catch (error) {
      if (Refusal.hasCode(error, 'CLUSTER_HAS_NO_ACTIVE_INSTANCES')) return rolledOut(context);
      if (Refusal.hasCode(error, 'CLUSTER_ROLL_ALREADY_IN_PROGRESS'))
        return pending('waiting for another roll to end');
      throw error;
    }
  },

  async check(context) {
    const { id } = await ownCluster(context);
    const own = await readOwn(context, id);
    if (!own) return awaitShowing(context, 'the roll');
    if (isRunning(own)) return pending(describe(own));

    const oldInstances = own.progress?.detailedStatus?.oldInstances ?? [];
    const left = unreplacedIn(own);
    if (own.status === 'COMPLETED' && left.length === 0) return rolledOut(context);
    const named = left.slice(0, 10).join(', ') + (left.length > 10 ? ' and others' : '');
    const remainder = `${left.length} of ${oldInstances.length} instances not replaced (${named})`;
    const ending = `Roll ${own.id} ended ${own.status}${left.length > 0 ? ` with ${remainder}` : ''}.`;
    return failed(`${ending}${await loggedReason(context, id, own)}`);
  },
};

/** A roll that is under way would begin to spread the new specification before we could watch it. */
export const prepareUpgrade: Action<Ocean, undefined> = {
  goal: z.undefined(),
  deadlineSeconds: ROLL_DEADLINE_SECONDS,
  start: () => Promise.resolve(started),

  async check(context) {
    const { id, compute } = await ownCluster(context);
    const running = (await new OceanApi(context).rolls(id)).find(isRunning);
    if (running) return waitingFor(running);
    // While a roll is owed, the image at Spot is not one that has proved itself.
    if (!context.state.rollOwed)
      await context.saveState({ imageBefore: compute.launchSpecification.imageId ?? undefined });
    return done;
  },
};

/** Whoever started it, a running roll is spreading the specification that is being taken back. */
export const stopRolls: Action<Ocean, undefined> = {
  goal: z.undefined(),
  deadlineSeconds: 30 * MINUTES,

  async start(context) {
    const api = new OceanApi(context);
    const { id } = await ownCluster(context);
    const running = (await api.rolls(id)).find(isRunning);
    if (!running) return done;
    try {
      await context.send(() => api.stopRoll(id, running.id));
    } catch (error) {
      // It may have ended since the look.
      if (!(error instanceof Refusal) || (await api.rolls(id)).some(isRunning)) throw error;
    }
    return started;
  },

  async check(context) {
    const { id } = await ownCluster(context);
    const running = (await new OceanApi(context).rolls(id)).find(isRunning);
    return running ? waitingFor(running) : done;
  },
};

/** There is no idempotency token, so the comment is how a step knows its own roll. */
function commentOf({ stepId }: ActionContext<Ocean>): string {
  return `Slipway ${stepId}`;
}

async function recogniseOwn(context: ActionContext<Ocean>, rolls: Roll[]): Promise<string | undefined> {
  const id = rolls.find(({ comment }) => comment === commentOf(context))?.id;
  if (id !== undefined) await context.saveState({ roll: { id, stepId: context.stepId } });
  return id;
}

async function readOwn(context: CheckContext<Ocean>, clusterId: string): Promise<Roll | undefined> {
  const api = new OceanApi(context);
  const stored = context.state.roll;
  const rollId =
    stored?.stepId === context.stepId ? stored.id : await recogniseOwn(context, await api.rolls(clusterId));
  if (rollId === undefined) return undefined;
  return api.roll(clusterId, rollId).catch((error: unknown) => {
    // The code for a roll that reads do not show yet is not documented.
    if (error instanceof Refusal && awaitShowing(context, 'the roll').status === 'pending') return undefined;
    throw error;
  });
}

async function rolledOut(context: Context<Ocean>): Promise<Progress> {
  await context.saveState({ rollOwed: undefined, unrolled: undefined });
  return done;
}

/** The roll has failed whether or not the log can be read. */
async function loggedReason(
  context: CheckContext<Ocean>,
  clusterId: string,
  { createdAt }: Roll,
): Promise<string> {
  const since = Date.parse(createdAt ?? '') || context.clock.after(-context.secondsSinceStart);
  const [newest] = await new OceanApi(context).errorsSince(clusterId, since).catch((error: unknown) => {
    if (error instanceof SlipwayError) return [];
    throw error;
  });
  return newest === undefined ? " See the cluster's log in Spot's console." : ` Spot's log says: ${newest}`;
}

function isRunning({ status }: Roll): boolean {
  return !ENDINGS.includes(status);
}

function waitingFor(other: Roll): Progress {
  return pending(`waiting for ${describe(other)}`);
}

function describe({ id, currentBatch, numOfBatches, progress }: Roll): string {
  return `roll ${id}: batch ${currentBatch ?? '?'} of ${numOfBatches ?? '?'}, ${Math.round(progress?.value ?? 0)}% done`;
}
