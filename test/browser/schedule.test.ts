import { describe, expect, it } from 'vitest';
import { cluster, startFleet } from '../fleet/scene.ts';
import { findingsAtBothWidths, openDashboard, textOf, useBrowser, WIDTHS } from './scene.ts';

const newPage = useBrowser();
const maintenance_window = { start: '0 2 * * 0', duration: '4h', time_zone: 'UTC' };

describe.each(WIDTHS)('the schedule, at %i px', (width) => {
  it('shows the stop, the start and the delete, with date and time in the browser’s zone', async () => {
    const sleep = { stop: '0 19 * * *', start: '0 7 * * *', time_zone: 'UTC' };
    const { slipway } = await startFleet(cluster('batch', { sleep, expiry: { ttl: '37h' } }));
    const expiresAt = (await slipway.get('batch')).scheduled.find(({ action }) => action === 'expire')!.at;
    const page = await newPage({ width, timezoneId: 'America/New_York' });
    await openDashboard(page, slipway);
    await textOf(page.getByRole('row', { name: 'batch' })).toMatch(
      /Stop Mon, Jan 7, 14:00 EST\s+Start Tue, Jan 8, 02:00 EST\s+Delete Tue, Jan 8, 20:\d\d EST/,
    );

    await page.clock.setFixedTime(Date.parse(expiresAt) - 37 * 3600_000);
    await page.getByRole('link', { name: 'batch' }).click();
    const schedule = textOf(page.getByRole('region', { name: 'Scheduled' }));
    await schedule.toMatch(/Stop\s+Mon, Jan 7, 14:00 EST[^]*Start\s+Tue, Jan 8, 02:00 EST/);
    await schedule.toMatch(/Delete\s+Tue, Jan 8, 20:\d\d EST\s+\(in 1 d 13 h\)/);
    await textOf(page.getByRole('region', { name: 'History' })).toContain('Mon, Jan 7, 07:00 EST');
  });

  it('says when a waiting change will begin, before and after its approval', async () => {
    const at = (version) => cluster('features', { approval: true, maintenance_window }, { version });
    const { slipway } = await startFleet(at('3.7.0'));
    const { id } = await slipway.apply(at('3.8.0'));
    const page = await newPage({ width });
    const { url } = await openDashboard(page, slipway);
    const row = textOf(page.getByRole('row', { name: 'features' }));
    await row.toContain('Upgrade Sun, Jan 13, 02:00 UTC, if approved');

    await page.getByRole('link', { name: 'features' }).click();
    const schedule = textOf(page.getByRole('region', { name: 'Scheduled' }));
    await schedule.toMatch(/Upgrade\s+Once approved, [^]*next opens\s+Sun, Jan 13, 02:00 UTC/);
    await page.goto(`${url}/operations/${id}`);
    await page.getByRole('button', { name: 'Approve…' }).click();
    await textOf(page.getByRole('dialog')).toMatch(/next opens\s+Sun, Jan 13, 02:00 UTC/);
    await page.getByRole('button', { name: 'Approve', exact: true }).click();
    await textOf(page.locator('main > .notice')).toMatch(/the window opens:\s+Sun, Jan 13, 02:00 UTC/);

    await page.goto(`${url}/clusters/features`);
    await schedule.toMatch(
      /Upgrade\s+It begins when the window opens:\s+Sun, Jan 13, 02:00 UTC\s+\(in 5 d 13 h\)/,
    );
    await page.goto(url);
    await row.toMatch(/Upgrade Sun, Jan 13, 02:00 UTC$/);
  });
});

it('names no window for a change that skips it, and the end of one that is open', async () => {
  const at = (name, version) => cluster(name, { approval: true, maintenance_window }, { version });
  const { slipway } = await startFleet(at('urgent', '3.7.0'), at('usual', '3.7.0'));
  await slipway.apply(at('urgent', '3.8.0'), { now: true });
  await slipway.apply(at('usual', '3.8.0'));
  const page = await newPage();
  const { url } = await openDashboard(page, slipway, '/clusters/urgent');
  const schedule = textOf(page.getByRole('region', { name: 'Scheduled' }));
  await schedule.toContain('It begins as soon as it is approved.');

  await page.goto(`${url}/clusters/usual`);
  await textOf(page.locator('main > .notice')).toMatch(/The upgrade is waiting for approval[^]*next opens/);
  expect(await findingsAtBothWidths(page, 'waiting')).toEqual([]);
  await page.clock.setFixedTime('2030-01-13T03:00Z');
  await page.reload();
  await schedule.toMatch(/is open until\s+Sun, Jan 13, 06:00 UTC/);
});

describe.each(WIDTHS)('a change that waits, at %i px', (width) => {
  it('hides neither sleep nor the expiry that waits for it, and can be rejected', async () => {
    const sleep = { stop: '0 19 * * *', start: '0 7 * * *', time_zone: 'UTC' };
    const at = (version) => cluster('batch', { approval: true, sleep, expiry: { ttl: '37h' } }, { version });
    const { slipway } = await startFleet(at('3.7.0'));
    const { id } = await slipway.apply(at('3.8.0'), { message: '<b>For the new SDK</b>' });
    await slipway.tickAt('2030-01-07T19:00Z');
    const page = await newPage({ width });
    const { url } = await openDashboard(page, slipway);
    await textOf(page.getByRole('row', { name: 'batch' })).toMatch(
      /Waiting\s+Stopped[^]*Delete .*, but not while the change waits/,
    );
    expect(await findingsAtBothWidths(page, `asleep-${width}`)).toEqual([]);

    await page.goto(`${url}/operations/${id}`);
    await textOf(page.locator('main')).toContain('<b>For the new SDK</b>');
    await page.getByRole('button', { name: 'Reject…' }).click();
    await page.getByLabel('Reason').fill('Not this week');
    expect(await findingsAtBothWidths(page, `reject-${width}`)).toEqual([]);
    await page.getByRole('button', { name: 'Reject', exact: true }).click();
    await textOf(page.locator('main > .notice')).toMatch(
      /was rejected[^]*Rejected by local:author: Not this week/,
    );
  });
});
