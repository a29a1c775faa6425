import { expect, test } from 'vitest';
import { canRetry, needsAttention } from '../../cli/dashboard/web/pages/attention.ts';
import { canCancel } from '../../cli/effects.ts';
import { aCluster, anOperation } from '../cli/fixtures.ts';

const since = '2026-01-01T00:00:00.000Z';

test.each([
  ['unhealthy', 0, true],
  ['unknown', 30, true],
  ['unknown', 29, false],
  ['healthy', 30, false],
] as const)('a waiting cluster that is %s for %i minutes needs attention: %s', (status, minutes, needs) => {
  const now = Date.parse(since) + minutes * 60_000;
  expect(needsAttention({ status: 'waiting', health: { status, since } }, now)).toBe(needs);
});

test.each([
  [{ status: 'rolled-back' }, {}, true],
  [{ status: 'succeeded' }, {}, false],
  [{ status: 'failed' }, { lastOperation: 'op-2' }, false],
  [{ status: 'failed', errorCode: 'stale-plan' }, {}, false],
  [{ status: 'failed', errorCode: 'invalid' }, {}, false],
  [{ status: 'failed', errorCode: 'refused', error: 'It has deletion protection.' }, {}, false],
  [{ status: 'failed', errorCode: 'refused', error: 'Pass --retry.' }, {}, true],
  [{ status: 'failed', type: 'backup' }, { status: 'gone' }, false],
  [{ status: 'failed', type: 'delete' }, { status: 'gone' }, true],
] as const)('Retry is offered for %j on %j: %s', (operation, cluster, isOffered) => {
  expect(canRetry(anOperation(operation), aCluster({ lastOperation: 'op-1', ...cluster }))).toBe(isOffered);
});

test.each([
  ['stops', 'configure', true],
  ['too-late', 'verify', true],
  ['too-late', 'finish', false],
  ['refused', 'rollback', false],
] as const)('Cancel is offered when its outcome is %s, in %s: %s', (outcome, phase, isOffered) => {
  expect(canCancel(anOperation({ phase, onCancel: { outcome, description: '' } }))).toBe(isOffered);
});
