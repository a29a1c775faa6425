import { JsonPath, type IChainable } from 'aws-cdk-lib/aws-stepfunctions';
import { isNext, type States } from './fragments.ts';

/** A canary, then waves, with a soak between. Each cluster's change is an ordinary operation of its own. */
export function rollout(states: States): IChainable {
  const control = JsonPath.entirePayload;

  const wave = states.task('Change a wave', { task: 'advance-rollout', stage: 'wave', control });
  const soak = states.task('Soak, then check health', { task: 'advance-rollout', stage: 'soak', control });
  const outcome = states
    .task('Record outcome', { task: 'finish-rollout', control })
    .next(states.endings({ succeeded: 'Rolled out' }, {}));

  states.loop(wave).when(isNext('continue'), soak).otherwise(outcome);
  states.loop(soak).when(isNext('continue'), wave).otherwise(outcome);
  return states.entry('rollout', wave);
}
