import { beforeAll, describe, expect, it } from 'vitest';
import { FIXES } from './fixes.ts';
import { addTally, replayCommand, verdictOf } from './report.ts';
import { simulate, type Run } from './simulate.ts';
import { sourcesWithout } from './without.ts';
import { AWS_FAULTS } from './world/aws.ts';

/** One for each kind, and for each way to manage `eks`. If a change moves these runs off something in `EXPECTED`, choose others. */
const SEEDS = [68, 6, 465, 347, 10_102, 10_103];

const EXPECTED = {
  aws: [...AWS_FAULTS, 'long outage'],
  vendor: [
    'false-not-found',
    'foreign-page',
    'empty-reply',
    'unauthorized',
    'unavailable',
    'throttle',
    'drop-reply',
    'stale-reads',
    'fail-upgrade',
  ],
  outside: ['change', 'upgrade', 'break', 'delete'],
  accepted: [
    'upgrade',
    'cancel',
    'retry',
    'approve',
    'delete',
    'rotate a secret',
    'rollout',
    'cancel a rollout',
  ],
  'asked by': ['rollout'],
  outcome: [
    'create succeeded',
    'import succeeded',
    'update succeeded',
    'upgrade succeeded',
    'upgrade rolled-back',
    'delete succeeded',
  ],
  status: ['waiting', 'needs-attention', 'gone'],
  slipway: ['redeployed'],
  application: ['blip', 'breaks', 'corrupts', 'raises errors', 'no data', 'down with its cluster'],
  checks: [
    'none, and committed',
    'passed',
    'passed after a blip',
    'passed after no data',
    'waived, and failing',
    'stored, and not in the manifest',
    'refused an upgrade',
    'never gave a verdict',
    'rolled back, and healthy',
    'rolled back, and still failing',
  ],
  bake: ['passed its checks', 'rolled back, with no node moved'],
  'node groups': ['rolled back'],
  waiting: ['hurried', 'superseded', 'rejected', 'passed, and then succeeded'],
  hops: ['all committed', 'in a rollout', 'went back one', 'waited for the window between two'],
};

describe('a sample of the simulation', () => {
  const runs: Run[] = [];
  beforeAll(async () => {
    for (const seed of SEEDS) runs.push(await simulate(seed));
  });

  it.each(SEEDS)('breaks no rule with seed %i', (seed) => {
    expect(verdictOf(runs[SEEDS.indexOf(seed)]), replayCommand(seed)).toEqual([]);
  });

  it('meets each fault and outcome, so that it cannot pass by doing nothing', () => {
    const tally = runs.reduce(addTally, new Map<string, number>());
    const expected = Object.entries(EXPECTED).flatMap(([group, names]) =>
      names.map((name) => `${group}: ${name}`),
    );
    expect(expected.filter((what) => !tally.has(what))).toEqual([]);
  });

  // The last signs its calls with the AWS SDK, and assumes a role.
  it.each([SEEDS[0], SEEDS.at(-1)!])('replays seed %i call for call', async (seed) => {
    const { lines } = runs[SEEDS.indexOf(seed)];
    const { lines: again } = await simulate(seed);
    // Thousands of lines follow the first that differs, and say nothing more.
    const first = lines.findIndex((line, index) => line !== again[index]);
    expect(again[first]).toBe(lines[first]);
    expect(again).toHaveLength(lines.length);
  });
});

it.each(Object.keys(FIXES))('can still take the fix %s out of the source', (name) => {
  expect(sourcesWithout(name).size).toBeGreaterThan(0);
});
