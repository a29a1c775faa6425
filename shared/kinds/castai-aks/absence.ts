/** A single not-found may be wrong. The engine confirms the cluster's, and this confirms those of its parts. */
import { pending, type Progress } from '../../sdk/core.ts';
import type { Session } from './types.ts';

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
