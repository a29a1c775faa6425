/** How long steps wait for what is usually only a delay at Spot or AWS. */
import { failed, formatSeconds, pending, type ActionContext, type Progress } from '../../../sdk/core.ts';
import { ensureFor } from '../../../sdk/ensure.ts';
import { hasCode } from '../../../sdk/rejections.ts';
import type { Ocean } from '../types.ts';

export const MINUTES = 60;
/** How long reads may show the state from before an accepted call. */
export const LAG_SECONDS = 2 * MINUTES;
const PROFILE_SECONDS = 3 * MINUTES;

export const ensure = ensureFor<Ocean>({
  vendor: 'Spot',
  lagSeconds: LAG_SECONDS,
  deadlineSeconds: 20 * MINUTES,
});

/** Saves that a call was refused, and returns the seconds since it first was in this step. */
export async function secondsRefused(
  context: ActionContext<Ocean>,
  key: 'profileRefused' | 'deleteRefused',
): Promise<number> {
  const { stepId, clock, state } = context;
  const at = state[key]?.stepId === stepId ? state[key].at : clock.now();
  await context.saveState({ [key]: { at, stepId } });
  return clock.secondsSince(at);
}

/** A new instance profile takes a moment to be known across AWS. Every other error is rethrown. */
export async function awaitProfile(context: ActionContext<Ocean>, error: unknown): Promise<Progress> {
  if (!hasCode(error, 'InvalidParameterValue') || !/Invalid IAM Instance Profile/i.test(error.reason))
    throw error;
  if ((await secondsRefused(context, 'profileRefused')) < PROFILE_SECONDS)
    return pending('waiting for AWS to know the instance profile');
  return failed(
    `AWS still does not know the instance profile "${context.spec.iam_instance_profile}" after ` +
      `${formatSeconds(PROFILE_SECONDS)}. Check spec.iam_instance_profile. ${error.message}`,
  );
}
