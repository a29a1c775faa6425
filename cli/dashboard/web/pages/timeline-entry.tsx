/** One line of the timeline. */
import type { ComponentChildren, VNode } from 'preact';
import type { StepReport } from '../../../../shared/model/operation.ts';
import { Message } from '../parts/states.tsx';
import { APPEARANCES, Mark, type Status } from '../parts/status.tsx';
import { duration } from '../words.ts';

export function StepEntry({ step, now }: { step: StepReport; now: number }): VNode {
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

export function Entry({ status, title, phase, isDestructive, timing, message, children }: EntryProps): VNode {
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
