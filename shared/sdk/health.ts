import { done, type Progress } from '../model/driver.ts';

/** The first of the worst results. From worst to best, they are `failed`, `pending`, `busy` and `done`. */
export function worstOf(results: readonly Progress[]): Progress {
  return (
    results.find(({ status }) => status === 'failed') ??
    results.find((result) => result.status === 'pending' && !result.isBusy) ??
    results.find(({ status }) => status === 'pending') ??
    done
  );
}
