/** The one table of phases. The state machines, the dispatcher and the diagrams in the docs are made from it. */
import type { Lifecycle } from '../../model/lifecycle.ts';
import type { Machine, Phase } from '../../model/phases.ts';

/** All but `finish`, which is the last Task of every machine. */
export type WorkingPhase = Exclude<Phase, 'finish'>;

/** `settle` is where both other tracks go when they stop early. */
export type Track = 'forward' | 'settle' | 'rollback';

export interface PhaseDefinition {
  readonly track: Track;
  /** What its Task runs. A `steps` phase is skipped when the plan has no step in it. */
  readonly work: 'plan' | 'steps' | 'gate' | 'commit' | 'settle' | 'plan-rollback';
  /** When a cancel stops it. */
  readonly cancel: 'at once' | 'between steps' | 'unless healthy' | 'never';
  /** The entry of `lifecycle.deadlines` that replaces its steps' own. */
  readonly deadline?: keyof NonNullable<Lifecycle['deadlines']>;
  /** The machines that have it, and its state's name in each. */
  readonly states: Partial<Record<Machine, string>>;
}

const everyMachine = (name: string): Record<Machine, string> => ({
  create: name,
  update: name,
  upgrade: name,
  delete: name,
});

/** In the order in which they run. */
// prettier-ignore
export const PHASES: Readonly<Record<WorkingPhase, PhaseDefinition>> = {
  plan:            { track: 'forward',  work: 'plan',          cancel: 'at once',                              states: everyMachine('Plan') },
  teardown:        { track: 'forward',  work: 'steps',         cancel: 'between steps',  deadline: 'delete',   states: { create: 'Remove the cluster being replaced', delete: 'Tear down' } },
  provision:       { track: 'forward',  work: 'steps',         cancel: 'between steps',  deadline: 'create',   states: { create: 'Provision' } },
  preflight:       { track: 'forward',  work: 'steps',         cancel: 'between steps',  deadline: 'upgrade',  states: { upgrade: 'Preflight' } },
  snapshot:        { track: 'forward',  work: 'steps',         cancel: 'between steps',  deadline: 'upgrade',  states: { upgrade: 'Snapshot' } },
  upgrade:         { track: 'forward',  work: 'steps',         cancel: 'between steps',  deadline: 'upgrade',  states: { upgrade: 'Upgrade' } },
  gate:            { track: 'forward',  work: 'gate',          cancel: 'at once',                              states: { upgrade: 'Health gate' } },
  commit:          { track: 'forward',  work: 'commit',        cancel: 'never',                                states: { upgrade: 'Commit' } },
  configure:       { track: 'forward',  work: 'steps',         cancel: 'between steps',  deadline: 'update',   states: { create: 'Configure', update: 'Change', upgrade: 'Other edits' } },
  verify:          { track: 'forward',  work: 'gate',          cancel: 'unless healthy',                       states: { ...everyMachine('Verify'), delete: 'Verify that it is gone' } },
  settle:          { track: 'settle',   work: 'settle',        cancel: 'never',                                states: everyMachine('Settle') },
  'plan-rollback': { track: 'rollback', work: 'plan-rollback', cancel: 'never',                                states: { upgrade: 'Plan the rollback' } },
  rollback:        { track: 'rollback', work: 'steps',         cancel: 'never',          deadline: 'rollback', states: { upgrade: 'Roll back' } },
  'rollback-gate': { track: 'rollback', work: 'gate',          cancel: 'never',                                states: { upgrade: 'Health gate after rollback' } },
};

const ORDER = Object.keys(PHASES) as WorkingPhase[];

export function phasesOf(machine: Machine, track: Track): WorkingPhase[] {
  return ORDER.filter((phase) => PHASES[phase].track === track && machine in PHASES[phase].states);
}

export function trackOf(phase: Phase): Track | undefined {
  return phase === 'finish' ? undefined : PHASES[phase].track;
}

/** Whether `other` comes after `phase`, on the same track. */
export function isBefore(phase: WorkingPhase, other: Phase): boolean {
  return (
    other !== 'finish' && trackOf(other) === trackOf(phase) && ORDER.indexOf(phase) < ORDER.indexOf(other)
  );
}

/** The phase after this one, past those that have no steps. `nextStep` is the phase of the plan's next step. */
export function phaseAfter(phase: WorkingPhase, machine: Machine, nextStep: Phase | undefined): WorkingPhase {
  const next = phasesOf(machine, PHASES[phase].track).find(
    (other) => isBefore(phase, other) && (PHASES[other].work !== 'steps' || other === nextStep),
  );
  if (next === undefined) throw new Error(`Nothing follows the ${phase} phase.`);
  return next;
}
