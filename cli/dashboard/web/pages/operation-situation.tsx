/** What a person needs to know first: what an operation waits for, or what went wrong. */
import type { VNode } from 'preact';
import type { Cluster } from '../../../../shared/model/cluster.ts';
import type { Operation } from '../../../../shared/model/operation.ts';
import { wasRefused } from '../../../effects.ts';
import { Message, Notice } from '../parts/states.tsx';
import { APPEARANCES, Badge } from '../parts/status.tsx';
import type { Aftermath } from './aftermath.ts';
import { Beginning } from './beginning.tsx';
import { isLeftFailing } from './check-results.ts';
import { Hops } from './operation-hops.tsx';
import { shownStatus } from './operation-progress.ts';
import { Since } from './since.tsx';

interface SituationProps {
  readonly operation: Operation;
  readonly cluster: Cluster | undefined;
  readonly aftermath: Aftermath | undefined;
}

export function Situation({ operation, cluster, aftermath }: SituationProps): VNode | null {
  const { waiting, error, cancelRequested, hops } = operation;
  const status = shownStatus(operation);
  // Without the cluster, its window is not known.
  const beginning = cluster && (
    <Beginning operation={operation} window={cluster.lifecycle.maintenance_window} />
  );
  if (waiting?.for === 'approval') {
    const hasCommitted = hops?.some((hop) => hop.status === 'committed');
    return (
      <Notice tone="warn" icon="clock" title="Waiting for approval">
        Nothing {hasCommitted && 'more '}changes until someone other than its author approves this plan.{' '}
        {beginning}
        <Hops hops={hops} />
      </Notice>
    );
  }
  if (waiting) {
    return (
      <Notice tone="warn" icon="clock" title="Waiting for the maintenance window">
        {beginning}
        <Hops hops={hops} />
      </Notice>
    );
  }
  if (status === 'running' && cancelRequested) {
    return (
      <Notice tone="warn" icon="pause" title="Cancelling">
        It stops as soon as that is safe.
      </Notice>
    );
  }
  if (aftermath) {
    return (
      <Notice
        tone="idle"
        icon="clock"
        title={`In the past: ${(headlineOf(operation) ?? 'Checks did not pass').replace(/^./, (first) => first.toLowerCase())}`}
      >
        <Since aftermath={aftermath} />
        {error && (
          <details>
            <summary>What it said at the time</summary>
            <Message text={error} />
          </details>
        )}
      </Notice>
    );
  }
  if (isLeftFailing(operation) && (status === 'rolled-back' || status === 'succeeded'))
    return <Notice tone="bad" title="The version was restored, but checks still do not pass" text={error} />;
  const headline = headlineOf(operation);
  if (!error && !headline) return null;
  const look =
    status === 'running' || status === 'succeeded' ? { tone: 'warn' as const } : APPEARANCES[status];
  return <Notice {...look} title={headline} text={error} />;
}

function headlineOf(operation: Operation): string | undefined {
  if (wasRefused(operation)) return 'The operation was refused';
  const hop = operation.hops?.find(({ status }) => status === 'running' || status === 'rolled-back');
  const subject = hop ? `The hop to ${hop.version}` : 'The upgrade';
  const headlines: Partial<Record<ReturnType<typeof shownStatus>, string>> = {
    'rolling-back': `${subject} is being rolled back`,
    'rolled-back': `${subject} was rolled back`,
    'needs-attention': 'The cluster was changed, and could not be put back',
    failed: 'The operation failed',
    cancelled: `The operation was ${operation.rejectedBy ? 'rejected' : 'cancelled'}`,
  };
  return headlines[shownStatus(operation)];
}

/** Goes beside a status that would otherwise read as if all were well. */
export function LeftFailing({ operation }: { operation: Operation }): VNode | null {
  return isLeftFailing(operation) ? <Badge status="checks-not-passing" /> : null;
}
