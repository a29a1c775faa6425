import { busy, done, failed, pending, type Progress } from '../../sdk/core.ts';
import { worstOf } from '../../sdk/health.ts';
import { isUnfinished, lastDeployed, workloadsOf } from '../../sdk/helm/history.ts';
import { readiness } from '../../sdk/kubernetes/workloads.ts';
import { aksNotFound } from './api/kubernetes.ts';
import { describeFailure } from './registration.ts';
import { AGENT, isAwaited, wantedComponents, type Component } from './releases/catalogue.ts';
import { installedContent, isMissing } from './releases/facts.ts';
import type { Existing } from './types.ts';

const LOST_AGENT = ['non-responding', 'disconnecting', 'disconnected'];

/** The engine asks after every create, update and upgrade, which makes this the readiness wait. */
export function health(input: Existing): Progress {
  const { cluster, helm } = input.observed.facts;
  if (!helm.site) return pending(aksNotFound(input).message);
  // It was stopped in good order, and has no nodes for its pods.
  if (cluster.status === 'hibernated' && !input.spec.wait_for_cluster_ready) return done;
  if (['hibernating', 'hibernated', 'resuming'].includes(cluster.status))
    return busy(`CAST AI shows the cluster as ${cluster.status}.`);
  return worstOf([
    clusterHealth(input),
    ...wantedComponents(input.spec).map((component) => releaseHealth(input, component)),
  ]);
}

function clusterHealth({ spec, observed }: Existing): Progress {
  const { cluster } = observed.facts;
  const { status, agentStatus, reconcileError } = cluster;
  if (status === 'failed') return failed(describeFailure(cluster));
  if (['deleting', 'deleted'].includes(status))
    return failed(`CAST AI has disconnected the cluster, which is now ${status}.`);

  const shown = `CAST AI shows the cluster as ${status || '(nothing)'}, and its agent as ${agentStatus || '(nothing)'}.`;
  if (status === 'warning' || LOST_AGENT.includes(agentStatus))
    return pending(reconcileError ? `${shown} ${reconcileError}` : shown);
  if (status === 'ready' && agentStatus === 'online') return done;
  const isConnecting =
    ['ready', 'connecting'].includes(status) && ['online', 'waiting-connection'].includes(agentStatus);
  if (isConnecting && !spec.wait_for_cluster_ready) return done;
  return isConnecting && agentStatus !== 'online' ? pending(shown) : busy(shown);
}

/** A release that is yet to be installed is the plan's business, and must not hold up an upgrade's gate. */
function releaseHealth({ spec, state, observed }: Existing, component: Component): Progress {
  const { helm } = observed.facts;
  const history = helm.histories.get(component);
  const head = history?.at(-1);
  // The agent is judged as soon as Helm has it. Its install may have been cancelled before it was seen ready.
  const isDeployedAgent = component === AGENT && lastDeployed(history ?? []) !== undefined;
  if (!isDeployedAgent && isMissing(component, helm, state))
    return pending(`Release ${component.name} is not installed.`);
  if (!head || !(isDeployedAgent || installedContent(component, history, state))) return done;
  if (head.status !== 'deployed' && !isUnfinished(head))
    return failed(`Release ${component.name} is ${head.status}: ${head.description}`);

  const workloads = workloadsOf(helm.workloads, component.name);
  if (component === AGENT && workloads.length === 0)
    return pending(`Release ${component.name} has no workload.`);
  return worstOf([
    isUnfinished(head) ? busy(`Release ${component.name} is ${head.status}.`) : done,
    isAwaited(component, spec) ? readiness(workloads) : done,
  ]);
}
