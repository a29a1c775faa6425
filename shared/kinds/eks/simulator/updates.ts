/** Updates: when one may begin, how it runs, and how it is read. */
import { ensure, found } from './errors.ts';
import { nextId } from './ids.ts';
import { page, read, type ApiCall, type Operations } from './operation.ts';
import type { Region } from './region.ts';
import type { Addon, ClusterState, Failure, Health, Nodegroup, Step, Subject, Update } from './state.ts';

export interface Work {
  readonly type: string;
  readonly subject?: Subject;
  /** By parameter type. Those that are undefined are left out. */
  readonly params: Record<string, unknown>;
  readonly seconds: number;
  /** What happens at the end, which for a failure is whatever it leaves behind. */
  readonly steps: Step[];
  readonly failure?: Failure;
  /** The status reads ACTIVE throughout. */
  readonly isHidden?: boolean;
}

export function groupOf(state: ClusterState, name: unknown): Nodegroup {
  const group = state.nodeGroups.find(({ nodegroupName }) => nodegroupName === name);
  return found(group, `No node group found for name: ${String(name)}.`);
}

export function addonOf(state: ClusterState, name: unknown): Addon {
  const addon = state.addons.find(({ addonName }) => addonName === name);
  return found(addon, `No addon: ${String(name)} found in cluster: ${state.cluster.name}`);
}

export function healthAfter({ errorCode, errorMessage, resourceIds }: Failure): Health {
  return { issues: [{ code: errorCode, message: errorMessage, resourceIds }] };
}

function isSame(one: Subject, other: Subject): boolean {
  return one.nodegroupName === other.nodegroupName && one.addonName === other.addonName;
}

export function ensureUsable({ cluster }: ClusterState): void {
  const message = `Cluster ${cluster.name} is in the ${cluster.status} state.`;
  ensure(cluster.status !== 'FAILED', message, 'InvalidRequestException');
  ensure(['ACTIVE', 'UPDATING'].includes(cluster.status), message, 'ResourceInUseException');
}

export function ensureNoUpdate(state: ClusterState, isInTheWay: (running: Subject) => boolean): void {
  const running = state.updates.find((one) => one.update.status === 'InProgress' && isInTheWay(one))?.update;
  const message = `Cannot proceed because cluster ${state.cluster.name} currently has update ${running?.id} in progress.`;
  ensure(!running, message, 'ResourceInUseException');
}

export function ensureCanUpdate(state: ClusterState, region: Region, subject: Subject = {}): void {
  ensureUsable(state);
  ensureNoUpdate(
    state,
    (running) => region.settings.assumptions.partsExcludeEachOther || isSame(running, subject),
  );
}

/** A node group or add-on can be created or deleted while another is being updated. */
export function ensureCanAddOrRemove(state: ClusterState, region: Region, subject: Subject): void {
  const { partsExcludeEachOther } = region.settings.assumptions;
  ensureNoUpdate(
    state,
    (running) => isSame(running, subject) || (partsExcludeEachOther && isSame(running, {})),
  );
}

function setStatus({ nodegroupName, addonName }: Subject, status: string): Step {
  if (nodegroupName) return { type: 'nodegroup', name: nodegroupName, change: { status } };
  return addonName
    ? { type: 'addon', name: addonName, change: { status } }
    : { type: 'cluster', change: { status } };
}

export function beginUpdate(state: ClusterState, region: Region, work: Work): { update: Update } {
  const { type, subject = {}, seconds, failure } = work;
  const params = Object.entries(work.params)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => ({
      type: name,
      value: typeof value === 'string' ? value : JSON.stringify(value),
    }));
  const id = nextId(state);
  const update: Update = {
    id,
    type,
    status: 'InProgress',
    params,
    createdAt: region.epochSeconds,
    errors: [],
  };
  state.updates.push({ ...subject, update });

  const { statusLag } = region.settings.seconds;
  if (!work.isHidden && statusLag < seconds)
    region.schedule(state, statusLag, setStatus(subject, 'UPDATING'));
  const change: Partial<Update> = failure
    ? { status: 'Failed', errors: [failure] }
    : { status: 'Successful' };
  region.schedule(state, seconds, setStatus(subject, 'ACTIVE'), ...work.steps, {
    type: 'update',
    id,
    change,
  });
  return { update };
}

function updatesOf(state: ClusterState, { input }: ApiCall): Update[] {
  const subject = {
    nodegroupName:
      input.nodegroupName === undefined ? undefined : groupOf(state, input.nodegroupName).nodegroupName,
    addonName: input.addonName === undefined ? undefined : addonOf(state, input.addonName).addonName,
  };
  return state.updates.filter((one) => isSame(one, subject)).map(({ update }) => update);
}

export const updateOperations: Operations = {
  ListUpdates: read('GET /clusters/:name/updates', (state, call) => {
    const ids = updatesOf(state, call).map(({ id }) => id);
    // The API promises no order, and ids are digests, so this one is not chronological.
    return page(call, 'updateIds', ids.sort());
  }),
  DescribeUpdate: read('GET /clusters/:name/updates/:updateId', (state, call) => {
    const update = updatesOf(state, call).find(({ id }) => id === call.input.updateId);
    return { update: found(update, `No update found for ID: ${String(call.input.updateId)}`) };
  }),
};
