import { expect, test } from 'vitest';
import { chartsOf, spansOf } from '../../cli/dashboard/web/pages/check-axis.ts';
import { failingAtStop, isLeftFailing } from '../../cli/dashboard/web/pages/check-results.ts';
import { soakTimeLeft } from '../../cli/dashboard/web/pages/operation-progress.ts';
import { sectionsOf } from '../../cli/dashboard/web/pages/timeline-sections.ts';
import { anOperation } from '../cli/fixtures.ts';

const at = (seconds) => new Date(seconds * 1000).toISOString();
const result = (stage, verdict, from = 0, to = from, hop?: string) => ({
  stage,
  verdict,
  hop,
  value: '',
  runs: from === to ? 1 : 3,
  from: at(from),
  to: at(to),
});
const check = (results, more = {}) => ({ name: 'shop', type: 'http' as const, results, ...more });

test.each([
  ['a scaled soak counts real time', { earnedSeconds: 0, endsAt: at(130) }, 'About 30 s left'],
  ['one that earns nothing has no countdown', { earnedSeconds: 60 }, 'Paused'],
  [
    'an end that has passed is not the end',
    { earnedSeconds: 570, endsAt: at(99) },
    'Waiting for the next poll',
  ],
  ['after a rollback, checks can outlast it', { earnedSeconds: 600, endsAt: at(99) }, 'Complete'],
])('the time left of a soak: %s', (_why, soak, text) => {
  expect(soakTimeLeft({ seconds: 600, ...soak }, 100_000)).toBe(text);
});

test.each([
  ['batch', 'pass', false, [0, 0]],
  ['before', 'pass', false, [0, 0]],
  ['batch', 'fail', true, [0, 0]],
  ['batch', 'fail', false, [0.5]],
  ['soak', 'pass', false, [0.5]],
])('merged runs (%s, %s, waived: %s) are drawn with the lengths %j', (stage, verdict, isWaived, lengths) => {
  const spans = spansOf(check([result(stage, verdict, 25, 75)], { isWaived }), { from: at(0), to: at(100) });
  expect(spans.map(({ length }) => length)).toEqual(lengths);
});

test('the checks of a hop share an axis, and dropped runs are noted only where they may have been', () => {
  const charts = chartsOf([
    check([result('soak', 'pass', 10, 20, 'a'), result('soak', 'pass', 900, 910, 'b')], { omitted: 7 }),
    check([result('soak', 'pass', 5, 15, 'a')]),
  ]);
  expect(charts.map(({ hop, axis, checks }) => [hop, axis, checks[0].omitted])).toEqual([
    ['a', { from: at(5), to: at(20) }, 7],
    ['b', { from: at(900), to: at(910) }, undefined],
  ]);
});

test('neither a waived check nor one that recovered is shown as what stopped an upgrade', () => {
  const checks = [
    check([result('soak', 'fail')], { isWaived: true }),
    check([result('soak', 'fail'), result('soak', 'pass')]),
    check([result('soak', 'fail'), result('rollback', 'pass')], { name: 'cause' }),
  ];
  expect(failingAtStop(anOperation({ error: 'It failed.', checks }), undefined)).toMatchObject([
    { name: 'cause' },
  ]);
});

test.each([
  ['pass', false],
  ['unknown', true],
])('a rollback whose last check gave %s is marked: %s', (verdict, isMarked) => {
  const checks = [check([result('rollback', 'fail'), result('rollback', verdict)])];
  expect(isLeftFailing(anOperation({ status: 'rolled-back', finishedAt: at(1), checks }))).toBe(isMarked);
});

test('the edits after the last hop have a section of their own, where the operation ends', () => {
  const sections = sectionsOf(
    anOperation({
      hops: ['a', 'b'].map((version) => ({ version, status: 'committed' })),
      steps: [
        { title: 'To b', phase: 'upgrade', hop: 'b', status: 'done' },
        { title: 'Resize', phase: 'configure', status: 'running' },
      ],
    }),
  );
  expect(sections.map(({ hop, forward, isCurrent }) => [hop?.version, forward.length, isCurrent])).toEqual([
    ['a', 0, false],
    ['b', 1, false],
    [undefined, 1, true],
  ]);
});
