/** How long to bear with what is usually only a delay. */
import {
  failed,
  formatSeconds,
  pending,
  unseen,
  type ActionContext,
  type CheckContext,
  type Progress,
} from '../../../sdk/core.ts';
import { Refusal } from '../api/refusal.ts';
import type { Ocean } from '../types.ts';

export const MINUTES = 60;
export const LAG_SECONDS = 2 * MINUTES;
const PROFILE_SECONDS = 3 * MINUTES;

/** Spot has accepted something, and reads do not show it. */
export function awaitShowing({ secondsSinceStart }: CheckContext<Ocean>, what: string): Progress {
  return secondsSinceStart < LAG_SECONDS
    ? pending(`waiting for Spot to show ${what}`)
    : unseen(`Spot accepted the request, but after ${formatSeconds(LAG_SECONDS)} it does not show ${what}.`);
}

/** A new instance profile takes a moment to be known across AWS. Every other error is thrown on. */
export async function awaitProfile(context: ActionContext<Ocean>, error: unknown): Promise<Progress> {
  if (
    !Refusal.hasCode(error, 'InvalidParameterValue') ||
    !/Invalid IAM Instance Profile/i.test(error.message)
  ) {
    throw error;
  }
  const { stepId, clock, spec } = context;
  const { profileRefused } = context.state;
  const at = profileRefused?.stepId === stepId ? profileRefused.at : clock.now();
  await context.saveState({ profileRefused: { at, stepId } });
  if (clock.secondsSince(at) < PROFILE_SECONDS)
    return pending('waiting for AWS to know the instance profile');
  return failed(
    `AWS still does not know the instance profile "${spec.iam_instance_profile}" after ` +
      `${formatSeconds(PROFILE_SECONDS)}. Check spec.iam_instance_profile. ${error.message}`,
  );
}
