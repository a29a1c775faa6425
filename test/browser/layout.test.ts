import { expect, it } from 'vitest';
import { cluster, HOUR, MINUTE, startFleet } from '../fleet/scene.ts';
import {
  cutOff,
  findingsAtBothWidths,
  isOnScreen,
  openDashboard,
  textOf,
  useBrowser,
  WIDTHS,
} from './scene.ts';

const newPage = useBrowser();
const LONG_NAME = 'recommendations-feature-store-production-eu-north-1-blue-green';
const UNBROKEN_NAME = 'x'.repeat(63);

it('shows every column, and each name beside its status, however long the names are', async () => {
  const sleep = { stop: '0 19 * * *', start: '0 7 * * *', time_zone: 'UTC' };
  const maintenance_window = { start: '0 2 * * 0', duration: '4h', time_zone: 'UTC' };
  const ranking = (version) => cluster('ranking', { approval: true, maintenance_window }, { version });
  const labels = { env: 'dev', team: 'data platform' };
  const { slipway, vendor, atVendor, tickAfter } = await startFleet(
    cluster('batch', { sleep, expiry: { ttl: '37h' } }, {}, labels),
    cluster('features'),
    cluster('fraud'),
    ranking('3.7.0'),
  );
  vendor.actOutside(atVendor('fraud').id, 'break');
  vendor.actOutside(atVendor('features').id, 'upgrade');
  await tickAfter(6 * HOUR);
  await tickAfter(3 * MINUTE);
  await slipway.apply(ranking('3.8.0'));
  const page = await newPage();
  const { url } = await openDashboard(page, slipway);
  await page.getByText('if approved').waitFor();
  expect(await findingsAtBothWidths(page, 'overview')).toEqual([]);

  await slipway.apply(cluster(LONG_NAME, {}, { name: 'long' }));
  await slipway.apply(cluster(UNBROKEN_NAME, {}, { name: 'unbroken' }, { env: 'y'.repeat(120) }));
  await page.clock.setFixedTime(slipway.clock.now());
  await page.getByRole('link', { name: UNBROKEN_NAME }).waitFor();
  expect(await findingsAtBothWidths(page, 'long-names')).toEqual([]);
  for (const width of [...WIDTHS, 1024, 768]) {
    await page.setViewportSize({ width, height: 800 });
    expect(await cutOff(page)).toEqual([]);
    for (const name of ['batch', LONG_NAME, UNBROKEN_NAME]) {
      const row = page.getByRole('row', { name });
      await row.evaluate((element: any) => element.scrollIntoView({ block: 'center' }));
      const together = [row.getByRole('link', { name }), row.getByText('Ready')].map(isOnScreen);
      expect(await Promise.all(together), `${name} at ${width} px`).toEqual([true, true]);
    }
  }

  await page.setViewportSize({ width: 1280, height: 800 });
  for (const name of ['batch', UNBROKEN_NAME]) {
    await page.goto(`${url}/clusters/${name}`);
    await textOf(page.getByRole('region', { name: 'History' })).toContain('Succeeded');
    expect(await findingsAtBothWidths(page, `cluster-${name.slice(0, 5)}`)).toEqual([]);
  }
});

it('wraps a rollout’s heading between its words, on a phone', async () => {
  const { slipway } = await startFleet(cluster('a'), cluster('b'));
  const set = { 'spec.workers[0].instance_type': 'm5.2xlarge' };
  const { id, description } = await slipway.call<any>('POST', 'rollouts', { selector: 'env=prod', set });
  await slipway.idle();
  const page = await newPage();
  const { url } = await openDashboard(page, slipway, '/rollouts');
  await page.getByText('Succeeded').waitFor();
  expect(await findingsAtBothWidths(page, 'rollouts-long')).toEqual([]);
  await page.goto(`${url}/rollouts/${id}`);
  await textOf(page.getByRole('heading', { level: 1 })).toBe(description);
  expect(await findingsAtBothWidths(page, 'rollout-long')).toEqual([]);

  await page.setViewportSize({ width: 390, height: 800 });
  const linesOfWords: [string, number][] = await page.evaluate(String.raw`
    [...document.querySelectorAll('h1, h2')].flatMap((heading) => [...heading.childNodes]).flatMap((node) =>
      [...node.textContent.matchAll(/[a-z\d]+/gi)].map(({ 0: word, index }) => {
        const range = new Range();
        range.setStart(node, index);
        range.setEnd(node, index + word.length);
        return [word, range.getClientRects().length];
      }))`);
  expect(linesOfWords).toContainEqual(['instance', 1]);
  expect(linesOfWords.filter(([, lines]) => lines > 1)).toEqual([]);
});
