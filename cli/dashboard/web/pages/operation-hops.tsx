import type { VNode } from 'preact';
import type { Operation } from '../../../../shared/model/operation.ts';
import { Badge } from '../parts/status.tsx';

/** The whole way in one line, for someone who has to decide on it. */
export function Hops({ hops }: Pick<Operation, 'hops'>): VNode | null {
  if (!hops) return null;
  const reached = hops.findLast(({ status }) => status === 'committed');
  return (
    <div class="hops">
      <p>
        It takes {hops.length} hops, each checked and committed by itself.
        {reached && ` The hop to ${reached.version} is committed, and stays.`}
      </p>
      <ol aria-label="Hops">
        {hops.map(({ version, status }) => (
          <li>
            <span class="mono">{version}</span> <Badge status={status} />
          </li>
        ))}
      </ol>
    </div>
  );
}
