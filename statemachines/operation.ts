/** An operation's machine, built from the engine's table of phases. */
import { JsonPath, type IChainable } from 'aws-cdk-lib/aws-stepfunctions';
import type { LambdaInvoke } from 'aws-cdk-lib/aws-stepfunctions-tasks';
import { PHASES, phasesOf, type Track, type WorkingPhase } from '../shared/engine/workflow/phases.ts';
import type { Machine } from '../shared/model/phases.ts';
import { isNext, type States } from './fragments.ts';

/**
 * Open → the forward phases → Record outcome. Whatever halts goes through Settle, and from there may roll back.
 * `success` names the state that a successful operation ends in.
 */
export function operationMachine(states: States, machine: Machine, success: string): IChainable {
  const control = JsonPath.entirePayload;
  const canRollBack = phasesOf(machine, 'rollback').length > 0;
  const good = { succeeded: success, waiting: 'Waiting for approval or a window' };
  const outcome = states
    .task('Record outcome and unlock', { task: 'finish', control })
    .next(states.endings(good, canRollBack ? { 'rolled-back': 'Rolled back' } : {}));

  const taskOf = (phase: WorkingPhase): LambdaInvoke =>
    states.task(PHASES[phase].states[machine] ?? phase, { task: 'advance', phase, control });
  const settle = taskOf('settle');

  /** Builds a Task/Choice/Wait loop for each phase of a track, and returns the first. */
  const build = (track: Track): IChainable =>
    phasesOf(machine, track).reduceRight<IChainable>((next, phase) => {
      const task = taskOf(phase);
      states.loop(task).when(isNext('continue'), next).otherwise(settle);
      return task;
    }, outcome);

  const settled = states.loop(settle).otherwise(outcome);
  if (canRollBack) settled.when(isNext('continue'), build('rollback'));
  return states.entry(machine, build('forward'));
}
