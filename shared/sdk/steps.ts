/** Building a plan's steps, so that the compiler checks each one against the driver's actions. */
import type * as z from 'zod';
import type { StepPhase } from '../model/phases.ts';
import type { Step } from '../model/plan.ts';

type ActionTable = Record<string, { goal: z.ZodType }>;
type GoalOf<Actions extends ActionTable, Name extends keyof Actions> = z.output<Actions[Name]['goal']>;

/** A step that has no phase yet. It names one of `Actions`, and has a goal of that action's type. */
export type StepOf<Actions extends ActionTable> = {
  [Name in keyof Actions & string]: Omit<Step, 'phase'> & {
    action: Name;
  } & (undefined extends GoalOf<Actions, Name>
      ? { goal?: GoalOf<Actions, Name> }
      : { goal: GoalOf<Actions, Name> });
}[keyof Actions & string];

export type StepBuilder<Actions extends ActionTable> = <Name extends keyof Actions & string>(
  action: Name,
  subject: string,
  title: string,
  ...goal: undefined extends GoalOf<Actions, Name>
    ? [goal?: GoalOf<Actions, Name>]
    : [goal: GoalOf<Actions, Name>]
) => StepOf<Actions>;

/** Returns a function that builds one driver's steps. Spread a step to add `disruptive`, `destructive` or `batch`. */
export function stepBuilder<Actions extends ActionTable>(): StepBuilder<Actions> {
  return (action, subject, title, ...[goal]) => ({ action, subject, title, goal }) as StepOf<Actions>;
}

/** Drops `false` and `undefined`, so that a list can hold `isNeeded && step(...)`. */
export function compact<Item extends object | string>(items: readonly (Item | false | undefined)[]): Item[] {
  return items.filter((item): item is Item => item !== false && item !== undefined);
}

/** Puts steps in a phase. Like `compact`, it drops `false` and `undefined`. */
export function inPhase(
  phase: StepPhase,
  steps: readonly (Omit<Step, 'phase'> | false | undefined)[],
): Step[] {
  return compact(steps).map((step) => ({ ...step, phase }));
}
