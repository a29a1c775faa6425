/** The two ways out of planning: to the first step, or to a refusal. */
import { SlipwayError } from '../../model/errors.ts';
import type { OperationType } from '../../model/operation.ts';
import { FORWARD_PHASES } from '../../model/phases.ts';
import type { Step } from '../../model/plan.ts';
import type { LockedRecord, StoredPlan } from '../../store/records.ts';
import { MACHINE_FOR, startOrLeaveToTick } from '../operations/submit.ts';
import { passToNewExecution } from '../operations/executions.ts';
import { enterNextPhase, halt, type Run } from './run.ts';

/** Stores the plan and moves to its first step, in another machine if the plan turned out to be that one's. */
export async function begin(
  { runtime, lease }: Run,
  type: OperationType,
  stored: StoredPlan,
  edit: (record: LockedRecord) => void,
): Promise<undefined> {
  const machine = MACHINE_FOR[type];
  assertInPhaseOrder(stored.steps, FORWARD_PHASES[machine]);
  const plan = await runtime.store.documents.put(lease.record.name, stored);
  const handsOver = machine !== lease.record.open.machine;
  await lease.update((record) => {
    Object.assign(record.open, { type, plan });
    // Whoever cancelled meanwhile was told that nothing would change.
    if (record.open.cancelledBy !== undefined) return;
    edit(record);
    if (handsOver) passToNewExecution(record, machine);
    enterNextPhase(record, stored.steps, runtime.clock.now());
  });
  if (handsOver && lease.record.open.phase !== 'plan') await startOrLeaveToTick(runtime, lease.record);
}

/** The plan is kept, so that the history shows what was refused. */
export async function refuse(
  { runtime, lease }: Run,
  type: OperationType,
  stored: StoredPlan,
  { message, code }: SlipwayError,
): Promise<undefined> {
  const plan = await runtime.store.documents.put(lease.record.name, stored);
  await lease.update((record) => {
    Object.assign(record.open, { type, plan });
    halt(record, { cause: 'error', message, code }, runtime.clock.now());
  });
}

function assertInPhaseOrder(steps: Step[], phases: readonly string[]): void {
  const positions = steps.map(({ phase }) => phases.indexOf(phase));
  const stray = steps[positions.findIndex((position, index) => position < (positions[index - 1] ?? 0))];
  if (stray)
    throw new SlipwayError('internal', `The driver planned "${stray.title}" out of the order of phases.`);
}
