/** The steps that plans are made of. */
import type { Step } from '../../../sdk/core.ts';
import { stepBuilder, type StepOf } from '../../../sdk/steps.ts';
import type { actions } from '../actions/actions.ts';
import { disruptionLimit } from '../health.ts';
import { controllersOf, labelsOf, workersOf, type Target } from '../spec/host.ts';
import type { Spec } from '../spec/spec.ts';

export type K0sStep = StepOf<typeof actions>;
type HostsAction = Extract<K0sStep, { goal: { hosts: string[] } }>['action'];
/** It is given the words for the step's hosts. */
type Title = (who: string) => string;

export const step = stepBuilder<typeof actions>();

const EFFECTS: Partial<Record<HostsAction, Pick<Step, 'destructive' | 'disruptive'>>> = {
  'change-version': { disruptive: true },
  reconfigure: { disruptive: true },
  remove: { destructive: true },
  destroy: { destructive: true },
};

/** One step for all of them, or none for none. */
export function together(action: HostsAction, targets: readonly Target[], title: Title): K0sStep[] {
  const hosts = labelsOf(targets);
  if (hosts.length === 0) return [];
  const workers = workersOf(targets).length;
  const noun = workers === hosts.length ? 'worker' : workers === 0 ? 'controller' : 'host';
  const who =
    hosts.length > 3
      ? `${hosts.length} ${noun}s`
      : `${noun}${hosts.length > 1 ? 's' : ''} ${hosts.join(', ')}`;
  return [{ action, subject: hosts.join(' '), title: title(who), goal: { hosts }, ...EFFECTS[action] }];
}

/** Controllers singly, and then workers in batches that keep within the disruption limit. */
export function rolling(
  spec: Spec,
  action: HostsAction,
  targets: readonly Target[],
  title: Title,
): K0sStep[] {
  const size = Math.min(disruptionLimit(spec), spec.concurrency || Infinity);
  const workers = workersOf(targets);
  const batches = Array.from({ length: Math.ceil(workers.length / size) }, (_, at) =>
    workers.slice(at * size, (at + 1) * size),
  );
  return [...controllersOf(targets).map((controller) => [controller]), ...batches].flatMap((batch) =>
    together(action, batch, title),
  );
}

export function staging(targets: readonly Target[], version: string): K0sStep[] {
  const verb = targets.every(({ host }) => host.use_existing_k0s) ? 'Check for' : 'Fetch and verify';
  return together('stage', targets, (who) => `${verb} k0s ${version} on ${who}`);
}

export function joining(targets: readonly Target[]): K0sStep[] {
  return [...controllersOf(targets).map((controller) => [controller]), workersOf(targets)].flatMap((batch) =>
    together('join', batch, (who) => `Join ${who}`),
  );
}

/** `evicts`: a running Node gains a `NoExecute` taint. */
export function marking(targets: readonly Target[], evicts: boolean = false): K0sStep[] {
  const planned = together('mark-nodes', targets, (who) => `Set the labels and taints of ${who}`);
  return planned.map((each) => (evicts ? { ...each, disruptive: true } : each));
}

export function backingUp(beforeUpgrade: boolean): K0sStep {
  return step('backup', 'cluster', 'Back up the control plane', { beforeUpgrade });
}

export function applyingManifests({ manifests = [] }: Spec): K0sStep | false {
  return manifests.length > 0 && step('apply-manifests', 'manifests', 'Apply the Kubernetes manifests', {});
}
