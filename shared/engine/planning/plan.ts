import { digestOf } from '../../model/digest.ts';
import type { DriverPlan, Power } from '../../model/driver.ts';
import { shorten } from '../../model/errors.ts';
import { mapStrings } from '../../model/json.ts';
import type { Manifest } from '../../model/manifest.ts';
import type { StepPhase } from '../../model/phases.ts';
import type { CancelCaveat, Change, Plan, Step } from '../../model/plan.ts';
import { taskSchema, type Flags } from '../../model/services.ts';
import type { ClusterRecord, Request } from '../../store/records.ts';
import type { Poll, Present } from '../drivers/session.ts';
import type { Runtime } from '../runtime.ts';

export type ApplyRequest = Extract<Request, { verb: 'apply' }>;

/** A manifest that is to be applied to a cluster. */
export interface Application {
  readonly runtime: Runtime;
  readonly record: ClusterRecord;
  /** The manifest that governs the cluster now. */
  readonly applied: Manifest | undefined;
  readonly manifest: Manifest;
  readonly request: ApplyRequest;
  readonly flags: Flags | undefined;
  /** The plan that was previewed or approved, if any. */
  readonly digest?: string;
  /** The time limit of each poll, if shorter than a whole step. */
  readonly seconds?: number;
}

/** A plan, with everything needed to run it. It holds no secret. */
export interface Planned extends Plan {
  readonly steps: Step[];
  /** The manifest to store, with what the driver pinned. With `hops`, it is at the first of them. */
  readonly desired: Manifest;
  readonly power: Power;
  readonly onCancel?: CancelCaveat;
  /** The first hop is one that the vendor has finished, and that no gate has passed. */
  readonly finishesHop?: boolean;
  /** Absent when only the labels or the lifecycle change, and the vendor is left as it is. */
  readonly poll?: Poll;
}

type PlanBase = Pick<Planned, 'name' | 'kind' | 'steps' | 'hops' | 'generation' | 'digest'>;

const VALUE_LIMIT = 2000;

/** The driver's plan or, if the cluster must be replaced, steps that delete the old one and create the new one. */
export function planSteps({ session, observed }: Poll): DriverPlan & { replaces: boolean } {
  const { driver, context } = session;
  const afresh = { ...context, observed: undefined, power: 'running' as const };
  if (!observed) return { ...driver.plan.apply(afresh), replaces: false };

  const plan = driver.plan.apply({ ...context, observed });
  if (!plan.changes.some(({ effect }) => effect === 'replace')) return { ...plan, replaces: false };
  const removal = driver.plan.delete({ ...context, spec: context.previous ?? context.spec, observed });
  const creation = driver.plan.apply({ ...afresh, state: driver.state.parse({}) });
  return {
    ...creation,
    steps: [...inPhase('teardown', removal), ...creation.steps],
    changes: plan.changes,
    notes: [...(plan.notes ?? []), ...(creation.notes ?? [])],
    replaces: true,
  };
}

/** Plans a delete even if the poll did not find the cluster. */
export function removalSteps({ session: { driver, context }, observed }: Poll): Step[] {
  return observed ? driver.plan.delete({ ...context, observed }) : (driver.plan.leftovers?.(context) ?? []);
}

/** The steps of a stop, a start or a task. */
export function taskSteps({ session: { driver, context }, observed }: Present, request: Request): Step[] {
  const input = { ...context, observed };
  const task = taskSchema.safeParse(request.verb).data;
  const subject = 'subject' in request ? request.subject : undefined;
  const steps = task ? driver.tasks?.[task]?.(input, subject) : driver.plan.power?.(input);
  return inPhase('configure', steps ?? []);
}

export function inPhase(phase: StepPhase, steps: Step[]): Step[] {
  return steps.map((step) => ({ ...step, phase }));
}

export function planBase(
  record: ClusterRecord,
  manifest: Manifest,
  steps: Step[],
  hops?: string[],
): PlanBase {
  const { name, generation } = record;
  const digest = planDigest(record, hops ? { manifest, hops } : manifest, steps);
  return { name, kind: manifest.kind, steps, hops, generation, digest };
}

export function planDigest({ generation }: ClusterRecord, asked: object | string, steps: Step[]): string {
  return digestOf([asked, generation, steps.map(identityOf)]);
}

/** What a digest covers of a step. */
export function identityOf({ action, subject }: Step): string[] {
  return [action, subject];
}

/** The first step of a later plan that destroys something that the earlier one did not. */
export function addedDestruction(earlier: Step[], later: Step[]): Step | undefined {
  const agreed = new Set(earlier.filter(({ destructive }) => destructive).map(({ subject }) => subject));
  return later.find(({ destructive, subject }) => destructive && !agreed.has(subject));
}

/** Identifies an upgrade by its own changes, ignoring any others in the same apply. */
export function upgradeTarget(changes: Change[]): string {
  return digestOf(changes.filter(({ effect }) => effect === 'upgrade').map(({ path, to }) => [path, to]));
}

/** Gives a driver's changes their full manifest paths, and shortens long values to fit a screen and a table item. */
export function presentChanges(changes: Change[]): Change[] {
  return changes.map((change) => ({
    ...mapStrings(change, (text) => (text.length > VALUE_LIMIT ? abridge(text) : text)),
    path: `spec.${change.path}`,
  }));
}

function abridge(text: string): string {
  return `${shorten(text, VALUE_LIMIT)} (sha256 ${digestOf(text).slice(0, 12)})`;
}
