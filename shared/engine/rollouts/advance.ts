/** The work of the rollout machine's Task states. As with an operation, the record says where it is. */
import * as z from 'zod';
import { shorten, SlipwayError } from '../../model/errors.ts';
import { secondsOf } from '../../model/fields.ts';
import { isRecord, sameJson } from '../../model/json.ts';
import { parse } from '../../model/validation.ts';
import type { RolloutPlan, RolloutRecord, TargetState } from '../../store/rollouts.ts';
import { WAITS_PER_EXECUTION } from '../operations/advance.ts';
import { CONTINUED, controlSchema, REJECTED, type Result } from '../operations/control.ts';
import type { Runtime } from '../runtime.ts';
import { refreshed } from './progress.ts';
import { submitRollout } from './requests.ts';
import { soakWave } from './soak.ts';
import { ended, inNewExecution, startExecution, windUp } from './supervision.ts';
import { launch } from './targets.ts';
import { isFailure, planOf, requireRollout } from '../queries/rollouts.ts';

const ticketSchema = z.object({ rollout: z.string().max(80), epoch: z.int() });
export const rolloutControlSchema = controlSchema
  .omit({ cluster: true, operation: true, dueAt: true })
  .extend(ticketSchema.shape);
export type RolloutControl = z.infer<typeof rolloutControlSchema>;

export const stageSchema = z.enum(['wave', 'soak']);
export type Stage = z.infer<typeof stageSchema>;

const LOOK_SECONDS = 15;
const SLOW_LOOK_SECONDS = 60;
/** Operations started in one turn, so that a large wave reaches its vendor gradually. */
const STARTS_PER_TURN = 15;

export async function enterRollout(
  runtime: Runtime,
  input: unknown,
  execution: string,
  startedAt: string,
): Promise<RolloutControl | (Result & { next: 'halt' })> {
  const go = { next: 'continue', waitSeconds: 0, waits: 0 } as const;
  try {
    if (isRecord(input) && 'resume' in input)
      return { ...parse(ticketSchema, input.resume, 'The ticket'), ...go };
    const caller = {
      requestedBy: `execution:rollout:${execution}`,
      idempotencyKey: [execution, startedAt].join(),
    };
    const record = await submitRollout(runtime, { ...caller, document: input, execution });
    return { rollout: record.id, epoch: record.execution === execution ? record.epoch : 0, ...go };
  } catch (error) {
    if (!(error instanceof SlipwayError)) throw error;
    return { next: 'halt', status: REJECTED, error: shorten(error.message, 30_000) };
  }
}

export async function advanceRollout(
  runtime: Runtime,
  stage: Stage,
  control: RolloutControl,
): Promise<RolloutControl> {
  const { rollouts } = runtime.store;
  const answer = (next: RolloutControl['next'], seconds: number = 0): RolloutControl => ({
    ...control,
    next,
    waitSeconds: Math.ceil(seconds),
    waits: control.waits + 1,
  });
  const record = await rollouts.get(control.rollout);
  if (record?.epoch !== control.epoch) return answer('halt');
  if (stageOf(record) !== stage) return answer('continue');

  if (control.waits >= WAITS_PER_EXECUTION) {
    const passed = await rollouts.save(inNewExecution(record));
    if (passed) await startExecution(runtime, passed);
    return passed ? answer('halt') : answer('wait', 1);
  }
  const { after, seconds } = await (stage === 'wave' ? runWave : soak)(
    runtime,
    record,
    await planOf(runtime, record),
  );
  const progressed = { ...after, resumes: 0, resumeAt: undefined };
  if (!sameJson(progressed, record) && !(await rollouts.save(progressed))) {
    await keepLaunched(runtime, after);
    return answer('wait', 1);
  }
  if (after.status !== 'running') return answer('halt');
  return stageOf(after) === stage ? answer('wait', seconds) : answer('continue');
}

export async function finishRollout(
  runtime: Runtime,
  { rollout }: RolloutControl,
): Promise<Result & { rollout: string }> {
  const { status, error } = await windUp(runtime, await requireRollout(runtime, rollout));
  return { rollout, status: status === 'running' ? CONTINUED : status, error };
}

/** A turn that lost to a cancel may have started operations, which the rollout still has to show. */
async function keepLaunched(runtime: Runtime, { id, attempt, targets }: RolloutRecord): Promise<void> {
  for (;;) {
    const record = await requireRollout(runtime, id);
    if (record.status === 'running' || record.attempt !== attempt) return;
    const states = new Map(record.targets);
    const launched = targets.filter(
      ([cluster, { operation }]) => operation !== states.get(cluster)?.operation,
    );
    if (launched.length === 0) return;
    if (await runtime.store.rollouts.save({ ...record, targets: [...new Map([...states, ...launched])] }))
      return;
  }
}

interface Turn {
  readonly after: RolloutRecord;
  readonly seconds?: number;
}

function stageOf({ soakEndsAt }: RolloutRecord): Stage {
  return soakEndsAt === undefined ? 'wave' : 'soak';
}

async function runWave(runtime: Runtime, record: RolloutRecord, plan: RolloutPlan): Promise<Turn> {
  const { clock } = runtime;
  const wave = plan.waves[record.wave] ?? [];
  // What is under way is read first, so that nothing new starts once the budget is spent.
  const states = new Map((await refreshed(runtime, record)).targets);
  const stateOf = (cluster: string): TargetState => states.get(cluster) ?? { status: 'pending' };
  const mayStart = whyHalt(record, plan, states) === undefined;
  const pending = wave.filter(({ cluster }) => stateOf(cluster).status === 'pending');
  let starts = 0;
  for (const entry of pending) {
    const state = await launch(runtime, record, plan, entry, mayStart);
    states.set(entry.cluster, state);
    if (state.status !== 'pending' && (starts += 1) === STARTS_PER_TURN) break;
  }

  const after = { ...record, targets: [...states] };
  const statuses = wave.map(({ cluster }) => stateOf(cluster).status);
  const reason = whyHalt(record, plan, states);
  if (reason !== undefined && !statuses.includes('running'))
    return { after: ended(after, 'halted', clock.now(), reason) };
  if (statuses.includes('running')) return { after, seconds: LOOK_SECONDS };
  if (statuses.includes('pending') || statuses.includes('waiting'))
    return { after, seconds: starts > 0 ? LOOK_SECONDS : SLOW_LOOK_SECONDS };

  // A soak protects the clusters that are still to come. After the last wave there are none.
  const isLast = record.wave >= plan.waves.length - 1;
  if (isLast) return { after: ended(after, 'succeeded', clock.now()) };
  return { after: { ...after, soakEndsAt: clock.after(secondsOf(record.strategy.soak)) } };
}

async function soak(runtime: Runtime, record: RolloutRecord, plan: RolloutPlan): Promise<Turn> {
  const { after, seconds } = await soakWave(runtime, record, plan);
  const reason = whyHalt(record, plan, new Map(after.targets));
  if (reason !== undefined) return { after: ended(after, 'halted', runtime.clock.now(), reason) };
  if (seconds !== undefined) return { after, seconds };
  return { after: { ...after, wave: record.wave + 1, soakEndsAt: undefined, soak: undefined } };
}

function whyHalt(
  { id, strategy }: RolloutRecord,
  { waves }: RolloutPlan,
  states: Map<string, TargetState>,
): string | undefined {
  const failed = [...states].filter(([, { status }]) => isFailure(status)).map(([cluster]) => cluster);
  const isCanary = waves[0]?.some(({ cluster }) => failed.includes(cluster));
  if (!isCanary && failed.length <= strategy.max_failures) return undefined;
  const what = isCanary ? 'The canary failed' : `More than ${strategy.max_failures} failed`;
  return `${what}: ${shorten(failed.join(', '), 500)}. Nothing more is started. To go on, run \`slipway rollout resume ${id}\`.`;
}
