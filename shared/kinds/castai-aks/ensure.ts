import type * as z from 'zod';
import { done, type Action, type Progress } from '../../sdk/core.ts';
import { ensureFor, missing } from '../../sdk/ensure.ts';
import type { CastaiAks, StepContext } from './types.ts';

export const ensure = ensureFor<CastaiAks>({
  vendor: 'CAST AI',
  // Azure's permissions and directory objects take minutes to reach every replica.
  deadlineSeconds: 15 * 60,
  afterLag: 'resend',
});

interface ImmediateOptions<Goal> {
  readonly goal?: z.ZodType<Goal>;
  readonly deadlineSeconds?: number;
  readonly retryOn?: (error: unknown) => boolean;
}

/** An action that is done as soon as its calls have returned. `act` may return `pending` to be called again. */
export function immediate<Goal = undefined>(
  options: ImmediateOptions<Goal>,
  act: (context: StepContext, goal: Goal) => Promise<Progress | void>,
): Action<CastaiAks, Goal> {
  return ensure({
    ...options,
    poll: async (_context, _goal, { hasStarted }) => (hasStarted ? done : missing('the change')),
    send: async (context, goal) => (await act(context, goal)) ?? done,
  });
}
