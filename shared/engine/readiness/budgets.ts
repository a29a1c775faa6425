/** Disruption budgets that will refuse a drain's evictions. */
import * as z from 'zod';
import { count } from '../../model/words.ts';
import { countSchema, identitySchema, maybeObject } from './fields.ts';
import type { Pod } from './inventory.ts';
import { LabelIndex, labelsSchema, selectorSchema } from './labels.ts';
import { compareText, groupBy, isRecent, qualified, type Problem, type Scan } from './rule.ts';

const amountSchema = z.union([z.int(), z.string()]).optional();

const budgetSchema = z
  .object({
    metadata: identitySchema.extend({ labels: labelsSchema, generation: countSchema }),
    spec: z.object({
      selector: selectorSchema.nullish(),
      minAvailable: amountSchema,
      maxUnavailable: amountSchema,
      unhealthyPodEvictionPolicy: z.string().optional(),
    }),
    status: maybeObject(
      z.object({
        observedGeneration: countSchema,
        disruptionsAllowed: countSchema,
        expectedPods: countSchema,
        currentHealthy: countSchema,
        desiredHealthy: countSchema,
      }),
    ),
  })
  .transform(({ metadata, spec, status }) => ({ ...metadata, ...spec, ...status }));
type Budget = z.infer<typeof budgetSchema>;

/** The pods that a budget selects. */
interface Selection {
  readonly count: number;
  /** Of those that a drain would evict. */
  readonly evicted: number;
  readonly evictedAndReady: number;
  readonly isRollingOut: boolean;
}

const NO_DRAIN = 'This upgrade drains no node.';

export async function findBudgetProblems(scan: Scan): Promise<Problem[]> {
  const listed = await scan.sources.list('apis/policy/v1/poddisruptionbudgets', budgetSchema);
  // An absent selector selects nothing, and an empty one everything.
  const budgets = (listed ?? [])
    .filter(({ selector }) => selector)
    .sort((a, b) => compareText(a.name, b.name));
  if (budgets.length === 0) return [];
  const pods = await scan.inventory.pods();
  if (!pods) return budgets.flatMap((budget) => judge(budget, undefined, scan) ?? []);
  const podsByNamespace = groupBy(pods, ({ namespace }) => namespace);
  return [...groupBy(budgets, ({ namespace }) => namespace)].flatMap(([namespace, inNamespace]) =>
    judgeNamespace(inNamespace, podsByNamespace.get(namespace) ?? [], scan),
  );
}

function judgeNamespace(budgets: readonly Budget[], pods: readonly Pod[], scan: Scan): Problem[] {
  const index = new LabelIndex(
    pods,
    budgets.map(({ selector }) => selector ?? []),
  );
  const firstBudgetOf = new Map<Pod, Budget>();
  const problems: Problem[] = [];
  // Budgets with the same selector are matched once, as many may select the whole namespace.
  for (const alike of groupBy(budgets, ({ selector }) => JSON.stringify(selector)).values()) {
    const [first, ...others] = alike;
    const selected = index.select(first.selector ?? []);
    const evicted = selected.filter(({ isEvicted }) => isEvicted);
    const [example] = evicted;
    if (!example) continue;

    const overlaps = new Map(others.map((other) => [other, example]));
    for (const pod of evicted) {
      const earlier = firstBudgetOf.get(pod);
      if (!earlier) firstBudgetOf.set(pod, first);
      else if (!overlaps.has(earlier)) overlaps.set(earlier, pod);
    }
    for (const [other, pod] of overlaps) problems.push(overlap(first, other, pod, scan));

    const selection: Selection = {
      count: selected.length,
      evicted: evicted.length,
      evictedAndReady: evicted.filter(({ isReady }) => isReady).length,
      isRollingOut: isRollingOut(selected, scan),
    };
    for (const budget of alike) {
      const problem = judge(budget, selection, scan);
      if (problem) problems.push(problem);
    }
  }
  return problems;
}

/** `selection` is undefined if the pods could not be read. */
function judge(budget: Budget, selection: Selection | undefined, scan: Scan): Problem | undefined {
  if (budget.observedGeneration < budget.generation) {
    const evidence = 'Kubernetes has not yet worked out its status, and refuses evictions until it has.';
    return exhausted(budget, evidence, 'Scan again. If this stays, check kube-controller-manager.');
  }
  if (budget.disruptionsAllowed > 0) return undefined;
  const { currentHealthy, desiredHealthy, expectedPods } = budget;
  // With a number as `minAvailable`, Kubernetes expects finished pods too, which never become healthy.
  const isByCount = selection && typeof budget.minAvailable === 'number';
  const expected = isByCount ? Math.min(expectedPods, selection.count) : expectedPods;
  // `desiredHealthy` tells this from a budget whose last eviction has only just been granted.
  if (expected > 0 && currentHealthy >= expected && desiredHealthy >= expected) {
    return impossible(budget, expected, selection !== undefined, scan);
  }

  const releasesUnready = budget.unhealthyPodEvictionPolicy === 'AlwaysAllow';
  const held = releasesUnready ? selection?.evictedAndReady : selection?.evicted;
  if ((held ?? expected) === 0) return undefined;
  if (expected === 0) {
    const evidence = `With ${termsOf(budget)}, it allows no eviction: its pods have no controller that says how many there should be.`;
    return exhausted(
      budget,
      evidence,
      'Give it a number as minAvailable, or run the pods from a Deployment.',
    );
  }
  const evidence = `It allows no eviction now: ${currentHealthy} of ${count(expected, 'pod')} healthy, with ${termsOf(budget)}.`;
  if (selection?.isRollingOut) {
    const problem = exhausted(budget, `${evidence} A rollout is under way.`, 'Let the rollout finish.');
    return { ...problem, severity: 'note' };
  }
  return exhausted(budget, evidence, 'Repair the unhealthy pods, or a drain will wait for them.');
}

function impossible(budget: Budget, pods: number, arePodsKnown: boolean, { drains }: Scan): Problem {
  const doubts = [
    ...(drains ? [] : [NO_DRAIN]),
    ...(budget.labels['cnpg.io/cluster']
      ? ['CloudNativePG moves its primary when the node is cordoned.']
      : []),
    ...(arePodsKnown ? [] : ['Whether a drain would evict its pods is not known.']),
  ];
  const evidence = `With ${termsOf(budget)} over ${count(pods, 'pod')}, it allows no eviction even when all are healthy.`;
  return {
    name: ['impossible-budget', budget.namespace, budget.name],
    severity: doubts.length > 0 ? 'warn' : 'block',
    object: `PodDisruptionBudget ${qualified(budget)}`,
    evidence: [evidence, ...doubts].join(' '),
    advice: 'Add a replica, or loosen the budget, for example to maxUnavailable: 1.',
  };
}

function exhausted(budget: Budget, evidence: string, advice: string): Problem {
  const object = `PodDisruptionBudget ${qualified(budget)}`;
  return {
    name: ['exhausted-budget', budget.namespace, budget.name],
    severity: 'warn',
    object,
    evidence,
    advice,
  };
}

function overlap(one: Budget, other: Budget, pod: Pod, { drains }: Scan): Problem {
  const names = [one.name, other.name].sort();
  const evidence = `Both select the pod ${pod.name}. Kubernetes refuses to evict a pod that has two budgets, whatever they allow.`;
  return {
    name: ['overlapping-budgets', one.namespace, ...names],
    severity: drains ? 'block' : 'warn',
    object: `PodDisruptionBudgets ${names.map((name) => `${one.namespace}/${name}`).join(' and ')}`,
    evidence: drains ? evidence : `${evidence} ${NO_DRAIN}`,
    advice: 'Delete one of them, or narrow their selectors until each pod has one budget.',
  };
}

function termsOf({ minAvailable, maxUnavailable }: Budget): string {
  if (minAvailable !== undefined) return `minAvailable ${minAvailable}`;
  return maxUnavailable === undefined
    ? 'neither minAvailable nor maxUnavailable'
    : `maxUnavailable ${maxUnavailable}`;
}

/** The pods are of several revisions, and every unready one is new. A rollout that is stuck is no excuse. */
function isRollingOut(pods: readonly Pod[], scan: Scan): boolean {
  const revisions = pods.map(
    ({ labels }) => labels['pod-template-hash'] ?? labels['controller-revision-hash'],
  );
  const unready = pods.filter(({ isReady }) => !isReady);
  return (
    new Set(revisions).size > 1 && unready.length > 0 && unready.every((pod) => isRecent(pod.createdAt, scan))
  );
}
