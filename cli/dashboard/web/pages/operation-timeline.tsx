import type { VNode } from 'preact';
import type { Operation, StepReport } from '../../../../shared/model/operation.ts';
import type { Phase } from '../../../../shared/model/phases.ts';
import { Card } from '../parts/layout.tsx';
import { Badge } from '../parts/status.tsx';
import { useNow } from '../parts/time.tsx';
import { count, label } from '../words.ts';
import { failingAtStop, isLeftFailing } from './check-results.ts';
import { shownStatus, timeLeft } from './operation-progress.ts';
import { Soak } from './operation-soak.tsx';
import { Entry, StepEntry } from './timeline-entry.tsx';
import { sectionsOf, type Section } from './timeline-sections.ts';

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

interface SectionProps {
  readonly operation: Operation;
  readonly section: Section;
  readonly now: number;
}

export function Timeline({ operation }: { operation: Operation }): VNode {
  const now = useNow(operation.status === 'running' ? 500 : undefined);
  const Part = operation.hops ? HopSection : Entries;
  return (
    <Card title="Timeline" aside={timeLeft(operation, now)}>
      {sectionsOf(operation).map((section) => (
        <Part key={section.hop?.version} operation={operation} section={section} now={now} />
      ))}
    </Card>
  );
}

function HopSection({ operation, section, now }: SectionProps): VNode {
  const { hops = [] } = operation;
  const { hop } = section;
  const title = hop ? `Hop ${hops.indexOf(hop) + 1} of ${hops.length}: ${hop.version}` : 'After the last hop';
  return (
    <section class="part" aria-label={title}>
      <header>
        <h3>{title}</h3>
        {hop && <Badge status={hop.status === 'running' ? shownStatus(operation) : hop.status} />}
      </header>
      <Entries operation={operation} section={section} now={now} />
    </section>
  );
}

function Entries({ operation, section, now }: SectionProps): VNode {
  const { hop, forward, back, isCurrent } = section;
  const checks = isCurrent ? failedChecks(operation, hop?.version) : [];
  const activity = isCurrent ? activityOf(operation, now) : [];
  const outcome = isCurrent ? outcomeOf(operation) : [];
  const forwardRows = back
    ? interleaved(forward, checks, now)
    : [...interleaved(forward, [...checks, ...activity], now), ...outcome];
  const backTitle = hop ? `Rollback of the hop to ${hop.version}` : 'Rollback';
  const Title = hop ? 'h4' : 'h3';
  return (
    <>
      {forwardRows.length > 0 && <ol class="timeline">{forwardRows}</ol>}
      {back && (
        <section class="part" aria-label={backTitle}>
          <header>
            <Title>{backTitle}</Title>
          </header>
          <ol class="timeline">{[...interleaved(back, activity, now), ...outcome]}</ol>
        </section>
      )}
      {forwardRows.length === 0 && !back && <p class="muted">{whyNoSteps(section)}</p>}
    </>
  );
}

/** What is not a step goes after the last step that has begun. */
function interleaved(steps: readonly StepReport[], others: readonly VNode[], now: number): VNode[] {
  const reached = steps.findLastIndex(({ status }) => status !== 'pending' && status !== 'skipped') + 1;
  return steps.map((step) => <StepEntry step={step} now={now} />).toSpliced(reached, 0, ...others);
}

function activityOf({ status, phase, progress, soak, steps }: Operation, now: number): VNode[] {
  if (status !== 'running' || !phase) return [];
  const isBetweenSteps = progress !== undefined && !steps.some((step) => step.status === 'running');
  const title = ACTIVITIES[phase] ?? (isBetweenSteps ? 'Wait before the next step' : undefined);
  if (!title) return [];
  // While the soak earns time, the engine's message only repeats its figures.
  const isEarning = soak?.endsAt !== undefined && soak.earnedSeconds < soak.seconds;
  return [
    <Entry status="running" title={title} message={isEarning ? undefined : progress}>
      {soak && <Soak soak={soak} now={now} />}
    </Entry>,
  ];
}

/** No step fails when a check stops an upgrade, so without these the timeline would show no cause. */
function failedChecks(operation: Operation, hop: string | undefined): VNode[] {
  return failingAtStop(operation, hop).map(({ name, result: { verdict, value, runs } }) => (
    <Entry
      status={verdict}
      title={`Check “${name}” ${verdict === 'fail' ? 'failed' : 'was unknown'}`}
      timing={count(runs, 'run')}
      message={value}
    />
  ));
}

function outcomeOf(operation: Operation): VNode[] {
  const { status, finishedAt } = operation;
  if (!finishedAt) return [];
  return isLeftFailing(operation)
    ? [<Entry status="needs-attention" title={`${label(status)}, but checks do not pass`} />]
    : [<Entry status={status} title={label(status)} />];
}

function whyNoSteps({ hop }: Section): string {
  if (!hop) return 'It has no steps: only the stored manifest changes.';
  if (hop.status === 'pending') return 'Its steps are planned once the hop before it is committed.';
  return hop.status === 'skipped' ? 'It was not begun.' : 'It has no steps.';
}
