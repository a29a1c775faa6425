import { expect, it } from 'vitest';
import { aftermathOf } from '../../cli/dashboard/web/pages/aftermath.ts';
import { aCluster, anOperation } from '../cli/fixtures.ts';

const steps = [{ title: 'A step', phase: 'configure', status: 'done' }];
const ended = (day, more) => {
  const at = `2030-01-0${day}T00:00:00.000Z`;
  return anOperation({
    id: `op-${day}`,
    type: 'update',
    status: 'succeeded',
    steps,
    createdAt: at,
    finishedAt: at,
    ...more,
  });
};
const blamed = { status: 'failed', attention: { operation: 'op-2' } };

it.each<any>([
  ['nothing came after it', false, {}, undefined, {}],
  [
    'a stop passed it while it waited',
    false,
    { resumedAt: '2030-01-04T00:00:00.000Z' },
    { type: 'stop' },
    {},
  ],
  ['its repeat succeeded', true, {}, {}, {}],
  ['its repeat failed too', false, {}, { status: 'failed' }, { status: 'failed' }],
  ['the cluster still blames it', false, {}, {}, blamed],
  ['it was repaired, and another change waits', true, {}, {}, { status: 'waiting' }],
  ['only labels changed, and another change waits', false, {}, { steps: [] }, { status: 'waiting' }],
  ['only a backup came after it', false, {}, { type: 'backup' }, {}],
  ['it was a backup, and none has been taken since', false, { type: 'backup' }, {}, {}],
  ['the cluster recovered by itself', true, { status: 'needs-attention' }, undefined, {}],
  ['the name is now another cluster’s', true, {}, { type: 'delete' }, { status: 'failed' }],
])('when %s, a failure is in the past: %s', (_when, isPast, failure, later, cluster) => {
  const operation = ended(2, { status: 'failed', ...failure });
  const history = [...(later ? [ended(3, later)] : []), operation, ended(1, {})];
  expect(aftermathOf(operation, aCluster({ status: 'ready', ...cluster }), history) !== undefined).toBe(
    isPast,
  );
});
