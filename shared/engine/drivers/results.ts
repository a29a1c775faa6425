/** Anyone may write a driver, so what one returns is validated before the engine stores it or acts on it. */
import * as z from 'zod';
import type { Action, Driver, DriverTypes, Power, Upgrades } from '../../model/driver.ts';
import { describeViolation, SlipwayError, type Violation } from '../../model/errors.ts';
import { load, type Kind, type Spec } from '../../model/kind.ts';
import { stepPhaseSchema } from '../../model/phases.ts';
import { cancelCaveatSchema, changeSchema, stepSchema, type Step } from '../../model/plan.ts';
import { findingSchema, readinessSchema } from '../../model/readiness.ts';
import { check } from '../../model/validation.ts';
import { instant, powerSchema } from '../../store/open-operation.ts';

/** A driver whose results are validated. `upgrade` is there even if the kind has no upgrades. */
export type CheckedDriver = Driver & { readonly upgrade: Upgrades<DriverTypes> };

const mapping = z.record(z.string(), z.unknown());
const jsonValue: z.ZodType = z.lazy(() =>
  z
    .union(
      [z.string(), z.number(), z.boolean(), z.array(jsonValue), z.record(z.string(), jsonValue)],
      'must be JSON',
    )
    .nullish(),
);

const observation = z.object({
  id: z.string(),
  spec: mapping,
  version: z.string().optional(),
  power: powerSchema.optional(),
  supportEndsAt: instant.optional(),
  rollbackUntil: instant.optional(),
  outputs: z.record(z.string(), jsonValue),
});

const progressVariants = [
  z.object({ status: z.literal('done') }),
  z.object({
    status: z.literal('pending'),
    progress: z.string(),
    isBusy: z.boolean().optional(),
  }),
  z.object({ status: z.literal('failed'), reason: z.string(), isUnseen: z.boolean().optional() }),
] as const;
const status = (allowed: string): string => `must be a result whose status is ${allowed}`;

// The engine sets the phase of all steps but an apply's.
const steps = z.array(stepSchema.omit({ phase: true }));

const RESULTS = {
  observation: observation.optional(),
  progress: z.discriminatedUnion('status', progressVariants, status('done, pending or failed')),
  start: z.discriminatedUnion(
    'status',
    [...progressVariants, z.object({ status: z.literal('started') })],
    status('started, done, pending or failed'),
  ),
  check: z.discriminatedUnion(
    'status',
    [...progressVariants, z.object({ status: z.literal('again'), progress: z.string() })],
    status('again, done, pending or failed'),
  ),
  plan: z.object({
    steps: z.array(stepSchema.extend({ phase: stepPhaseSchema.exclude(['teardown', 'rollback']) })),
    changes: z.array(changeSchema),
    pins: mapping.optional(),
    notes: z.array(z.string()).optional(),
    importNotes: z.array(z.string()).optional(),
    onCancel: cancelCaveatSchema.optional(),
  }),
  rollback: z.union([z.object({ impossible: z.string() }), z.object({ steps })], {
    error: 'must be { steps } or { impossible }',
  }),
  findings: z.object({
    problems: z.array(findingSchema.extend({ name: z.array(z.string()).min(1) })),
    notChecked: readinessSchema.shape.notChecked,
  }),
  power: powerSchema.optional(),
  hops: z.array(z.string().min(1).max(200)).max(20),
};

const NO_UPGRADES: Upgrades<DriverTypes> = {
  specAfter: (previous) => previous,
  planRollback: () => ({ impossible: 'This kind has no rollback.' }),
};

export async function loadDriver(kind: Kind): Promise<CheckedDriver> {
  const driver = await load(kind.driver);
  const { plan, upgrade = NO_UPGRADES, tasks = {}, kubernetes } = driver;
  const findings = kubernetes?.findings?.bind(kubernetes);
  const runningSpec = upgrade.runningSpec?.bind(upgrade);
  const hops = upgrade.hops?.bind(upgrade);
  const specAt = upgrade.specAt?.bind(upgrade);
  const spec = (member: string, result: Spec): Spec => valid(kind, member, mapping, result);

  function runnable(member: string, planned: Step[]): Step[] {
    const unknown = valid(kind, member, steps, planned).find(
      ({ action }) => !Object.hasOwn(driver.actions, action),
    );
    if (unknown) throw driverFault(kind, `planned the action "${unknown.action}", which it does not have.`);
    return planned;
  }

  return {
    ...driver,
    observe: async (context) => valid(kind, 'observe', RESULTS.observation, await driver.observe(context)),
    health: (input) => valid(kind, 'health', RESULTS.progress, driver.health(input)),
    plan: {
      apply(input) {
        const planned = valid(kind, 'plan.apply', RESULTS.plan, plan.apply(input));
        return { ...planned, steps: runnable('plan.apply', planned.steps) };
      },
      delete: (input) => runnable('plan.delete', plan.delete(input)),
      leftovers: (input) => runnable('plan.leftovers', plan.leftovers?.(input) ?? []),
      power: (input) => runnable('plan.power', plan.power?.(input) ?? []),
    },
    upgrade: {
      specAfter: (...call) => spec('upgrade.specAfter', upgrade.specAfter(...call)),
      runningSpec: runningSpec && ((input) => spec('upgrade.runningSpec', runningSpec(input))),
      hops: hops && ((input) => valid(kind, 'upgrade.hops', RESULTS.hops, hops(input))),
      specAt: specAt && ((...call) => spec('upgrade.specAt', specAt(...call))),
      planRollback(input) {
        const planned = valid(kind, 'upgrade.planRollback', RESULTS.rollback, upgrade.planRollback(input));
        return 'impossible' in planned ? planned : { steps: runnable('upgrade.planRollback', planned.steps) };
      },
    },
    kubernetes: findings
      ? kubernetes && {
          ...kubernetes,
          findings: async (...call) =>
            valid(kind, 'kubernetes.findings', RESULTS.findings, await findings(...call)),
        }
      : kubernetes,
    tasks: Object.fromEntries(
      Object.entries(tasks).map(([task, planner]) => [
        task,
        (...input: Parameters<typeof planner>) => runnable(`tasks.${task}`, planner(...input)),
      ]),
    ),
  };
}

export function checkedAction(kind: Kind, name: string, action: Action): Action {
  return {
    ...action,
    start: async (...call) =>
      valid(kind, `actions.${name}.start`, RESULTS.start, await action.start(...call)),
    check: async (...call) =>
      valid(kind, `actions.${name}.check`, RESULTS.check, await action.check(...call)),
  };
}

export function requestedPower(kind: Kind, spec: Spec): Power | undefined {
  return valid(kind, 'requestedPower', RESULTS.power, kind.requestedPower?.(spec));
}

export function driverFault({ name }: Kind, problem: string): SlipwayError {
  return new SlipwayError('internal', `The ${name} driver ${problem}`);
}

export function listOf(violations: Violation[]): string {
  return violations.slice(0, 5).map(describeViolation).join('; ');
}

/** Returns the result itself, as parsing would drop the members that are the driver's own. */
function valid<Result>(kind: Kind, member: string, schema: z.ZodType, result: Result): Result {
  const checked = check(schema, result);
  if (checked.valid) return result;
  throw driverFault(kind, `returned an invalid result from ${member}: ${listOf(checked.violations)}.`);
}
