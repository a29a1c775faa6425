/** The kind's own part of a readiness scan. */
import * as z from 'zod';
import {
  clusterNotFound,
  SlipwayError,
  type Context,
  type Problem,
  type ReadinessFindings,
} from '../../sdk/core.ts';
import { listAll } from '../../sdk/kubernetes/reading.ts';
import { VENDOR } from './api/client.ts';
import type { Cluster } from './api/schemas.ts';
import { healthOf } from './health.ts';
import { notPassing, problemOf } from './insights.ts';
import { kubernetesOf } from './kubernetes.ts';
import { observe } from './observe.ts';
import { readerOf } from './ownership.ts';
import { obstaclesTo } from './planning/obstacles.ts';
import { addonRisks, risksOf } from './planning/risks.ts';
import type { Spec } from './spec/spec.ts';
import type { Eks, Facts } from './types.ts';
import { minorOf, versionAt } from './versions.ts';

/** The nodes that no managed node group has, by what made them, and what that means for a rollback. */
const OTHER_NODES = {
  fargate:
    'Pods that start after the upgrade run the new version, and block a rollback until you delete them.',
  'auto-mode':
    'They follow the control plane at once, so the bake is not on old nodes. EKS takes them back in a rollback, which can take hours.',
  karpenter:
    'Unless their AMI is pinned, they follow the control plane at once, and block a rollback until you take them back. Pin it first.',
  'self-managed':
    'Slipway neither upgrades them nor takes them back. Upgrade them once you no longer want a rollback.',
};
type NodeOwner = keyof typeof OTHER_NODES;

const nodeSchema = z.object({ metadata: z.object({ labels: z.record(z.string(), z.string()).default({}) }) });

export async function findings(
  context: Context<Eks>,
  target: { to: string; spec?: Spec },
): Promise<ReadinessFindings> {
  const observed = await observe(context);
  if (!observed) throw clusterNotFound(VENDOR);
  const { facts } = observed;
  const spec = target.spec ?? { ...context.spec, version: versionAt(minorOf(target.to)) };
  const input = { ...context, spec, observed };
  const obstacles = obstaclesTo(input);
  const ofAddons = target.spec && obstacles.length === 0 ? addonRisks({ ...context, observed }) : [];
  const problems = [...obstacles, ...risksOf(input), ...ofAddons, ...healthProblems(context, facts)];
  if (minorOf(spec.version) <= minorOf(facts.cluster.version)) return { problems, notChecked: [] };

  const insights = notPassing(await readerOf(context).insights('UPGRADE_READINESS'), spec.version);
  const others = await otherNodes(context, facts.cluster);
  return {
    problems: [
      ...problems,
      ...insights.map((insight) => problemOf(insight, { willRefresh: target.spec !== undefined })),
      ...others.problems,
    ],
    notChecked: others.notChecked,
  };
}

/** An unfinished upgrade may be what left the cluster unhealthy, and going on may be the cure. */
function healthProblems({ hasUnfinishedUpgrade }: Context<Eks>, facts: Facts): Problem[] {
  const health = healthOf(facts);
  if (health.status === 'done' || (health.status === 'pending' && health.isBusy)) return [];
  return [
    {
      name: ['unhealthy', 'cluster'],
      severity: hasUnfinishedUpgrade ? 'warn' : 'block',
      object: `Cluster ${facts.cluster.name}`,
      evidence: health.status === 'failed' ? health.reason : health.progress,
      advice: 'Unless the upgrade cures it, it fails both the upgrade and its rollback. Repair it first.',
    },
  ];
}

async function otherNodes(context: Context<Eks>, cluster: Cluster): Promise<ReadinessFindings> {
  const evidence = new Map<NodeOwner, string>();
  const profiles = await readerOf(context).fargateProfileNames();
  if (profiles.length > 0)
    evidence.set('fargate', `The cluster has the Fargate profiles ${profiles.join(', ')}.`);
  if (cluster.computeConfig?.enabled) evidence.set('auto-mode', 'The cluster uses Auto Mode.');

  const notChecked = [];
  try {
    const request = { path: ['api', 'v1', 'nodes'], form: 'metadata' } as const;
    const nodes = await listAll(await kubernetesOf(context, cluster), request, nodeSchema);
    const owners = nodes.flatMap(({ metadata }) => ownerOf(metadata.labels) ?? []);
    for (const owner of new Set(owners)) {
      const count = owners.filter((each) => each === owner).length;
      evidence.set(
        owner,
        `${count} of the ${nodes.length} nodes ${count === 1 ? 'is' : 'are'} of this sort.`,
      );
    }
  } catch (error) {
    if (!(error instanceof SlipwayError)) throw error;
    notChecked.push({ source: 'Karpenter and self-managed nodes', reason: error.message });
  }
  const problems = [...evidence].map(([owner, seen]): Problem => ({
    name: ['other-nodes', owner],
    severity: 'warn',
    object: `Nodes outside managed node groups: ${owner}`,
    evidence: seen,
    advice: OTHER_NODES[owner],
  }));
  return { problems, notChecked };
}

function ownerOf(labels: Record<string, string>): NodeOwner | undefined {
  if ('eks.amazonaws.com/nodegroup' in labels) return undefined;
  const computeType = labels['eks.amazonaws.com/compute-type'];
  if (computeType === 'fargate') return 'fargate';
  if (computeType === 'auto') return 'auto-mode';
  return 'karpenter.sh/nodepool' in labels ? 'karpenter' : 'self-managed';
}
