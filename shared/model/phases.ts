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

/** Each machine's way forward. The definitions are held to these lists when they are synthesized. */
export const FORWARD_PHASES: Readonly<Record<Machine, readonly Phase[]>> = {
  create: ['plan', 'teardown', 'provision', 'configure', 'verify'],
  update: ['plan', 'configure', 'verify'],
  upgrade: ['plan', 'preflight', 'snapshot', 'upgrade', 'gate', 'commit', 'configure', 'verify'],
  delete: ['plan', 'teardown', 'verify'],
};

/** The upgrade machine's way back. */
export const ROLLBACK_PHASES: readonly Phase[] = ['plan-rollback', 'rollback', 'rollback-gate'];

export function isStepPhase(phase: Phase): phase is StepPhase {
  return stepPhaseSchema.safeParse(phase).success;
}
