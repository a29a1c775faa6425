/** The contracts between Slipway and a kind, and the small helpers that nearly every file of a kind uses. */
export * from '../model/clock.ts';
export * from '../model/cron.ts';
export * from '../model/diff.ts';
export * from '../model/digest.ts';
export * from '../model/driver.ts';
export * from '../model/errors.ts';
export * from '../model/fields.ts';
export { flagValues, type KindFlag } from '../model/flags.ts';
export * from '../model/json.ts';
export * from '../model/kind.ts';
export * from '../model/kubernetes.ts';
export * from '../model/limits.ts';
export * from '../model/phases.ts';
export * from '../model/plan.ts';
export * from '../model/query.ts';
export * from '../model/secret-references.ts';
export * from '../model/services.ts';
export * from '../model/validation.ts';
