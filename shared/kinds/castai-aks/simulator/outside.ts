/** What someone with CAST AI's console and kubectl might do to a cluster, and the state that it is really in. */
import * as z from 'zod';
import { SlipwayError } from '../../../sdk/core.ts';
import { allowIf, type ClusterTruth, type OutsideAction } from '../../../sdk/simulator/index.ts';
import { addRevision } from './helm.ts';
import type { Registration, Release, World } from './world.ts';

const proxySchema = z.looseObject({ noProxy: z.array(z.string()).catch([]) }).catch({ noProxy: [] });

export function actOutside(world: World, id: string, action: OutsideAction): string {
  const cluster = liveCluster(world, id);
  if (action === 'change') return editProxy(world, cluster);

  const aks = world.aks(cluster.name);
  const agent = world.agentOf(cluster);
  const head = agent?.revisions.at(-1);
  allowIf(agent && head, 'The cluster has no castai-agent release yet.');
  if (action === 'upgrade') {
    const version = head.version.replace(/\.(\d+)\..*/, (_match, minor: string) => `.${Number(minor) + 1}.0`);
    addRevision(world, aks, agent, { ...head, version }).rollout.endsAt = world.clock.now();
    world.kubernetes.save(aks);
    return `Upgraded castai-agent from ${head.version} to ${version}.`;
  }
  agent.crashes = action === 'break';
  world.kubernetes.save(aks);
  return agent.crashes ? 'The pods of castai-agent now crash.' : 'The pods of castai-agent no longer crash.';
}

export function truthOf(world: World, id: string): ClusterTruth {
  const cluster = liveCluster(world, id);
  const { releases } = world.aks(cluster.name);
  const { status, agentStatus } = world.statusOf(cluster);
  const hasFailed = ({ crashes, rollout, revisions }: Release): boolean =>
    crashes ||
    (rollout.stalls && world.clock.now() >= rollout.endsAt) ||
    revisions.at(-1)?.status === 'failed';
  const version = world
    .agentOf(cluster)
    ?.revisions.findLast((revision) => ['deployed', 'superseded'].includes(revision.status))?.version;
  if (['failed', 'deleted'].includes(status) || releases.some(hasFailed))
    return { version, condition: 'broken' };
  const isSettled =
    status === 'ready' && agentStatus === 'online' && releases.every((release) => world.isRolledOut(release));
  return { version, condition: isSettled ? 'healthy' : 'busy' };
}

/** Every manifest controls the proxy, even one that does not mention it. */
function editProxy(world: World, cluster: Registration): string {
  const proxy = proxySchema.parse(cluster.aks.httpProxyConfig);
  const host = `added-by-hand-${proxy.noProxy.length + 1}.example.com`;
  const httpProxyConfig = { ...proxy, noProxy: [...proxy.noProxy, host] };
  world.registrations.put({ ...cluster, aks: { ...cluster.aks, httpProxyConfig } });
  return `Added ${host} to no_proxy.`;
}

function liveCluster({ registrations }: World, id: string): Registration {
  const cluster = registrations.get(id);
  if (cluster && !cluster.isArchived) return cluster;
  throw new SlipwayError('not-found', `The simulated CAST AI has no cluster ${id}.`);
}
