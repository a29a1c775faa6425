import type { Difference } from '../../../sdk/compare.ts';
import { formatPath, isCron, SlipwayError } from '../../../sdk/core.ts';
import type { Change, DriverPlan, ExistingInput, PlanInput, RollbackPlan, Step } from '../../../sdk/core.ts';
import { flagsAt } from '../../../sdk/mapping.ts';
import { inPhase, stepBuilder, type StepOf } from '../../../sdk/steps.ts';
import type { actions } from '../actions/actions.ts';
import { CLUSTER } from '../mapping.ts';
import { oceanName, ownership } from '../ownership.ts';
import { DEFAULT_ROLL, type Spec } from '../spec/spec.ts';
import type { Ocean } from '../types.ts';
import { differences, fieldsOf, isIn, optimizesImages, outstanding, type Part } from './differences.ts';
import { userDataNotes } from './user-data.ts';

type Input = ExistingInput<Ocean>;
type OceanStep = StepOf<typeof actions>;

const step = stepBuilder<typeof actions>();

export function plan({ observed, ...wanted }: PlanInput<Ocean>): DriverPlan {
  assertNewCronsValid(wanted.spec, observed?.spec);
  if (!observed) {
    const title = `Create Ocean cluster "${oceanName(wanted)}" for ECS cluster "${wanted.spec.cluster_name}"`;
    const steps = inPhase('provision', [step('create', 'cluster', title)]);
    return { steps, changes: [], notes: userDataNotes(wanted.spec) };
  }
  const input = { ...wanted, observed };
  const { cluster, namesakeId } = observed.facts;
  ownership.assertNameFree(input, namesakeId);

  const found = outstanding(input, cluster, 'all');
  const upgrade = upgradeIn(input, found);
  const { steps, changes } =
    upgrade.length > 0 ? planUpgrade(input, upgrade, found) : planUpdate(input, found);
  return { steps: [...steps, ...planPower(input)], changes, notes: notesOn(input, found) };
}

/** Spot stores any text as a schedule. A cluster that has such a one can be managed, but Slipway writes no other. */
function assertNewCronsValid(spec: Spec, observed: Spec | undefined): void {
  const [wanted = [], held = []] = [spec, observed].map((each) =>
    each?.scheduled_task?.tasks?.map((task) => task.cron_expression),
  );
  const index = wanted.findIndex((cron) => !isCron(cron) && !held.includes(cron));
  if (index < 0) return;
  throw new SlipwayError(
    'invalid',
    `spec.scheduled_task.tasks[${index}].cron_expression: must be a Unix cron expression of five fields, such as "0 3 * * 1".`,
  );
}

/** The changes to the launch specification, if they are to be rolled out. */
function upgradeIn({ spec, previous = spec, state }: Input, found: Difference[]): Difference[] {
  if (!spec.update_policy?.should_roll) return [];
  const launch = found.filter(({ path }) => isIn('launch', path));
  if (launch.some((difference) => needsRoll(spec, difference))) return launch;
  if (!state.rollOwed) return [];
  // An interrupted upgrade: Spot has the new specification, and the instances do not.
  const isSent = ({ path }: Difference): boolean => !launch.some((unsent) => unsent.path[0] === path[0]);
  return [...launch, ...differences(previous, spec, 'launch').filter(isSent)];
}

function needsRoll({ update_policy }: Spec, { path }: Difference): boolean {
  return isIn('launch', path) && !(path[0] === 'tags' && update_policy?.auto_apply_tags);
}

function planUpgrade({ spec }: Input, upgrade: Difference[], found: Difference[]): DriverPlan {
  const settings = found.filter(({ path }) => isIn('settings', path));
  return {
    steps: [
      ...inPhase('preflight', [step('prepare-upgrade', 'cluster', 'Wait for any running roll to end')]),
      ...inPhase('upgrade', [update('launch', upgrade, true), roll('Roll the instances', spec)]),
      ...inPhase('configure', [settings.length > 0 && update('settings', settings, false)]),
    ],
    changes: [...changesOf(upgrade, 'upgrade'), ...changesOf(settings, 'in-place')],
  };
}

/** A roll for any other reason launches the same instances again, so it has nothing to be rolled back to. */
function planUpdate({ spec, state }: Input, found: Difference[]): DriverPlan {
  const { should_roll = false, conditioned_roll = false } = spec.update_policy ?? {};
  const causesRoll = should_roll && !conditioned_roll && found.length > 0;
  const rolls = causesRoll || (should_roll && state.rollOwed === true);
  // A capacity of zero is a stop by another name.
  const drains = found.some(
    ({ path: [field], to }) => to === 0 && (field === 'max_size' || field === 'desired_capacity'),
  );
  return {
    steps: inPhase('configure', [
      found.length > 0 && { ...update('all', found, causesRoll), disruptive: drains || undefined },
      rolls && roll('Roll the instances', spec),
    ]),
    changes: changesOf(found, causesRoll ? 'restart' : 'in-place'),
  };
}

function changesOf(found: Difference[], effect: Change['effect']): Change[] {
  return found.map(({ path, from, to }) => ({
    path: formatPath(path),
    from,
    to,
    effect: flagsAt(CLUSTER, path).effect ?? effect,
  }));
}

function notesOn({ spec, state, power }: Input, found: Difference[]): string[] {
  if (found.some(({ path }) => flagsAt(CLUSTER, path).effect === 'replace')) return [];
  const touches = (...fields: string[]): boolean => found.some(({ path }) => fields.includes(path[0] ?? ''));
  const unrolled = spec.update_policy?.should_roll ? [] : found.filter((item) => needsRoll(spec, item));
  return [
    state.rollOwed && 'An earlier change has not reached every instance, as its roll did not succeed.',
    unrolled.length > 0 &&
      `Running instances keep their old ${fieldsOf(unrolled)}. Set update_policy.should_roll to replace them.`,
    power === 'stopped' &&
      touches('min_size', 'max_size', 'desired_capacity') &&
      'The cluster is stopped. The new capacity takes effect when it starts.',
    ...(touches('user_data') ? userDataNotes(spec) : []),
  ].filter((note) => typeof note === 'string');
}

export function planPower({ power, observed }: Input): Step[] {
  if (power === observed.power) return [];
  return inPhase('configure', [
    power === 'stopped'
      ? { ...step('stop', 'cluster', 'Take the capacity to zero'), disruptive: true }
      : step('start', 'cluster', 'Bring the capacity back'),
  ]);
}

export function planDelete(name: string): Step[] {
  const title = `Delete Ocean cluster "${name}"`;
  return inPhase('teardown', [{ ...step('delete', 'cluster', title), destructive: true }]);
}

/** It restores and rolls even if the upgrade's roll never started: scale-ups have used the new specification. */
export function planRollback(input: Input): RollbackPlan {
  const { spec, previous = spec, state, observed } = input;
  if (!state.rollOwed && outstanding(input, observed.facts.cluster, 'launch').length === 0)
    return { steps: [] };
  // Spot may have moved on from the image that the old manifest names.
  const imageId = optimizesImages(spec) ? state.imageBefore : undefined;
  const goal = { part: 'launch', owesRoll: true, imageId } as const;
  return {
    steps: inPhase('rollback', [
      step('stop-rolls', 'cluster', 'Stop any running roll'),
      step('update', 'launch', 'Restore the launch specification', goal),
      roll('Roll the instances back', previous.update_policy?.roll_config ? previous : spec),
    ]),
  };
}

function update(part: Part, found: Difference[], owesRoll: boolean): OceanStep {
  return step('update', fieldsOf(found), `Change ${fieldsOf(found)}`, { part, owesRoll });
}

function roll(title: string, { update_policy }: Spec): OceanStep {
  const goal = update_policy?.roll_config ?? DEFAULT_ROLL;
  const fullTitle = `${title}, ${goal.batch_size_percentage}% at a time`;
  return { ...step('roll', 'instances', fullTitle, goal), disruptive: true };
}
