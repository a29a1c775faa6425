import { expect, it } from 'vitest';
import { openingFor } from '../../cli/dashboard/opening.ts';
import { relative } from '../../cli/dashboard/web/words.ts';
import { cluster, HOUR, MINUTE, startFleet } from '../fleet/scene.ts';

it('a cluster has both its next stop and its next start, but not a stop that a start overrides', async () => {
  const sleep = (stop) => ({ sleep: { stop, start: '0 7 * * *', time_zone: 'UTC' } });
  const { slipway } = await startFleet(cluster('a', sleep('0 19 * * *')), cluster('b', sleep('0 7 * * 2')));
  const edgesOf = async (name) =>
    (await slipway.get(name)).scheduled
      .filter(({ action }) => action !== 'drift')
      .map(({ action, at }) => `${action} ${at.slice(8, 16)}`);
  expect(await edgesOf('a')).toEqual(['stop 07T19:00', 'start 08T07:00']);
  expect(await edgesOf('b')).toEqual(['start 08T07:00']);
  await slipway.tickAt('2030-01-07T19:00Z');
  expect(await edgesOf('a')).toEqual(['start 08T07:00', 'stop 08T19:00']);
});

it.each([
  [37 * HOUR, 'in 1 d 13 h'],
  [90 * MINUTE, 'in 1 h 30 min'],
  [HOUR - 1, 'in 59 min'],
  [-59_900, '59 s ago'],
  [-47 * HOUR, '1 d 23 h ago'],
  [300, 'just now'],
])('%i ms ahead is "%s"', (ahead, words) => expect(relative(ahead)).toBe(words));

it('works out a window in its own time zone, and refuses what is none', () => {
  const window = {
    start: '0 2 * * 0',
    duration: '4h',
    time_zone: 'Europe/Stockholm',
    at: `${Date.UTC(2030, 0, 7)}`,
  };
  expect(openingFor(new URLSearchParams(window))).toEqual({
    opensAt: '2030-01-13T01:00:00.000Z',
    closesAt: '2030-01-13T05:00:00.000Z',
  });
  expect(() => openingFor(new URLSearchParams({ ...window, start: 'Sunday' }))).toThrow('cron expression');
});
