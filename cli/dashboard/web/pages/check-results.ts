/** What the results of an operation's checks say about how it ended. */
import type { CheckResult } from '../../../../shared/model/checks.ts';
import type { Operation } from '../../../../shared/model/operation.ts';

/** The enforced checks that were not passing when the operation stopped going forward, in this hop. */
export function failingAtStop(
  { error, checks = [] }: Operation,
  hop: string | undefined,
): { name: string; result: CheckResult }[] {
  if (error === undefined) return [];
  return checks.flatMap(({ name, isWaived, results }) => {
    const result = results.findLast(({ stage }) => stage !== 'rollback');
    return result && result.hop === hop && result.verdict !== 'pass' && !isWaived ? [{ name, result }] : [];
  });
}

/** A rollback restored the version, and not the application. One that a person asked for still `succeeded`. */
export function isLeftFailing({ type, status, error, finishedAt, checks = [] }: Operation): boolean {
  if (!finishedAt || status === 'needs-attention') return false;
  if (type === 'rollback' && status === 'succeeded') return error !== undefined;
  return checks.some(({ results }) => {
    const last = results.at(-1);
    return last?.stage === 'rollback' && last.verdict !== 'pass';
  });
}
