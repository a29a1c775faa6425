import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Rollout } from '../../../../shared/model/rollout.ts';
import { tally } from '../../../summaries.ts';
import { call } from '../api.ts';
import { PACE, useLive } from '../live.ts';
import { Dialog } from '../parts/dialog.tsx';
import { Caller, Card, Facts, Heading } from '../parts/layout.tsx';
import { Loaded, Message, Notice } from '../parts/states.tsx';
import { Badge, APPEARANCES, Mark } from '../parts/status.tsx';
import { Elapsed, When } from '../parts/time.tsx';
import { pathTo, useTitle } from '../router.ts';
import { count, label } from '../words.ts';
import { Tally } from './rollouts.tsx';
import { readAftermath, Since } from './since.tsx';

export function RolloutPage({ id }: { id: string }): VNode {
  const live = useLive(() => call('getRollout', { id }), {
    pace: ({ status }) => (status === 'running' ? PACE.busy : PACE.calm),
  });
  useTitle(live.value?.description ?? 'Rollout');
  return <Loaded live={live}>{(rollout) => <Details rollout={rollout} refresh={live.refresh} />}</Loaded>;
}

interface RolloutProps {
  readonly rollout: Rollout;
  readonly refresh: () => void;
}

function Details({ rollout, refresh }: RolloutProps): VNode {
  const { status, strategy, error, waves, unchanged, createdAt, finishedAt } = rollout;
  return (
    <>
      <Heading
        trail={[['Rollouts', '/rollouts']]}
        title={rollout.description}
        status={<Badge status={status} />}
      >
        <Actions rollout={rollout} refresh={refresh} />
      </Heading>
      <Facts
        variant="strip"
        of={[
          ['Progress', <Tally rollout={rollout} />],
          ['Started', <When at={createdAt} />],
          ['Took', finishedAt && <Elapsed from={createdAt} to={finishedAt} />],
          ['Asked for by', <Caller name={rollout.requestedBy} />],
          ['On behalf of', rollout.onBehalfOf],
          ['Message', rollout.message],
          ['Order', rollout.order],
          ['Soak', strategy.soak],
          ['Failures allowed', strategy.max_failures],
          ['Already had it', unchanged.length > 0 && count(unchanged.length, 'cluster')],
        ]}
      />
      {error && <Stoppage rollout={rollout} error={error} />}
      {waves.map((_, index) => (
        <Wave rollout={rollout} index={index} />
      ))}
    </>
  );
}

/** A retry by hand clears a cluster's failure, but not the rollout's account of why it halted. */
function Stoppage({ rollout: { status, failed }, error }: { rollout: Rollout; error: string }): VNode {
  if (status !== 'halted' || failed > 0) return <Notice {...APPEARANCES[status]} text={error} />;
  return (
    <Notice
      tone="warn"
      icon="pause"
      title="It is still halted, but none of its clusters counts as failed now"
    >
      When it halted, it said: <Message text={error} />
    </Notice>
  );
}

function Wave({
  rollout: { waves, wave, status, soakEndsAt },
  index,
}: {
  rollout: Rollout;
  index: number;
}): VNode {
  const targets = waves[index] ?? [];
  const isCurrent = status === 'running' && wave === index;
  const state = soakEndsAt ? (
    <span>
      Soak ends <When at={soakEndsAt} />
    </span>
  ) : (
    <Badge status="running" />
  );
  return (
    <Card
      title={[index === 0 ? 'Canary' : `Wave ${index}`, targets[0]?.stage].filter(Boolean).join(' in ')}
      aside={
        <>
          {tally(targets.map((target) => label(target.status).toLowerCase()))}
          {isCurrent && state}
        </>
      }
    >
      <ul class="targets">
        {targets.map(({ cluster, status: outcome, operation, rollback, message }) => (
          <li key={cluster} class={message ? 'wide' : undefined}>
            <Mark status={outcome} />
            <a href={operation ? pathTo.operation(operation) : pathTo.cluster(cluster)}>{cluster}</a>
            {message && <Message text={message} />}
            {message && operation && <TargetSince id={rollback ?? operation} />}
            {rollback && (
              <a class="sequel" href={pathTo.operation(rollback)}>
                Open the rollback of {cluster}
              </a>
            )}
          </li>
        ))}
      </ul>
    </Card>
  );
}

/** The rollout keeps a failure as it was, even if the cluster has been put right by other means. */
function TargetSince({ id }: { id: string }): VNode | null {
  const { value } = useLive(async () => readAftermath(await call('getOperation', { id })), {
    pace: (aftermath) => (aftermath ? undefined : 60_000),
    on: id,
  });
  return value ? <Since aftermath={value} /> : null;
}

function Actions({ rollout: { id, status, failed }, refresh }: RolloutProps): VNode {
  const [asking, setAsking] = useState<'cancel' | 'resume'>();
  const resume = (form: FormData): Promise<unknown> =>
    call('resumeRollout', { id, skip_failed: form.has('skip') });
  function onClose(): void {
    setAsking(undefined);
    refresh();
  }
  return (
    <>
      {(status === 'running' || status === 'halted') && (
        <button onClick={() => setAsking('cancel')}>Cancel…</button>
      )}
      {status !== 'running' && (status !== 'succeeded' || failed > 0) && (
        <button onClick={() => setAsking('resume')}>Resume…</button>
      )}
      {asking === 'cancel' && (
        <Dialog
          title="Cancel this rollout?"
          verb="Cancel the rollout"
          isDangerous
          onConfirm={() => call('cancelRollout', { id })}
          onClose={onClose}
        >
          <p>
            It starts no more operations, and withdraws those that are waiting or still being planned. Those
            that have begun run to their end, and each can be cancelled by itself.
          </p>
        </Dialog>
      )}
      {asking === 'resume' && (
        <Dialog title="Resume this rollout?" verb="Resume" onConfirm={resume} onClose={onClose}>
          <p>
            It goes on where it stopped
            {failed > 0 && `, and tries the ${count(failed, 'failed cluster')} again`}.
          </p>
          {failed > 0 && status !== 'succeeded' && (
            <label class="row">
              <input type="checkbox" name="skip" />
              Leave the failures out instead
            </label>
          )}
        </Dialog>
      )}
    </>
  );
}
