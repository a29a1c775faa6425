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

/** Those, and the phases whose work is the engine's own. */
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

/** The machines of operations, and the one that starts operations on many clusters. */
export const machineNameSchema = z.enum([...machineSchema.options, 'rollout']);
export type MachineName = z.infer<typeof machineNameSchema>;
