/** Apart from the operation's schema, so that the dashboard can use it without loading zod. */
import type { Operation } from './operation.ts';

/** Where an operation stands in its cluster's history: a change comes after the work that passed it while it waited. */
export function turnOf({ resumedAt, createdAt }: Operation): string {
  return resumedAt ?? createdAt;
}
