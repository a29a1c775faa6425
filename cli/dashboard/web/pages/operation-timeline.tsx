import type { ComponentChildren, VNode } from 'preact';
import type { Operation, StepReport } from '../../../../shared/model/operation.ts';
import type { Phase } from '../../../../shared/model/phases.ts';
import { Card } from '../parts/layout.tsx';
import { Message } from '../parts/states.tsx';
import { APPEARANCES, Mark, type Status } from '../parts/status.tsx';
import { useNow } from '../parts/time.tsx';
import { duration, label } from '../words.ts';
import { shownStatus, timeLeft } from './operation-progress.ts';

/** The engine's own work, which has no steps. */
const ACTIVITIES: Partial<Record<Phase, string>> = {
  plan: 'Observe the cluster, and plan',
  gate: 'Check that the upgraded cluster is healthy',
  commit: 'Commit the upgrade',
  verify: 'Check that the cluster is healthy and matches its manifest',
  settle: 'Wait for calls under way to settle',
  'plan-rollback': 'Plan the way back',
  'rollback-gate': 'Check that the cluster is healthy again',
  finish: 'Record the outcome',
};

export function Timeline({ operation }: { operation: Operation }): VNode {
  const { status, steps, phase, progress, finishedAt } = operation;
  const now = useNow(status === 'running' ? 500 : undefined);
  const row = (step: StepReport): VNode => <StepRow step={step} now={now} />;
  const forward = steps.filter((step) => step.phase !== 'rollback');
  const back = steps.filter((step) => step.phase === 'rollback');
  const [forwardRows, backRows] = [forward.map(row), back.map(row)];
  const wentBack = back.length > 0 || ['rolling-back', 'rolled-back'].includes(shownStatus(operation));

  // Engine activity that is not a step is shown just before the first pending step.
  const [section, rows] = wentBack ? [back, backRows] : [forward, forwardRows];
  const activity = status === 'running' && phase && ACTIVITIES[phase];
  const firstAhead = section.findIndex((step) => step.status === 'pending');
  if (activity)
    rows.splice(
      firstAhead < 0 ? rows.length : firstAhead,
      0,
      <Entry status="running" title={activity} message={progress} />,
    );
  if (finishedAt) rows.push(<Entry status={status} title={label(status)} />);

  return (
    <Card title="Timeline" aside={timeLeft(operation, now)}>
      {forwardRows.length > 0 && <ol class="timeline">{forwardRows}</ol>}
      {wentBack && (
        <section class="rollback" aria-label="Rollback">
          <h3>Rollback</h3>
          <ol class="timeline">{backRows}</ol>
        </section>
      )}
      {forwardRows.length === 0 && !wentBack && (
        <p class="muted">It has no steps: only the stored manifest changes.</p>
      )}
    </Card>
  );
}

function StepRow({ step, now }: { step: StepReport; now: number }): VNode {
  const { title, phase, status, message, startedAt = '', finishedAt, expectedEndAt = '' } = step;
  const start = Date.parse(startedAt);
  const isRunning = status === 'running';
  const spent = (isRunning ? now : Date.parse(finishedAt ?? '')) - start;
  const expected = Date.parse(expectedEndAt) - start;
  const isOnTime = isRunning && spent < expected;
  const timing = Number.isNaN(spent)
    ? ''
    : duration(spent) + (isOnTime ? ` of about ${duration(expected)}` : '');
  return (
    <Entry
      status={status}
      title={title}
      phase={phase === 'rollback' ? undefined : phase}
      isDestructive={step.destructive}
      timing={timing}
      message={status === 'done' ? undefined : message}
    >
      {isOnTime && <progress aria-label={`Expected progress of: ${title}`} value={spent} max={expected} />}
    </Entry>
  );
}

interface EntryProps {
  readonly status: Status;
  readonly title: string;
  readonly phase?: string;
  readonly isDestructive?: boolean;
  readonly timing?: string;
  readonly message?: string;
  readonly children?: ComponentChildren;
}

function Entry({ status, title, phase, isDestructive, timing, message, children }: EntryProps): VNode {
  return (
    <li class={APPEARANCES[status].tone} aria-current={status === 'running' ? 'step' : undefined}>
      <Mark status={status} />
      <div>
        <span class="title">{title}</span> {phase && <span class="tag">{phase}</span>}{' '}
        {isDestructive && <span class="badge bad">Destructive</span>}
        {message && (
          <p>
            <Message text={message} />
          </p>
        )}
        {children}
      </div>
      <span class="muted timing">{timing}</span>
    </li>
  );
}
