/** Starts what an execution from outside asks for. */
import {
  machineFor,
  ownFieldsOf,
  type Action,
  type ActionOf,
  type ClusterAction,
} from '../../model/action.ts';
import { attributionOf } from '../../model/attribution.ts';
import { digestOf } from '../../model/digest.ts';
import type { Machine } from '../../model/phases.ts';
import type { Entry, Subject } from '../executions/control.ts';
import type { Caller } from '../operations/submit.ts';
import { cancelRollout, resumeRollout, submitRollout } from '../rollouts/requests.ts';
import type { Runtime } from '../runtime.ts';
import { isAboutOpenOperation, openBatch } from './batch.ts';
import { readInput } from './input.ts';
import { perform } from './perform.ts';

/** With a `ticket`, the execution does the work itself. Without one, it only follows. */
interface Admitted {
  readonly subject: Subject;
  readonly ticket?: object;
}

type KeyedCaller = Caller & { readonly idempotencyKey: string };

export async function admit(runtime: Runtime, entry: Entry): Promise<Admitted> {
  const { machine, executionName, startedAt } = entry;
  const action = await readInput(runtime.kinds, machine, entry.input);
  const caller = {
    ...attributionOf(action),
    requestedBy: `execution:${machine}:${executionName}`,
    // Two deliveries of one input share a key. Without one, this Task may still be retried after it has acted.
    idempotencyKey: action.idempotency_key ? digestOf(action) : [machine, executionName, startedAt].join(),
  };

  switch (action.action) {
    case 'rollout':
      return startRollout(runtime, entry, action, caller);
    case 'resume-rollout':
      await resumeRollout(runtime, action.id, action.skip_failed ?? false, caller);
      return { subject: { rollout: action.id } };
    case 'cancel-rollout':
      await cancelRollout(runtime, action.id, caller);
      return { subject: { rollout: action.id, isCancel: true } };
    default:
      // A whole fleet is never upgraded at once.
      if (action.action === 'upgrade' && action.selector) return startRollout(runtime, entry, action, caller);
      if (!needsBatch(action)) return startOperation(runtime, entry, action, caller);
      return { subject: { batch: await openBatch(runtime, action, caller) } };
  }
}

/** A repeat must not find other clusters, or another open operation, so a batch notes those of the first delivery. */
function needsBatch(action: ClusterAction): boolean {
  return 'selector' in action || isAboutOpenOperation(action);
}

async function startOperation(
  runtime: Runtime,
  { machine, executionName: name }: Entry,
  action: ClusterAction,
  caller: KeyedCaller,
): Promise<Admitted> {
  const execution = canRun(machine, action) ? { machine, name } : undefined;
  const { id: operation, cluster } = await perform(runtime, action, { ...caller, execution });
  const { open, epoch } = (await runtime.store.clusters.get(cluster)) ?? {};
  const isOurs = open?.id === operation && open.execution === name && open.machine === machine;
  return { subject: { operation }, ticket: isOurs ? { cluster, operation, epoch } : undefined };
}

/** Only planning tells which machine an apply needs. If it is another, this one hands over. */
function canRun(machine: Entry['machine'], action: Action): machine is Machine {
  if (action.action === 'apply' || action.action === 'upgrade')
    return machine !== 'delete' && machine !== 'rollout';
  return action.action !== 'retry' && machine === machineFor(action);
}

async function startRollout(
  runtime: Runtime,
  { machine, executionName }: Entry,
  action: ActionOf<'rollout' | 'upgrade'>,
  caller: KeyedCaller,
): Promise<Admitted> {
  const execution = machine === 'rollout' ? executionName : undefined;
  const record = await submitRollout(runtime, { ...caller, document: ownFieldsOf(action), execution });
  const { id: rollout, epoch } = record;
  const isOurs = record.status === 'running' && record.execution === execution;
  return { subject: { rollout }, ticket: isOurs ? { rollout, epoch } : undefined };
}
