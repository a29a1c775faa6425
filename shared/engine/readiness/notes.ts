/** What a drain will interrupt or lose. Most clusters have plenty, so each rule gives one finding for all of it. */
import * as z from 'zod';
import { count } from '../../model/words.ts';
import { identitySchema } from './fields.ts';
import { qualified, someOf, type Problem, type Scan } from './rule.ts';

const EXAMPLES = 5;

const workloadSchema = z.object({
  metadata: identitySchema,
  spec: z.object({ replicas: z.int().default(1) }),
});

export async function findDrainNotes({ sources, inventory, drains }: Scan): Promise<Problem[]> {
  if (!drains) return [];
  const [pods = [], deployments = [], statefulSets = []] = await Promise.all([
    inventory.pods(),
    sources.list('apis/apps/v1/deployments', workloadSchema),
    sources.list('apis/apps/v1/statefulsets', workloadSchema),
  ]);
  const evicted = pods.filter(({ isEvicted }) => isEvicted);
  const single = [...deployments, ...statefulSets].filter(({ spec }) => spec.replicas === 1);
  return [
    ...note('bare-pods', 'pod', evicted.filter(({ owner }) => owner === undefined).map(qualified), {
      evidence: 'Nothing will recreate these after a drain, as they have no controller',
      advice: 'Run them from a Deployment or a Job, or create them again afterwards.',
    }),
    ...note(
      'single-replicas',
      'workload',
      single.map(({ metadata }) => qualified(metadata)),
      {
        evidence: 'These have one replica, and are down while it moves',
        advice: 'Add a replica to those that must stay up.',
      },
    ),
    ...note('empty-dir', 'pod', evicted.filter(({ hasLocalData }) => hasLocalData).map(qualified), {
      evidence: 'A drain deletes what these keep in emptyDir volumes',
      advice: 'Move what must last to a persistent volume.',
    }),
  ];
}

function note(
  rule: string,
  noun: string,
  names: readonly string[],
  { evidence, advice }: Pick<Problem, 'evidence' | 'advice'>,
): Problem[] {
  if (names.length === 0) return [];
  const object = count(names.length, noun);
  return [
    { name: [rule], severity: 'note', object, evidence: `${evidence}: ${someOf(names, EXAMPLES)}.`, advice },
  ];
}
