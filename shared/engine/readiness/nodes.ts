/** Kubelets too old for the next version, and nodes that are not ready. Nodes that are being removed do not count. */
import { count } from '../../model/words.ts';
import { describeCondition } from './fields.ts';
import type { ClusterNode } from './inventory.ts';
import { minorOf } from './removed/apis.ts';
import { groupBy, someOf, withGrace, type Problem, type Scan } from './rule.ts';

/** One finding for each old version, so that a pool of a hundred nodes needs one waiver. */
export async function findKubeletSkew(scan: Scan): Promise<Problem[]> {
  const { next } = scan;
  if (next === undefined) return [];
  const byMinor = groupBy(await stayingNodes(scan), (node) => String(minorOf(node.kubeletVersion)));
  return [...byMinor.values()].flatMap((nodes): Problem[] => {
    const minor = minorOf(nodes[0].kubeletVersion);
    const names = someOf(nodes.map(({ name }) => name));
    if (minor === undefined) {
      scan.sources.skip('kubelet versions', `These nodes report none that Slipway can read: ${names}.`);
      return [];
    }
    const allowed = minor < 25 ? 2 : 3;
    if (next - minor <= allowed) return [];
    return [
      {
        name: ['kubelet-skew', `1.${minor}`],
        severity: 'block',
        object: `${count(nodes.length, 'node')} on 1.${minor}: ${names}`,
        evidence: `A kubelet of 1.${minor} would be ${next - minor} minor versions behind 1.${next}. Kubernetes supports ${allowed}.`,
        advice: 'Upgrade or remove these nodes first.',
      },
    ];
  });
}

export async function findUnreadyNodes(scan: Scan): Promise<Problem[]> {
  const unready = (await stayingNodes(scan)).filter(({ ready }) => ready?.status !== 'True');
  return unready.map(({ name, ready, createdAt }) => ({
    name: ['unready-node', name],
    object: `Node ${name}`,
    evidence: describeCondition('Ready', ready),
    ...withGrace(ready?.lastTransitionTime || createdAt, scan, {
      excuse: 'the node may only be starting',
      advice: 'Repair or remove the node. It cannot finish a drain, nor take the pods of other nodes.',
    }),
  }));
}

async function stayingNodes({ inventory }: Scan): Promise<ClusterNode[]> {
  return ((await inventory.nodes()) ?? []).filter(({ isLeaving }) => !isLeaving);
}
