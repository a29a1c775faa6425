import { stripVTControlCharacters as plain } from 'node:util';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { exitCodeOfOperation, worstOf } from '../../cli/exit.ts';
import { renderFrame } from '../../cli/progress/frame.ts';
import { plainView } from '../../cli/progress/events.ts';
import { renderLogLine } from '../../cli/render/log.ts';
import { renderOutcome } from '../../cli/render/operation.ts';
import { renderPlans } from '../../cli/render/plan.ts';
import { printableJson, scrub } from '../../cli/render/text.ts';
import type { StepReport } from '../../shared/model/operation.ts';
import { anOperation, aPlan } from './fixtures.ts';

const at = (seconds: number) => new Date(Date.UTC(2026, 0, 1, 0, 0, seconds)).toISOString();

afterEach(() => {
  vi.useRealTimers();
});

test('a plan shows its diff, its steps, its notes and why it is refused', () => {
  const plan = aPlan({
    type: 'replace',
    changes: [
      { path: 'labels.env', to: 'prod', effect: 'in-place' },
      { path: 'spec.public', from: false, effect: 'restart' },
      { path: 'spec.region', from: 'eu', to: 'us', effect: 'replace' },
    ],
    steps: [
      { action: 'delete', subject: 'cluster', phase: 'teardown', title: 'Delete it', destructive: true },
    ],
    notes: ['The bucket stays.'],
    refusal: 'Pass --replace.',
  });
  expect(plain(renderPlans([plan, aPlan({ name: 'idle', type: 'none' })]))).toBe(
    `features (hopsworks): replace
  + labels.env: "prod"
  - spec.public: false  (needs a restart)
  ~ spec.region: "eu" → "us"  (destroys and recreates the cluster)

  1. Delete it  (destructive)

  Note: The bucket stays.
  Refused: Pass --replace.

idle (hopsworks): no changes

2 clusters: 1 refused, 1 unchanged; 1 destructive.`,
  );
});

test('a refused operation shows the plan that was refused', () => {
  const refused = anOperation({
    status: 'failed',
    errorCode: 'refused',
    error: 'It has deletion protection.',
    changes: [{ path: 'spec.pools.web', from: 2, effect: 'delete' }],
    steps: [{ title: 'Delete the pool', phase: 'configure', status: 'skipped', destructive: true }],
  });
  expect(plain(renderOutcome(refused))).toMatch(
    /protection\.[^]*- spec.pools.web: 2  \(destroys this part\)\s+1\. Delete the pool  \(destructive\)$/,
  );
});

describe("other people's text", () => {
  const noisy = { 'k\x1b[2Jey': ['a\x1b]0;title\x07b\rc\x9b1md\u202Ee\nf'] };

  test('cannot drive the terminal', () => {
    expect(scrub(noisy)).toEqual({ key: ['abcde\nf'] });
  });

  test('is escaped, not lost, in JSON', () => {
    const json = printableJson(noisy);
    expect(json).toMatch(/^[\n -~]+$/);
    expect(JSON.parse(json)).toEqual(noisy);
  });
});

describe('progress', () => {
  const backUp: StepReport = {
    title: 'Back up',
    phase: 'snapshot',
    status: 'done',
    startedAt: at(0),
    finishedAt: at(5),
  };
  const upgrade: StepReport = {
    title: 'Upgrade',
    phase: 'upgrade',
    status: 'running',
    startedAt: at(5),
    expectedEndAt: at(95),
    message: 'installing',
  };
  const resize: StepReport = { title: 'Resize', phase: 'configure', status: 'pending' };
  const operation = anOperation({ steps: [backUp, upgrade, resize] });

  test('without a terminal is one line for each event', () => {
    const lines: string[] = [];
    const view = plainView((line) => lines.push(plain(line)));
    view.show([operation]);
    view.show([operation]);
    view.show([
      anOperation({ steps: [backUp, { ...upgrade, status: 'failed', message: 'disk\nfull' }, resize] }),
    ]);
    expect(lines).toEqual([
      'features: upgrade started (op-1)',
      'features: ✓ Back up (5s)',
      'features: › Upgrade: installing',
      'features: ✗ Upgrade: failed: disk full',
    ]);
  });

  test('on a terminal shows the time spent and the time expected', () => {
    vi.setSystemTime(at(25));
    expect(renderFrame([operation], '*', 20).map(plain)).toEqual([
      'features  upgrade  25s',
      '  ✓ Back up  5s',
      '  * Upgrade  20s of about 1m30s  installing',
      '  · Resize',
    ]);
  });

  test('never outgrows the terminal', () => {
    vi.setSystemTime(at(25));
    const fleet = [anOperation({ status: 'succeeded' }), operation, operation, operation];
    expect(renderFrame(fleet, '*', 2).map(plain)).toEqual([
      '* features  upgrade  25s  2/3 Upgrade',
      '1 of 4 operations finished',
    ]);
  });
});

test("the service's log records read as lines", () => {
  const record = { level: 'WARN', message: 'Throttled', cluster: 'features', service: 'slipway', attempt: 2 };
  expect(plain(renderLogLine(JSON.stringify(record)))).toMatch(
    /^[\d:]{8} warn  features: Throttled attempt=2$/,
  );
  expect(renderLogLine('not JSON\n')).toBe('not JSON');
});

test.each([
  [{ status: 'succeeded' }, 0],
  [{ status: 'rolled-back', errorCode: 'invalid' }, 1],
  [{ status: 'needs-attention' }, 1],
  [{ status: 'failed', errorCode: 'stale-plan' }, 1],
  [{ status: 'failed', errorCode: 'invalid' }, 2],
  [{ status: 'waiting' }, 3],
] as const)('%j exits with %i', (outcome, code) => {
  expect(exitCodeOfOperation(anOperation(outcome))).toBe(code);
});

test('a failure is not hidden by an operation that is waiting', () => {
  expect(worstOf([0, 3, 1])).toBe(1);
});
