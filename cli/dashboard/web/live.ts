import { useEffect, useState } from 'preact/hooks';
import { asError, type RequestError } from './api.ts';

export const PACE = { busy: 1000, calm: 5000, slow: 15_000 } as const;

/** With a large fleet or a slow API, a tab rests for longer, so that it spends a fifth of its time on requests. */
const REST_PER_WORK = 4;
const LONGEST_REST_MS = 20_000;

export interface Live<Value> {
  /** The last response. It stays when a later request fails. */
  readonly value?: Value;
  readonly error?: RequestError;
  readonly refresh: () => void;
}

export interface LiveOptions<Value> {
  /** Milliseconds until the next request; undefined to stop polling. */
  readonly pace?: (value: Value) => number | undefined;
  /** When this changes, it polls again at once. */
  readonly on?: unknown;
}

/** Keeps polling, one request at a time, and not while the tab is hidden. */
export function useLive<Value>(
  load: (signal: AbortSignal) => Promise<Value>,
  { pace = () => PACE.calm, on }: LiveOptions<Value> = {},
): Live<Value> {
  const [state, setState] = useState<Omit<Live<Value>, 'refresh'>>({});
  const [round, setRound] = useState(0);

  useEffect(() => {
    const stopper = new AbortController();
    const { signal } = stopper;
    let timer: number | undefined;
    let lastTook = 0;

    async function poll(): Promise<void> {
      const began = performance.now();
      const result = await load(signal).then(
        (value) => ({ value, error: undefined }),
        (thrown: unknown) => ({ error: asError(thrown) }),
      );
      if (signal.aborted) return;
      setState((earlier) => ({ ...earlier, ...result }));
      const pause = result.error ? PACE.calm : pace(result.value);
      if (pause === undefined) return;
      const took = performance.now() - began;
      // One slow poll is a stall, after which there is catching up to do. It takes two to slow the pace.
      const rest = Math.min(Math.min(took, lastTook) * REST_PER_WORK, LONGEST_REST_MS);
      lastTook = took;
      timer = window.setTimeout(pollWhenVisible, Math.max(pause, rest));
    }
    function pollWhenVisible(): void {
      if (document.hidden)
        document.addEventListener('visibilitychange', pollWhenVisible, { once: true, signal });
      else void poll();
    }

    void poll();
    return () => {
      stopper.abort();
      clearTimeout(timer);
    };
  }, [round, on]);

  return { ...state, refresh: () => setRound((earlier) => earlier + 1) };
}
