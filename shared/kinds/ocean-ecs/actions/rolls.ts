import * as z from 'zod';
import { done, failed, pending, SlipwayError, started } from '../../../sdk/core.ts';
import type { ActionContext, Context, Progress } from '../../../sdk/core.ts';
import { missing, underWay } from '../../../sdk/ensure.ts';
import { hasCode, Refusal } from '../../../sdk/rejections.ts';
import { OceanApi } from '../api/client.ts';
import { isRequestRefused } from '../api/envelope.ts';
import { unreplacedIn, type Roll } from '../api/responses.ts';
import { ownership } from '../ownership.ts';
import type { Ocean } from '../types.ts';
import { ensure, MINUTES } from './waiting.ts';

const ROLL_DEADLINE_SECONDS = 6 * 60 * MINUTES;
const FINAL_STATUSES = ['COMPLETED', 'FAILED', 'STOPPED'];

export const roll = ensure({
  goal: z.object({ batch_size_percentage: z.number(), batch_min_healthy_percentage: z.number().optional() }),
  deadlineSeconds: ROLL_DEADLINE_SECONDS,

  async poll(context, _goal, { hasStarted, mayBeStale, secondsSinceStart }) {
    const api = new OceanApi(context);
    const { id } = await ownership.require(context);
    const { stepId, state } = context;
    let rollId = state.roll?.stepId === stepId ? state.roll.id : undefined;
    if (rollId === undefined) {
      const rolls = await api.rolls(id);
      rollId = rolls.find(({ comment }) => comment === commentOf(context))?.id;
      const other = hasStarted ? undefined : rolls.find(isRunning);
      if (rollId === undefined) return other ? waitingFor(other) : missing('the roll', id);
      await context.saveState({ roll: { id: rollId, stepId } });
    }
    if (!hasStarted) return underWay(`roll ${rollId}`);

    const own = await api.roll(id, rollId).catch((error: unknown) => {
      // The code for a roll that reads do not show yet is not documented.
      if (error instanceof Refusal && mayBeStale) return undefined;
      throw error;
    });
    if (!own) return missing('the roll', id);
    if (isRunning(own)) return underWay(describe(own));
    if (own.status === 'COMPLETED' && unreplacedIn(own).length === 0) return rolledOut(context);
    const since = Date.parse(own.createdAt ?? '') || context.clock.after(-secondsSinceStart);
    return failed(`${describeFailure(own)} ${await loggedReason(context, id, since)}`);
  },

  async send(context, goal, clusterId: string) {
    const request = {
      comment: commentOf(context),
      batchSizePercentage: goal.batch_size_percentage,
      batchMinHealthyPercentage: goal.batch_min_healthy_percentage,
    };
    try {
      const created = await context.send(() => new OceanApi(context).startRoll(clusterId, request));
      if (created) await context.saveState({ roll: { id: created.id, stepId: context.stepId } });
      return started;
    } catch (error) {
      if (hasCode(error, 'CLUSTER_HAS_NO_ACTIVE_INSTANCES')) return rolledOut(context);
      if (hasCode(error, 'CLUSTER_ROLL_ALREADY_IN_PROGRESS'))
        return pending('waiting for another roll to end');
      throw error;
    }
  },
});

/** A roll that is under way would begin to spread the new specification before we could watch it. */
export const prepareUpgrade = ensure({
  deadlineSeconds: ROLL_DEADLINE_SECONDS,
  async poll(context) {
    const { id, compute } = await ownership.require(context);
    const running = await runningRoll(context, id);
    if (running) return waitingFor(running);
    // While a roll is owed, the image at Spot has not been shown to work.
    if (!context.state.rollOwed)
      await context.saveState({ imageBefore: compute.launchSpecification.imageId ?? undefined });
    return done;
  },
});

/** Whoever started it, a running roll is spreading the specification that is being rolled back. */
export const stopRolls = ensure<undefined, { id: string; rollId: string }>({
  deadlineSeconds: 30 * MINUTES,
  async poll(context, _goal, { hasStarted }) {
    const { id } = await ownership.require(context);
    const running = await runningRoll(context, id);
    if (!running) return done;
    return hasStarted ? waitingFor(running) : missing('the end of the roll', { id, rollId: running.id });
  },
  async send(context, _goal, { id, rollId }) {
    try {
      await context.send(() => new OceanApi(context).stopRoll(id, rollId));
    } catch (error) {
      // It may have ended since the poll.
      if (!isRequestRefused(error) || (await runningRoll(context, id))) throw error;
    }
  },
});

/** There is no idempotency token, so the comment is how a step knows its own roll. */
function commentOf({ stepId }: ActionContext<Ocean>): string {
  return `Slipway ${stepId}`;
}

async function runningRoll(context: Context<Ocean>, clusterId: string): Promise<Roll | undefined> {
  return (await new OceanApi(context).rolls(clusterId)).find(isRunning);
}

async function rolledOut(context: Context<Ocean>): Promise<Progress> {
  await context.saveState({ rollOwed: undefined, unrolled: undefined });
  return done;
}

function describeFailure(ended: Roll): string {
  const total = ended.progress?.detailedStatus?.oldInstances?.length;
  const left = unreplacedIn(ended);
  const named = left.slice(0, 10).join(', ') + (left.length > 10 ? ' and others' : '');
  const remainder = ` with ${left.length} of ${total} instances not replaced (${named})`;
  return `Roll ${ended.id} ended ${ended.status}${left.length > 0 ? remainder : ''}.`;
}

/** The roll has failed whether or not the log can be read. */
async function loggedReason(context: Context<Ocean>, clusterId: string, since: number): Promise<string> {
  const [newest] = await new OceanApi(context).errorsSince(clusterId, since).catch((error: unknown) => {
    if (error instanceof SlipwayError) return [];
    throw error;
  });
  return newest === undefined ? "See the cluster's log in Spot's console." : `Spot's log says: ${newest}`;
}

function isRunning({ status }: Roll): boolean {
  return !FINAL_STATUSES.includes(status);
}

function waitingFor(other: Roll): Progress {
  return pending(`waiting for ${describe(other)}`);
}

function describe({ id, currentBatch, numOfBatches, progress }: Roll): string {
  return `roll ${id}: batch ${currentBatch ?? '?'} of ${numOfBatches ?? '?'}, ${Math.round(progress?.value ?? 0)}% done`;
}
