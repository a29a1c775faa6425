/** What is over does not read as current, and is not lost. */
import { describe, expect, it } from 'vitest';
import { cluster, startFleet } from '../fleet/scene.ts';
import { findingsAtBothWidths, openDashboard, textOf, useBrowser, WIDTHS } from './scene.ts';

const newPage = useBrowser();

describe.each(WIDTHS)('at %i px', (width) => {
  it('a failure moves into the past once it is repaired, in its rollout too', async () => {
    const { slipway, vendor } = await startFleet(cluster('a'));
    vendor.faults.arm({ type: 'fail-upgrade' });
    const rollout = await slipway.call<any>('POST', 'rollouts', { selector: 'env=prod', version: '3.8.0' });
    await slipway.idle();
    const [failed] = await slipway.history('a');
    const page = await newPage({ width });
    const { url } = await openDashboard(page, slipway, `/operations/${failed.id}`);
    const notice = textOf(page.locator('main > .notice'));
    await notice.toMatch(/^The upgrade was rolled back/);

    const repair = await slipway.apply(cluster('a', {}, { version: '3.8.0' }), { retry: true });
    await page.clock.setFixedTime(slipway.clock.now());
    await notice.toMatch(
      /^In the past: the upgrade was rolled back\s+A later upgrade succeeded[^]*is now\s+Ready/,
    );
    expect(await page.getByText('migration').first().isVisible()).toBe(false);
    if (width > 390) expect(await findingsAtBothWidths(page, 'repaired')).toEqual([]);
    await page.getByText('What it said at the time').click();
    await notice.toContain('migration');

    await page.goto(`${url}/rollouts/${rollout.id}`);
    const sequel = page.getByRole('link', { name: 'A later upgrade' });
    expect(await sequel.getAttribute('href')).toBe(`/operations/${repair.id}`);
    if (width > 390) expect(await findingsAtBothWidths(page, 'rollout-repaired')).toEqual([]);
  });

  it('a halted rollout says when its failure has been retried by hand', async () => {
    const { slipway, vendor } = await startFleet(cluster('a'), cluster('b'));
    vendor.faults.arm({ type: 'fail-upgrade' });
    const { id } = await slipway.call<any>('POST', 'rollouts', { selector: 'env=prod', version: '3.8.0' });
    await slipway.idle();
    const page = await newPage({ width });
    await openDashboard(page, slipway, `/rollouts/${id}`);
    await textOf(page.getByRole('alert')).toContain('failed: a');
    await slipway.run('retry', 'a');
    await textOf(page.locator('main > .notice')).toContain('none of its clusters counts as failed now');
    expect(await page.getByRole('alert').count()).toBe(0);
  });

  it('a deleted cluster keeps its history, apart from that of a new one of its name', async () => {
    const { slipway } = await startFleet(cluster('a'));
    const page = await newPage({ width });
    await openDashboard(page, slipway, '/clusters/a');
    await page.getByRole('region', { name: 'Outputs' }).waitFor();
    await slipway.run('delete', 'a');
    await page.clock.setFixedTime(slipway.clock.now());
    await textOf(page.locator('main > .notice')).toMatch(/It was deleted on\s+Mon, Jan 7[^]*by tester/);
    const history = textOf(page.getByRole('region', { name: 'History' }));
    await history.toMatch(/Delete\s+Succeeded[^]*Create\s+Succeeded/);
    if (width > 390) expect(await findingsAtBothWidths(page, 'deleted')).toEqual([]);

    await slipway.apply(cluster('a'));
    await history.toMatch(
      /Create\s+Succeeded[^]*Delete\s+of an earlier cluster[^]*Create\s+of an earlier cluster/,
    );
  });

  it('a stall of 30 s is shown, and the page catches up when it ends', async () => {
    const { slipway } = await startFleet(cluster('a'));
    const page = await newPage({ width });
    await openDashboard(page, slipway);
    await page.getByRole('link', { name: 'a', exact: true }).waitFor();
    const items = [await slipway.get('a')];
    const stalled = await new Promise<any>(
      (resolve) => void page.route('**/call/listClusters?*', resolve, { times: 1 }),
    );
    await page.clock.runFor(30_000);
    await textOf(page.getByRole('alert')).toBe('The service is slow to respond');
    if (width > 390) expect(await findingsAtBothWidths(page, 'stall')).toEqual([]);

    await slipway.apply(cluster('b'));
    await stalled.fulfill({ json: { items } });
    await page.getByRole('alert').waitFor({ state: 'detached' });
    await page.getByRole('link', { name: 'b', exact: true }).waitFor();
  });
});
