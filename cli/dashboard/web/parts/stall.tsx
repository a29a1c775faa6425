import type { VNode } from 'preact';
import { outstanding } from '../api.ts';
import { useStore } from '../store.ts';
import { duration } from '../words.ts';
import { Notice } from './states.tsx';
import { useNow } from './time.tsx';

const PATIENCE_MS = 5000;

/** A request that hangs gives no error for a long time, and the page would look current meanwhile. */
export function StallWarning(): VNode | null {
  const [oldest] = useStore(outstanding);
  useNow(oldest ? 1000 : undefined);
  const waited = oldest ? performance.now() - oldest.sentAt : 0;
  if (waited < PATIENCE_MS) return null;
  return (
    <div class="stall">
      <Notice tone="warn" icon="clock">
        {/* Only the title is announced, as the rest changes every second. */}
        <strong role="alert">The service is slow to respond</strong>A request has waited for{' '}
        {duration(waited)}. What is shown may be out of date.
      </Notice>
    </div>
  );
}
