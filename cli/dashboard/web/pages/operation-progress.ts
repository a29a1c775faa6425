/** What the pages derive from an operation's report. */
import type { Operation } from '../../../../shared/model/operation.ts';
import { count, duration } from '../words.ts';

/** The API reports `running` during a rollback too. */
export function shownStatus({ status, phase }: Operation): Operation['status'] | 'rolling-back' {
  return status === 'running' && phase?.includes('rollback') ? 'rolling-back' : status;
}

/** The engine estimates only steps that have begun, from how long their action took before. */
export function timeLeft({ steps }: Operation, now: number): string | undefined {
  const running = steps.filter(({ status }) => status === 'running');
  if (running.length === 0) return undefined;
  const ahead = steps.filter(({ status }) => status === 'pending').length;
  const then = ahead > 0 ? ` · ${count(ahead, 'more step')} to come` : '';
  // Steps of a batch run side by side, so the slowest decides. One without an estimate makes this NaN.
  const left = Math.max(...running.map(({ expectedEndAt = '' }) => Date.parse(expectedEndAt))) - now;
  if (Number.isNaN(left)) return `No estimate for this step yet${then}`;
  if (left < 0) return `This step is taking longer than usual${then}`;
  return `About ${duration(Math.max(left, 1000))} left in this step${then}`;
}

/** It comes from `endsAt` alone: under `--time-scale`, a soak's seconds are shorter than the browser's. */
export function soakTimeLeft(
  { seconds, earnedSeconds, endsAt }: NonNullable<Operation['soak']>,
  now: number,
): string {
  if (earnedSeconds >= seconds) return 'Complete';
  if (endsAt === undefined) return 'Paused';
  const left = Date.parse(endsAt) - now;
  return left > 0 ? `About ${duration(Math.max(left, 1000))} left` : 'Waiting for the next poll';
}

export function overridesOf({ flags }: Pick<Operation, 'flags'>): string | undefined {
  const { waive = [], ...others } = flags ?? {};
  const overrides = [
    flags?.now && 'does not wait for the window',
    flags?.supersede && 'takes the place of any change that was waiting',
    flags?.restoreBackup && 'may restore a backup',
    waive.length > 0 && `waives ${waive.join(', ')}`,
    // The page knows no kind, so it spells out the name of a kind's flag.
    ...Object.entries(others).map(
      ([name, values]) =>
        Array.isArray(values) && `${name.replaceAll(/(?=[A-Z])/g, ' ').toLowerCase()}: ${values.join(', ')}`,
    ),
  ];
  return overrides.filter(Boolean).join('; ') || undefined;
}
