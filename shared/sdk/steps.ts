import type * as z from 'zod';
import type { Step } from '../model/plan.ts';

/** A step, less its phase, that the compiler holds to a driver's actions: one's name, with that one's goal. */
export type TaskOf<Actions extends Record<string, { goal: z.ZodType }>> = {
  [Name in keyof Actions & string]: Omit<Step, 'phase'> & {
    action: Name;
    goal: z.output<Actions[Name]['goal']>;
  };
}[keyof Actions & string];
