/** The evidence of a failure, as `slipway logs` prints it. */
import type { VNode } from 'preact';
import type { Operation } from '../../../../shared/model/operation.ts';
import { call } from '../api.ts';
import { useLive } from '../live.ts';
import { Card } from '../parts/layout.tsx';
import { Failure } from '../parts/states.tsx';
import { Exact } from '../parts/time.tsx';

export function Logs({ operation: { id, status, phase } }: { operation: Operation }): VNode | null {
  // They are large, and are added only as a phase ends.
  const { value, error } = useLive(() => call('getOperationLogs', { id }), {
    pace: () => undefined,
    on: `${status} ${phase}`,
  });
  const entries = value?.items ?? [];
  if (entries.length === 0 && !error) return null;
  return (
    <Card title="Logs" aside="Secrets are masked">
      <Failure text={error && `The logs could not be loaded. ${error.message}`} />
      {entries.map(({ at, source, text }, index) => (
        <details class="log" open={index === 0}>
          <summary>
            {source}{' '}
            <small class="muted">
              read <Exact at={at} />
            </small>
          </summary>
          <pre class="mono" role="group" aria-label={source} tabIndex={0}>
            {text}
          </pre>
        </details>
      ))}
    </Card>
  );
}
