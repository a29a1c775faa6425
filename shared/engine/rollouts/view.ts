/** A rollout as the API shows it. */
import pLimit from 'p-limit';
import { isoTime } from '../../model/clock.ts';
import {
  rolloutSummarySchema,
  type Rollout,
  type RolloutSummary,
  type RolloutTarget,
} from '../../model/rollout.ts';
import { waitingChangeOf } from '../../store/records.ts';
import type { RolloutRecord, TargetState } from '../../store/rollouts.ts';
import { findOperation, reportWait } from '../operations/report.ts';
import { describeWaiting } from '../policy/guards.ts';
import type { Runtime } from '../runtime.ts';
import { recordOf } from '../stored.ts';
import { failedAmong, planOf, reasonsOf } from './record.ts';
import { AT_ONCE, refreshed } from './targets.ts';

type State = TargetState & Pick<RolloutTarget, 'waiting' | 'heldBy'>;
type Current = Omit<RolloutRecord, 'targets'> & { readonly targets: [string, State][] };

export async function viewSummary(runtime: Runtime, stored: RolloutRecord): Promise<RolloutSummary> {
  return summarize(await current(runtime, stored));
}

/** A running rollout keeps its own record up to date. */
async function current(runtime: Runtime, stored: RolloutRecord): Promise<Current> {
  const record = stored.status === 'running' ? stored : await refreshed(runtime, stored);
  const targets = await pLimit(AT_ONCE).map(
    record.targets,
    async ([cluster, state]): Promise<[string, State]> => [
      cluster,
      await (isTurnedAway(record, state) ? withObstacle(runtime, cluster, state) : withWait(runtime, state)),
    ],
  );
  return { ...record, targets };
}

function isTurnedAway({ status }: RolloutRecord, state: TargetState): boolean {
  return status === 'running' && state.status === 'pending' && state.message !== undefined;
}

/** The cluster was busy. If that is someone else's waiting change, it may stay so for days. */
async function withObstacle(runtime: Runtime, cluster: string, state: TargetState): Promise<State> {
  const change = waitingChangeOf(await recordOf(runtime, cluster));
  if (!change) return state;
  const { id, waiting } = change.open;
  return {
    ...state,
    heldBy: id,
    waiting: reportWait(waiting),
    message: `It goes on after ${describeWaiting(change)}.`,
  };
}

/** The record may be a minute old, so the operation is read: no approval is asked for that has been given. */
async function withWait(runtime: Runtime, state: TargetState): Promise<State> {
  const isRollback = state.status === 'unhealthy';
  const id = isRollback ? state.rollback : state.status === 'waiting' ? state.operation : undefined;
  const operation = id === undefined ? undefined : await findOperation(runtime, id);
  if (operation?.status === 'running' && !isRollback) return { ...state, status: 'running' };
  if (!operation?.waiting || operation.cancelRequested) return state;

  const subject = isRollback ? `${state.message} The rollback` : 'It';
  const { until } = operation.waiting;
  if (operation.waiting.for === 'window') {
    const message = `${subject} starts when the maintenance window opens${until ? `, at ${until}` : ''}.`;
    return { ...state, waiting: { for: 'window', until }, message };
  }
  const command = `slipway approve ${operation.cluster}`;
  const message = `${subject} needs approval: someone who did not ask for it runs \`${command}\`.`;
  return { ...state, waiting: { for: 'approval', command }, message };
}

export async function viewRollout(runtime: Runtime, stored: RolloutRecord): Promise<Rollout> {
  const record = await current(runtime, stored);
  const { waves, unchanged, digest } = await planOf(runtime, record);
  const states = new Map(record.targets);
  return {
    ...summarize(record),
    waves: waves.map((wave) =>
      wave.map(({ cluster, stage }) => ({ cluster, stage, status: 'pending', ...states.get(cluster) })),
    ),
    unchanged,
    digest,
  };
}

function summarize(record: Current): RolloutSummary {
  const { targets, soakEndsAt, createdAt, finishedAt } = record;
  const waits = targets.flatMap(([, { waiting }]) => waiting?.for ?? []);
  const approval = waits.filter((reason) => reason === 'approval').length;
  return rolloutSummarySchema.parse({
    ...record,
    message: reasonsOf(record),
    soakEndsAt: soakEndsAt === undefined ? undefined : isoTime(soakEndsAt),
    succeeded: targets.filter(([, { status }]) => status === 'succeeded').length,
    failed: failedAmong(targets).length,
    waiting: waits.length > 0 ? { approval, window: waits.length - approval } : undefined,
    createdAt: isoTime(createdAt),
    finishedAt: finishedAt === undefined ? undefined : isoTime(finishedAt),
  });
}
