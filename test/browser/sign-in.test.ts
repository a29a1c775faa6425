import { describe, expect, it, onTestFinished } from 'vitest';
import { localEndpoint } from '../../cli/api/endpoint.ts';
import { createDashboard } from '../../cli/dashboard/dashboard.ts';
import { jsonResponse } from '../../functions/api/response.ts';
import { listen } from '../../infra/local/server.ts';
import { findingsAtBothWidths, textOf, useBrowser, WIDTHS } from './scene.ts';

const newPage = useBrowser();

/** A service with no clusters. `restart` starts its dashboard again, as if with no terminal. */
async function startService() {
  const token = 'token-of-the-test';
  const links: string[] = [];
  const start = (showLink?) =>
    createDashboard({
      isLocal: true,
      findEndpoint: async () => localEndpoint({ url: server.url, token }),
      token: async () => token,
      showLink,
    });
  let dashboard = start((link) => links.push(link));
  const server = await listen({
    port: 0,
    token,
    files: undefined as never,
    frontEnd: (request) => dashboard.frontEnd(request),
    started: Promise.resolve(),
    handle: async () => jsonResponse(200, { user: 'author', sandboxConnections: [], items: [] }),
  });
  onTestFinished(() => server.close());
  return { url: server.url, token, links, restart: () => (dashboard = start()) };
}

describe.each(WIDTHS)('at %i px', (width) => {
  it('a tab that was opened at localhost goes on once the link is opened', async () => {
    const { url, links } = await startService();
    const page = await newPage({ width });
    await page.goto(`${url.replace('127.0.0.1', 'localhost')}/rollouts`, { waitUntil: 'commit' });
    await page.waitForURL(`${url}/rollouts`);
    await page.getByRole('button', { name: 'Print a new link' }).click();
    await textOf(page.getByRole('status')).toContain('Printed');
    await (await page.context().newPage()).goto(links[0]);
    await page.getByText('No rollouts yet').waitFor();
  });

  it('says “Printed” only if a link was', async () => {
    const { url, links, restart } = await startService();
    const page = await newPage({ width });
    await page.goto(url);
    const print = page.getByRole('button', { name: 'Print a new link' });
    await print.click();
    await textOf(page.getByRole('status')).toContain('Printed');
    restart();
    await print.click();
    await textOf(page.getByRole('alert')).toContain('Nothing was printed');
    await print.waitFor({ state: 'detached' });
    expect([links.length, await page.getByText(/^Printed/).count()]).toEqual([1, 0]);
    if (width > 390) expect(await findingsAtBothWidths(page, 'not-printed')).toEqual([]);
  });

  it('a mistyped address is a page', async () => {
    const { url, token } = await startService();
    const page = await newPage({ width });
    await page.goto(`${url}/cluster/a`);
    await page.getByLabel('token').fill(token);
    await page.keyboard.press('Enter');
    await page.getByText('There is no such page').waitFor();
    for (const path of ['/rolouts', '/dashboard', '/index.html', '/v1']) {
      expect((await page.goto(url + path))!.status()).toBe(404);
      await page.getByText('There is no such page').waitFor();
    }
    expect((await page.goto(`${url}/v1/clusters`))!.status()).toBe(401);
  });
});
