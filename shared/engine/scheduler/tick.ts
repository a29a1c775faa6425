/** Once a minute: read what is due, and nothing else. It calls no vendor, so no cluster can hold it up. */
import pLimit from 'p-limit';
import { messageOf } from '../../model/errors.ts';
import { isRunning, nextDueAt, type ClusterRecord } from '../../store/records.ts';
import { saveAndStart } from '../operations/record.ts';
import { recoverOperation, withoutExecution } from '../operations/recovery.ts';
import { flushCluster } from '../outbox.ts';
import { superviseRollout } from '../rollouts/supervision.ts';
import { STEP_TIMEOUT_SECONDS, type Runtime } from '../runtime.ts';
import { withOverdueBackup } from './backups.ts';

const AT_ONCE = 8;
/** If the step that was sent to a cluster dies, the cluster comes due again after this. */
const CLAIM_MS = (STEP_TIMEOUT_SECONDS + 60) * 1000;

export interface TickReport {
  readonly due: number;
  /** Clusters that a step was sent to. */
  readonly attended: number;
  readonly errors: number;
  /** How long the oldest scheduled action, opened window or unsent event had been waiting when the tick began. */
  readonly oldestDueSeconds: number;
}

export async function tick(base: Runtime): Promise<TickReport> {
  const { store, clock, log } = base;
  let errors = 0;
  const limit = pLimit(AT_ONCE);
  function noteFailure(error: unknown): undefined {
    errors += 1;
    log.warn('Part of the tick failed; the next one tries again', { error: messageOf(error) });
  }
  async function forEach<Item, Result>(
    items: Item[],
    work: (item: Item) => Promise<Result | undefined>,
  ): Promise<Result[]> {
    const results = await limit.map(items, (item) => work(item).catch(noteFailure));
    return results.filter((result) => result !== undefined);
  }
  // Other functions leave to the tick what they could not do. When the tick cannot either, that is an error.
  const runtime: Runtime = { ...base, onLeftToTick: () => void (errors += 1) };

  const [found, rollouts] = await Promise.all([
    store.clusters.due(noteFailure),
    store.rollouts.due(noteFailure),
  ]);
  const now = clock.now();
  const oldest = found.reduce((earliest, record) => Math.min(earliest, waitingSince(record)), now);
  const clusters = await forEach(found, async (record) => {
    const reported = withOverdueBackup(record, now);
    return reported ? store.clusters.save(reported) : record;
  });

  // An execution publishes its own operation's events, and the tick would only repeat them.
  const uncarried = [
    ...clusters.filter((record) => !isRunning(record)),
    ...(await withoutExecution(runtime, clusters.filter(isRunning))),
  ];
  const due = await forEach(uncarried, (record) => flushCluster(runtime, record));

  await forEach(due.filter(isRunning), (record) => recoverOperation(runtime, record));
  await forEach(rollouts, (rollout) => superviseRollout(runtime, rollout));

  const isInWindow = ({ open }: ClusterRecord): boolean => (open?.waiting?.until ?? Infinity) <= now;
  const inWindow = due.filter(isInWindow);
  const scheduled = due.filter(
    (record) => !isRunning(record) && !isInWindow(record) && (nextDueAt(record) ?? Infinity) <= now,
  );
  const groups = await forEach(byConnection([...inWindow, ...scheduled]), (group) =>
    withinRateLimit(runtime, group),
  );
  const served = await forEach(groups.flat(), async (record) => {
    if (!isInWindow(record)) return sendStep(runtime, record);
    await saveAndStart(runtime, record, { type: 'windowOpened' });
    return false;
  });
  const attended = served.filter(Boolean).length;
  return { due: found.length + rollouts.length, attended, errors, oldestDueSeconds: (now - oldest) / 1000 };
}

/** A step's claim does not count as progress, as the step may die every time. */
function waitingSince(record: ClusterRecord): number {
  if (isRunning(record)) return Infinity;
  const { open, events: [event] = [] } = record;
  const dueAt = nextDueAt(record, { claimedUntil: undefined }) ?? Infinity;
  return Math.min(dueAt, open?.waiting?.until ?? Infinity, event ? Date.parse(event.time) : Infinity);
}

function byConnection(records: ClusterRecord[]): ClusterRecord[][] {
  const names = new Set(records.map(({ agenda }) => agenda?.connection));
  return [...names].map((name) => records.filter(({ agenda }) => agenda?.connection === name));
}

/** The longest waiting go first, though a check for drift gives way to anything else. The rest stay due. */
async function withinRateLimit({ store, clock }: Runtime, group: ClusterRecord[]): Promise<ClusterRecord[]> {
  const name = group[0]?.agenda?.connection;
  if (name === undefined) return group;
  const connection = await store.connections.summary(name);
  // Clusters that `state import` brought are left alone until their connection is set.
  if (!connection) return [];
  const onlyChecks = (record: ClusterRecord): number =>
    Number(
      [record.open?.waiting?.until, nextDueAt(record, { driftAt: undefined })].every(
        (at = Infinity) => at > clock.now(),
      ),
    );
  const granted = await store.budgets.take(connection.name, group.length, connection.rateLimit);
  return group.toSorted((left, right) => onlyChecks(left) - onlyChecks(right)).slice(0, granted);
}

/** The claim is a conditional write, so of two ticks only one sends a step. */
async function sendStep({ store, clock, startDueWork }: Runtime, record: ClusterRecord): Promise<boolean> {
  const claimed = await store.clusters.save({
    ...record,
    agenda: { ...record.agenda, claimedUntil: clock.now() + CLAIM_MS },
  });
  if (claimed) await startDueWork(record.name);
  return claimed !== undefined;
}
