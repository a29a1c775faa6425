/** Brings a cluster's state up to an instant, by carrying out the steps that have come due. */
import { minorOf } from './catalogue.ts';
import { grantBuiltInAccess } from './entries.ts';
import type { ClusterState, Step } from './state.ts';

const NO_REPLICAS = {
  code: 'InsufficientNumberOfReplicas',
  message: 'The add-on is unhealthy because no node can run its pods.',
};

/** Returns undefined if the cluster is gone by then. The state that is passed in is not changed. */
export function settle(stored: ClusterState, now: number): ClusterState | undefined {
  if (!stored.pending.some(({ at }) => at <= now)) return stored;
  if (stored.pending.some(({ at, type }) => at <= now && type === 'gone')) return undefined;
  const state = structuredClone(stored);
  for (const step of state.pending) if (step.at <= now) carryOut(state, step, step.at);
  state.pending = state.pending.filter(({ at }) => at > now);
  deriveHealth(state);
  return state;
}

export function carryOut(state: ClusterState, step: Step, at: number): void {
  const name = 'name' in step ? step.name : '';
  const group = state.nodeGroups.find(({ nodegroupName }) => nodegroupName === name);
  const addon = state.addons.find(({ addonName }) => addonName === name);
  const modifiedAt = at / 1000;
  switch (step.type) {
    case 'cluster': {
      const hadEntries = state.cluster.accessConfig.authenticationMode !== 'CONFIG_MAP';
      Object.assign(state.cluster, step.change);
      if (!hadEntries) grantBuiltInAccess(state, modifiedAt);
      return;
    }
    case 'control-plane':
      return moveControlPlane(state, step, at);
    case 'nodegroup':
      if (group) Object.assign(group, step.change, { modifiedAt });
      return;
    case 'scale': {
      if (!group) return;
      const running = state.kubelets[name] ?? [];
      const length = group.scalingConfig.desiredSize;
      state.kubelets[name] = Array.from({ length }, (_, index) => running[index] ?? group.version);
      return;
    }
    case 'roll':
      if (group) state.kubelets[name] = step.kubelets;
      state.nodesReplaced += step.replaced;
      return;
    case 'addon':
      if (addon) Object.assign(addon, step.change, { modifiedAt });
      return;
    case 'addon-settings':
      if (!addon) return;
      delete addon.configurationValues;
      delete addon.serviceAccountRoleArn;
      Object.assign(addon, step.settings);
      if (!step.owned) return;
      disown(state, addon.addonArn);
      state.podIdentityAssociations.push(...step.owned);
      addon.podIdentityAssociations = step.owned.map(({ associationArn }) => associationArn);
      return;
    case 'update':
      for (const { update } of state.updates) if (update.id === step.id) Object.assign(update, step.change);
      return;
    case 'refresh': {
      const startedAt = state.refresh?.startedAt ?? modifiedAt;
      state.refresh = { status: step.insights ? 'COMPLETED' : 'FAILED', startedAt, endedAt: modifiedAt };
      state.insights = step.insights ?? state.insights;
      return;
    }
    case 'remove':
      return remove(state, step);
    case 'remove-load-balancer': {
      const { kind, namespace, name: target } = step.target;
      state.loadBalancers = state.loadBalancers.filter(
        (one) => one.kind !== kind || one.namespace !== namespace || one.name !== target,
      );
      return;
    }
    case 'gone':
      return;
  }
}

function moveControlPlane(state: ClusterState, step: Step & { type: 'control-plane' }, at: number): void {
  const { version } = step;
  const from = state.cluster.version;
  state.cluster.version = version;
  state.lastUpgrade = minorOf(version) > minorOf(from) ? { from, finishedAt: at } : undefined;
  if (step.breaksApplication) state.applicationBrokenFrom ??= version;
  if (minorOf(version) < minorOf(state.applicationBrokenFrom ?? version)) delete state.applicationBrokenFrom;
  for (const node of state.otherNodes) {
    const follows =
      node.type === 'auto' || (node.type === 'karpenter' && step.movesKarpenter && !node.isPinned);
    if (!follows) continue;
    node.version = version;
    state.nodesReplaced += 1;
  }
}

function remove(state: ClusterState, { part, name }: Step & { type: 'remove' }): void {
  switch (part) {
    case 'nodegroup': {
      const role = state.nodeGroups.find(({ nodegroupName }) => nodegroupName === name)?.nodeRole;
      state.nodeGroups = state.nodeGroups.filter(({ nodegroupName }) => nodegroupName !== name);
      state.updates = state.updates.filter(({ nodegroupName }) => nodegroupName !== name);
      delete state.kubelets[name];
      if (state.nodeGroups.some(({ nodeRole }) => nodeRole === role)) return;
      state.accessEntries = state.accessEntries.filter(({ principalArn }) => principalArn !== role);
      return;
    }
    case 'addon':
      for (const { addonName, addonArn } of state.addons) if (addonName === name) disown(state, addonArn);
      state.addons = state.addons.filter(({ addonName }) => addonName !== name);
      state.updates = state.updates.filter(({ addonName }) => addonName !== name);
      return;
    case 'fargate-profile':
      state.fargateProfiles = state.fargateProfiles.filter((one) => one.fargateProfileName !== name);
      return;
    case 'capability':
      state.capabilities = state.capabilities.filter(({ capabilityName }) => capabilityName !== name);
  }
}

function disown(state: ClusterState, owner: string): void {
  state.podIdentityAssociations = state.podIdentityAssociations.filter(({ ownerArn }) => ownerArn !== owner);
}

/** Sets the statuses that follow from the rest of the state. */
export function deriveHealth(state: ClusterState): void {
  const hasNodes =
    Object.values(state.kubelets).flat().length + state.otherNodes.length > 0 ||
    state.cluster.computeConfig?.enabled === true;
  const coredns = state.addons.find(({ addonName }) => addonName === 'coredns');
  if (coredns?.status === 'ACTIVE' && !hasNodes) coredns.health = { issues: [NO_REPLICAS] };
  if (hasNodes && coredns?.health.issues[0]?.message === NO_REPLICAS.message) {
    coredns.health = { issues: [] };
    if (coredns.status === 'DEGRADED') coredns.status = 'ACTIVE';
  }
  for (const part of [...state.nodeGroups, ...state.addons])
    if (part.status === 'ACTIVE' && part.health.issues.length > 0) part.status = 'DEGRADED';
}
