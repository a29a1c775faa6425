/** What the actions of this kind are built from. */
import * as z from 'zod';
import { done, pending, type Action, type Progress } from '../../sdk/core.ts';
import { ensureFor, missing } from '../../sdk/ensure.ts';
import type { CastaiAks, Session, StepContext } from './types.ts';

/** For a credential: whether to make a new one even if there is one. */
export const renewalGoal = z.object({ renew: z.boolean() });

export const ensure = ensureFor<CastaiAks>({
  vendor: 'CAST AI',
  // Azure's permissions and directory objects take minutes to reach every replica.
  deadlineSeconds: 15 * 60,
  afterLag: 'resend',
});

/** An action that is done as soon as its calls have returned. `act` may return `pending` to be called again. */
export function immediate<Goal = undefined>(
  options: Omit<Parameters<typeof ensure<Goal>>[0], 'poll' | 'send'>,
  act: (context: StepContext, goal: Goal) => Promise<Progress | void>,
): Action<CastaiAks, Goal> {
  return ensure({
    ...options,
    poll: async (_context, _goal, { hasStarted }) => (hasStarted ? done : missing('the change')),
    send: async (context, goal) => (await act(context, goal)) ?? done,
  });
}

/** A single not-found may be wrong. The engine confirms the cluster's, and this kind confirms those of its parts. */
export const CONFIRM_SECONDS = 90;
/** After a longer gap between polls, the count starts again. */
const LONGEST_GAP_SECONDS = 10 * 60;

/**
 * Records what a poll said of `subject`. Returns `pending` while it is missing and has not been so for long
 * enough to skip it or make another, and otherwise undefined.
 */
export async function unconfirmedAbsence(
  session: Session,
  subject: string,
  isFound: boolean,
): Promise<Progress | undefined> {
  const { clock } = session;
  const recent = session.state.absences.filter(
    ({ lastAt }) => clock.secondsSince(lastAt) < LONGEST_GAP_SECONDS,
  );
  const earlier = recent.find((absence) => absence.subject === subject);
  const others = recent.filter((absence) => absence !== earlier);
  if (isFound) {
    if (earlier) await session.saveState({ absences: others });
    return undefined;
  }
  const since = earlier?.since ?? clock.now();
  await session.saveState({ absences: [...others, { subject, since, lastAt: clock.now() }] });
  if (clock.secondsSince(since) >= CONFIRM_SECONDS) return undefined;
  return pending(`${subject} is not found. That has to last for ${CONFIRM_SECONDS} seconds to be believed.`);
}

export async function forgetSecrets({ vault }: Session, names: readonly string[]): Promise<void> {
  for (const name of names) if (vault.get(name)) await vault.put(name, undefined);
}
