import type { VNode } from 'preact';
import type { Operation } from '../../../../shared/model/operation.ts';
import { duration } from '../words.ts';
import { soakTimeLeft } from './operation-progress.ts';

/** The bar moves only by what the engine has counted. */
export function Soak({ soak, now }: { soak: NonNullable<Operation['soak']>; now: number }): VNode {
  const { seconds, earnedSeconds, endsAt } = soak;
  const earned = earnedSeconds === 0 ? '0 s' : duration(earnedSeconds * 1000);
  return (
    <div class={`soak ${endsAt ? 'busy' : 'warn'}`} role="group" aria-label="Soak">
      <span>
        Soak: {earned} of {duration(seconds * 1000)} earned
      </span>
      <strong>{soakTimeLeft(soak, now)}</strong>
      <progress aria-label="Soak time earned" value={earnedSeconds} max={seconds} />
    </div>
  );
}
