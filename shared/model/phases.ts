import * as z from 'zod';

/** The phases that a driver puts its steps in. */
export const stepPhaseSchema = z.enum([
  'teardown',
  'provision',
  'preflight',
  'snapshot',
  'upgrade',
  'configure',
  'rollback',
]);
export type StepPhase = z.infer<typeof stepPhaseSchema>;

/** The drivers' phases, and those in which the engine does the work itself. */
export const phaseSchema = z.enum([
  ...stepPhaseSchema.options,
  'plan',
  'gate',
  'commit',
  'verify',
  'settle',
  'plan-rollback',
  'rollback-gate',
  'finish',
]);
export type Phase = z.infer<typeof phaseSchema>;

export const machineSchema = z.enum(['create', 'update', 'upgrade', 'delete']);
export type Machine = z.infer<typeof machineSchema>;

/** The state machines that run operations, and the one that runs rollouts. */
export const machineNameSchema = z.enum([...machineSchema.options, 'rollout']);
export type MachineName = z.infer<typeof machineNameSchema>;
