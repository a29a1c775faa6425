import { done, failed, pending, type ExistingInput, type Progress } from '../../model/driver.ts';
import { describeFailure } from './cluster/registration.ts';
import { isAwaited, wantedComponents, type Component } from './releases/catalogue.ts';
import { installedContent } from './releases/facts.ts';
import { isUnfinished } from './releases/history.ts';
import { readiness, workloadsOf, worstOf } from './releases/workloads.ts';
import type { CastaiAks } from './types.ts';

type Input = ExistingInput<CastaiAks>;

/** The engine asks after every create, update and upgrade, which makes this the readiness wait. */
export function health(input: Input): Progress {
  return worstOf([
    clusterHealth(input),
    ...wantedComponents(input.spec).map((component) => releaseHealth(input, component)),
  ]);
}

function clusterHealth({ spec, observed }: Input): Progress {
  const { cluster } = observed.facts;
  const { status, agentStatus } = cluster;
  if (status === 'failed') return failed(describeFailure(cluster));
  if (['deleting', 'deleted'].includes(status))
    return failed(`CAST AI has disconnected the cluster, which is now ${status}.`);
  if (!spec.wait_for_cluster_ready || (status === 'ready' && agentStatus === 'online')) return done;
  return pending(`CAST AI shows the cluster as ${status}, and its agent as ${agentStatus}.`);
}

/** A release that is yet to be installed is the plan's business, and must not hold up an upgrade's gate. */
function releaseHealth({ spec, memory, observed }: Input, component: Component): Progress {
  const { histories, workloads } = observed.facts.helm;
  const history = histories.get(component);
  const head = history?.at(-1);
  if (!head || !installedContent(component, history, memory)) return done;
  if (isUnfinished(head)) return pending(`Release ${component.name} is ${head.status}.`);
  if (head.status !== 'deployed')
    return failed(`Release ${component.name} is ${head.status}: ${head.description}`);
  return isAwaited(component, spec) ? readiness(workloadsOf(workloads, component.name)) : done;
}
