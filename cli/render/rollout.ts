import { shorten } from '../../shared/model/errors.ts';
import type { Rollout, RolloutSummary, RolloutTarget } from '../../shared/model/rollout.ts';
import { OUTCOMES } from './operation.ts';
import { renderChange } from './plan.ts';
import { markOf, paintStatus } from './status.ts';
import { ago, count, indent, joined, oneLine, paint, table } from './text.ts';

export function renderPreview(preview: Rollout): string {
  const { description, waves, unchanged, total, strategy } = preview;
  if (total === 0)
    return `There is nothing to roll out: ${count(unchanged.length, 'cluster')} matched, and none would change.`;

  const { soak, max_failures: budget } = strategy;
  const remarks = [
    unchanged.length > 0 && `Already up to date: ${shorten(unchanged.join(', '), 500)}.`,
    waves.length > 1 && `Each wave must stay healthy for ${soak} before the next begins.`,
    budget === 0
      ? 'Any failure halts it.'
      : `It halts when a canary fails, or more than ${count(budget, 'cluster')}.`,
  ];
  return [
    `${paint('bold', 'Rollout')} of ${oneLine(description)}`,
    ...waves.map((wave, index) => `${titleOfWave(preview, index)}\n${indent(renderWaveChanges(wave))}`),
    joined('\n', remarks),
  ].join('\n\n');
}

/** Clusters that get the same changes share a paragraph. */
function renderWaveChanges(wave: readonly RolloutTarget[]): string {
  const namesByChanges = new Map<string, string[]>();
  for (const { cluster, changes = [], hops, message } of wave) {
    const text = joined('\n', [
      ...changes.map(renderChange),
      hops && `in hops: to ${hops.join(', then ')}`,
      message,
    ]);
    namesByChanges.set(text, [...(namesByChanges.get(text) ?? []), cluster]);
  }
  return [...namesByChanges]
    .map(([text, names]) => `${names.join(', ')}\n${indent(text || 'the whole manifest is applied')}`)
    .join('\n');
}

export function titleOfWave({ waves }: Rollout, index: number): string {
  const title = `Wave ${index + 1} of ${waves.length}${index === 0 ? ', the canary' : ''}`;
  const wave = waves[index] ?? [];
  const stage = wave[0]?.stage;
  const size = `${count(wave.length, 'cluster')}${stage === undefined ? '' : ` in ${oneLine(stage)}`}`;
  return `${paint('bold', title)} ${paint('dim', `(${size})`)}`;
}

export function renderTarget({ cluster, status, message }: RolloutTarget): string {
  return `${markOf(status)} ${cluster}: ${paintStatus(status)}${message ? `: ${oneLine(message)}` : ''}`;
}

/** How a rollout stands, with each cluster that was started and has not succeeded. */
export function renderRollout(rollout: Rollout): string {
  const { id, status, waves, error } = rollout;
  const shown = isHeldUp(rollout) ? 'waiting' : status;
  const heading = `${markOf(shown)} Rollout ${paint('bold', id)} ${paintStatus(shown, OUTCOMES[shown])}: ${tallyOf(rollout)}`;
  const notable = waves
    .flat()
    .filter((target) => target.heldBy ?? (target.status !== 'pending' && target.status !== 'succeeded'));
  const advice = status === 'running' ? `Follow it with \`slipway rollout watch ${id}\`.` : error;
  return joined('\n', [heading, ...notable.map(renderTarget).map(indent), advice && indent(advice)]);
}

/** All that is left of its wave waits for approvals or windows. */
function isHeldUp({ status, waiting, waves, wave }: Rollout): boolean {
  const has = (wanted: RolloutTarget['status']): boolean =>
    (waves[wave] ?? []).some((target) => (target.heldBy ? 'waiting' : target.status) === wanted);
  return (
    status === 'running' && waiting !== undefined && has('waiting') && !has('running') && !has('pending')
  );
}

export function renderRollouts(rollouts: readonly RolloutSummary[]): string {
  if (rollouts.length === 0)
    return 'There are no rollouts yet. `slipway rollout --help` says how to start one.';
  return table(
    ['ROLLOUT', 'STATUS', 'CLUSTERS', 'STARTED', 'BY', 'CHANGE'],
    rollouts.map((rollout) => [
      rollout.id,
      paintStatus(rollout.status),
      tallyOf(rollout),
      ago(rollout.createdAt),
      oneLine(rollout.requestedBy),
      shorten(oneLine(rollout.description), 60),
    ]),
  );
}

function tallyOf({ succeeded, failed, total, waiting }: RolloutSummary): string {
  const { approval = 0, window = 0 } = waiting ?? {};
  return joined(', ', [
    `${succeeded} of ${total} succeeded`,
    failed > 0 && `${failed} failed`,
    approval > 0 && `${approval} waiting for approval`,
    window > 0 && `${window} waiting for a window`,
  ]);
}
