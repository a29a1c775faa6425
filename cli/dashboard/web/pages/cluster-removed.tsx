import type { VNode } from 'preact';
import { call } from '../api.ts';
import { useLive } from '../live.ts';
import { Caller, Heading } from '../parts/layout.tsx';
import { Loaded, NotFound, Notice } from '../parts/states.tsx';
import { Badge } from '../parts/status.tsx';
import { When } from '../parts/time.tsx';
import { isRemoval } from './aftermath.ts';
import { History } from './cluster-history.tsx';

/** A name that no cluster has now. Its history outlives it. `absence` is the API's word that it is not there. */
export function RemovedCluster({ name, absence }: { name: string; absence: string }): VNode {
  const live = useLive(() => call('listOperations', { name, limit: 20 }), { pace: () => undefined });
  return (
    <Loaded live={live}>
      {({ items }) => {
        if (items.length === 0) return <NotFound text={absence} />;
        // A second delete succeeds too, and does nothing.
        const removal =
          items.find((each) => isRemoval(each) && (each.type === 'forget' || each.steps.length > 0)) ??
          items.find(isRemoval);
        const status = removal?.type === 'forget' ? 'forgotten' : 'deleted';
        return (
          <>
            <Heading trail={[['Fleet', '/']]} title={name} status={removal && <Badge status={status} />} />
            <Notice tone="idle" icon="dash" title="Slipway manages no cluster of this name now">
              {removal && (
                <>
                  It was {status} on <When at={removal.finishedAt ?? removal.createdAt} />, as asked by{' '}
                  <Caller name={removal.requestedBy} />.
                  {status === 'forgotten' && ' Nothing was deleted at its vendor.'}
                </>
              )}
            </Notice>
            <History name={name} />
          </>
        );
      }}
    </Loaded>
  );
}
