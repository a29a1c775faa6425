import {
  formatPath,
  type Change,
  type DriverPlan,
  type ExistingInput,
  type PlanInput,
  type RollbackPlan,
  type Step,
  type StepPhase,
  type Wanted,
} from '../../../sdk/core.ts';
import { flagsAt } from '../../../sdk/mapping.ts';
import type { TaskOf } from '../../../sdk/steps.ts';
import type { actions } from '../actions/actions.ts';
import { CLUSTER } from '../mapping.ts';
import { nameTaken, oceanName } from '../ownership.ts';
import type { Spec } from '../spec/spec.ts';
import type { Ocean } from '../types.ts';
import { optimizesImages } from './current.ts';
import {
  differences,
  fieldsOf,
  isIn,
  outstanding,
  withPart,
  type Difference,
  type Part,
} from './differences.ts';
import { userDataNotes } from './user-data.ts';

type Input = ExistingInput<Ocean>;
type Task = TaskOf<typeof actions>;

const DEFAULT_ROLL = { batch_size_percentage: 20 };

export function plan({ observed, ...wanted }: PlanInput<Ocean>): DriverPlan {
  if (!observed) {
    const title = `Create Ocean cluster "${oceanName(wanted)}" for ECS cluster "${wanted.spec.cluster_name}"`;
    return {
      steps: [step('provision', task('create', title))],
      changes: [],
      notes: userDataNotes(wanted.spec),
    };
  }
  const input = { ...wanted, observed };
  const { cluster, namesakeId } = observed.facts;
  if (namesakeId !== undefined) throw nameTaken(input, namesakeId);

  const found = outstanding(input, cluster, 'all');
  const upgrade = upgradeIn(input, found);
  const { steps, changes } =
    upgrade.length > 0 ? planUpgrade(input, upgrade, found) : planUpdate(input, found);
  return { steps: [...steps, ...planPower(input)], changes, notes: notesOn(input, found) };
}

/** The changes to the launch specification, if they are to be rolled out. */
function upgradeIn({ spec, previous = spec, state }: Input, found: Difference[]): Difference[] {
  if (!spec.update_policy?.should_roll) return [];
  const launch = found.filter(({ path }) => isIn('launch', path));
  if (launch.some((difference) => needsRoll(spec, difference))) return launch;
  // An interrupted upgrade: Spot has the new specification, and the instances do not.
  return state.rollOwed ? [...launch, ...alreadySent(previous, spec, launch)] : [];
}

function alreadySent(previous: Spec, spec: Spec, unsent: Difference[]): Difference[] {
  const isUnsent = ({ path }: Difference): boolean => unsent.some((other) => other.path[0] === path[0]);
  return differences(previous, spec, 'launch').filter((difference) => !isUnsent(difference));
}

function needsRoll({ update_policy }: Spec, { path }: Difference): boolean {
  return isIn('launch', path) && !(path[0] === 'tags' && update_policy?.auto_apply_tags);
}

function planUpgrade({ spec }: Input, upgrade: Difference[], found: Difference[]): DriverPlan {
  const settings = found.filter(({ path }) => isIn('settings', path));
  return {
    steps: [
      step('preflight', task('prepare-upgrade', 'Wait for any running roll to end')),
      step('upgrade', update('launch', upgrade, true)),
      step('upgrade', roll('Roll the instances', spec)),
      ...(settings.length > 0 ? [step('configure', update('settings', settings, false))] : []),
    ],
    changes: [...changesOf(upgrade, 'upgrade'), ...changesOf(settings, 'in-place')],
  };
}

/** A roll for any other reason launches the same instances again, so it has nothing to be rolled back to. */
function planUpdate({ spec, state }: Input, found: Difference[]): DriverPlan {
  const { should_roll = false, conditioned_roll = false } = spec.update_policy ?? {};
  const causesRoll = should_roll && !conditioned_roll && found.length > 0;
  const rolls = causesRoll || (should_roll && state.rollOwed === true);
  return {
    steps: [
      ...(found.length > 0
        ? [step('configure', { ...update('all', found, causesRoll), disruptive: drains(found) })]
        : []),
      ...(rolls ? [step('configure', roll('Roll the instances', spec))] : []),
    ],
    changes: changesOf(found, causesRoll ? 'restart' : 'in-place'),
  };
}

/** A capacity of zero is a stop by another name. */
function drains(found: Difference[]): true | undefined {
  const isDrain = ({ path: [field], to }: Difference): boolean =>
    to === 0 && (field === 'max_size' || field === 'desired_capacity');
  return found.some(isDrain) || undefined;
}

function changesOf(found: Difference[], effect: Change['effect']): Change[] {
  return found.map(({ path, from, to }) => ({
    path: formatPath(path),
    from,
    to,
    effect: flagsAt(CLUSTER, path).fixed ? 'replace' : effect,
  }));
}

function notesOn({ spec, state, power }: Input, found: Difference[]): string[] {
  if (found.some(({ path }) => flagsAt(CLUSTER, path).fixed)) return [];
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
  const change: Task =
    power === 'stopped'
      ? { ...task('stop', 'Take the capacity to zero'), disruptive: true }
      : task('start', 'Bring the capacity back');
  return [step('configure', change)];
}

export function planDelete({ observed }: Input): Step[] {
  return [deletion(observed.facts.cluster.name)];
}

export function planLeftovers(wanted: Wanted<Ocean>): Step[] {
  return wanted.state.id === undefined ? [] : [deletion(oceanName(wanted))];
}

function deletion(name: string): Step {
  return { ...step('teardown', task('delete', `Delete Ocean cluster "${name}"`)), destructive: true };
}

/** It restores and rolls even if the upgrade's roll never started: scale-ups have used the new specification. */
export function planRollback(input: Input): RollbackPlan {
  const { spec, previous = spec, state, observed } = input;
  if (!state.rollOwed && outstanding(input, observed.facts.cluster, 'launch').length === 0)
    return { steps: [] };
  const tasks: Task[] = [
    task('stop-rolls', 'Stop any running roll'),
    {
      action: 'update',
      subject: 'launch',
      title: 'Restore the launch specification',
      // Spot may have moved on from the image that the old manifest names.
      goal: {
        part: 'launch',
        owesRoll: true,
        imageId: optimizesImages(spec) ? state.imageBefore : undefined,
      },
    },
    roll('Roll the instances back', previous.update_policy?.roll_config ? previous : spec),
  ];
  return { steps: tasks.map((item) => step('rollback', item)) };
}

export function upgradedSpec(previous: Spec, desired: Spec): Spec {
  return withPart(previous, 'launch', desired);
}

function task(action: Extract<Task, { goal: undefined }>['action'], title: string): Task {
  return { action, subject: 'cluster', title, goal: undefined };
}

function update(part: Part, found: Difference[], owesRoll: boolean): Task {
  return {
    action: 'update',
    subject: fieldsOf(found),
    title: `Change ${fieldsOf(found)}`,
    goal: { part, owesRoll },
  };
}

function roll(title: string, { update_policy }: Spec): Task {
  const goal = update_policy?.roll_config ?? DEFAULT_ROLL;
  return {
    action: 'roll',
    subject: 'instances',
    title: `${title}, ${goal.batch_size_percentage}% at a time`,
    goal,
    disruptive: true,
  };
}

function step(phase: StepPhase, item: Task): Step {
  return { ...item, phase };
}
