import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Cluster } from '../../../../shared/model/cluster.ts';
import type { Drift } from '../../../../shared/model/drift.ts';
import { call } from '../api.ts';
import { PACE } from '../live.ts';
import { useTask } from '../parts/dialog.tsx';
import { Card } from '../parts/layout.tsx';
import { Failure, Message } from '../parts/states.tsx';
import { Badge } from '../parts/status.tsx';
import { Age } from '../parts/time.tsx';
import { DriftFields } from '../parts/values.tsx';

const MEANINGS: Record<Drift['status'], string> = {
  'in-sync': 'It matches its manifest.',
  drifted: 'It differs from its manifest.',
  gone: 'It was deleted outside Slipway.',
  unknown: 'The last check failed.',
};

export function DriftCard({ cluster, onChecked }: { cluster: Cluster; onChecked: () => void }): VNode {
  const { name, drift, health, operation } = cluster;
  const { isBusy, failure, run } = useTask();
  const [askedAfter, setAskedAfter] = useState<string>();
  function check(): void {
    setAskedAfter(drift?.checkedAt);
    run(() => checkDrift(name).then(onChecked));
  }
  const button = (
    <button aria-disabled={isBusy} onClick={check}>
      {isBusy ? 'Checking…' : 'Check now'}
    </button>
  );
  return (
    <Card
      title="Drift"
      aside={
        <>
          <Age verb="Checked" at={drift?.checkedAt} />
          {!operation && button}
        </>
      }
    >
      {/* A later check supersedes the failure of this one. */}
      <Failure text={drift?.checkedAt === askedAfter ? failure : undefined} />
      <p class="row" role="status">
        {drift ? (
          <>
            <Badge status={drift.status} />
            {drift.status === 'in-sync' && health.status === 'unhealthy'
              ? 'It matches its manifest, but is unhealthy.'
              : MEANINGS[drift.status]}
          </>
        ) : (
          <span class="muted">Not checked since the last change.</span>
        )}
      </p>
      {drift?.message && (
        <p>
          <Message text={drift.message} />
        </p>
      )}
      {drift?.lastKnown && (
        <p>
          The last check that worked was <Age at={drift.lastKnown.checkedAt} />:{' '}
          <Badge status={drift.lastKnown.status} />
        </p>
      )}
      {drift && <DriftFields fields={drift.fields} />}
    </Card>
  );
}

async function checkDrift(name: string): Promise<void> {
  let preview = await call('drift', { name });
  while (preview.status === 'pending') {
    await new Promise((resolve) => setTimeout(resolve, PACE.busy));
    preview = await call('getPlan', { id: preview.id });
  }
  if (preview.status === 'failed') throw new Error(preview.error);
}
