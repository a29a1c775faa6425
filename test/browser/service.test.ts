/** The built command, as a person meets it. */
import { userInfo } from 'node:os';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { findService, homeAt, type ServiceAddress } from '../../infra/local/home.ts';
import { listenOnLoopback } from '../../infra/local/server.ts';
import { scratchFolder } from '../cli/files.ts';
import { serve, slipway } from '../cli/process.ts';
import { startUi } from '../dashboard/ui.ts';
import { cluster } from '../fleet/scene.ts';
import { seriousFindings, textOf, useBrowser } from './scene.ts';

const newPage = useBrowser();
const scratch = scratchFolder();
const home = scratch.path('home');
let service: Awaited<ReturnType<typeof serve>>;
let address: ServiceAddress;
beforeAll(async () => {
  service = await serve(home, 50);
  address = findService(homeAt(home))!;
});
afterAll(() => service.stop());

async function apply(manifest) {
  const file = scratch.write('cluster.json', JSON.stringify(manifest));
  return (await slipway(home, ['apply', '-f', file, '--yes', '-o', 'json'])).json()[0];
}

it('takes an approval under `slipway serve`, from someone other than the author', async () => {
  await apply(cluster('features', { approval: true }));
  const { id, waiting } = await apply(cluster('features', { approval: true }, { version: '3.8.0' }));
  const page = await newPage();
  await page.goto(`${address.url}/operations/${id}`);
  await page.getByLabel('token').fill(address.token);
  expect(await seriousFindings(page, 'sign-in')).toEqual([]);
  await page.keyboard.press('Enter');

  await page.getByRole('button', { name: 'Approve…' }).click();
  const dialog = page.getByRole('dialog');
  await textOf(dialog).toContain('an author cannot approve their own operation');
  await textOf(dialog).toContain(waiting.digest.slice(0, 12));
  expect(await seriousFindings(page, 'approval')).toEqual([]);
  await dialog.getByLabel('Your name').fill(userInfo().username);
  await page.keyboard.press('Enter');
  await textOf(dialog.getByRole('alert')).toContain('someone else has to approve');

  await dialog.getByLabel('Your name').fill('reviewer@example.com');
  await page.keyboard.press('Enter');
  await textOf(page.locator('.heading')).toContain('Succeeded');
  expect((await slipway(home, ['history', 'features', '-o', 'json'])).json()[0]).toMatchObject({
    id,
    approvedBy: 'local:reviewer@example.com',
  });
  expect(JSON.stringify(await page.context().storageState())).not.toContain(address.token);
});

it('signs in once by the link of `slipway ui`, and gives a page on another port nothing', async () => {
  const { link, url } = await startUi(home);
  const page = await newPage();
  await page.goto(link);
  await textOf(page.getByRole('banner')).toContain('Sandbox.');
  expect(page.url()).toBe(`${url}/`);

  const stranger = await newPage();
  await stranger.goto(link);
  await textOf(stranger.getByRole('alert')).toContain('spent');

  const cookies: unknown[] = [];
  const neighbour = await listenOnLoopback(0, async ({ headers }) => {
    cookies.push(headers.cookie);
    return {
      statusCode: 200,
      headers: { 'content-type': 'text/html' },
      body: `<iframe src="${url}/"></iframe>`,
    };
  });
  onTestFinished(() => neighbour.close());
  const other = await page.context().newPage();
  await other.goto(neighbour.url);
  expect(new Set(cookies)).toEqual(new Set([undefined]));
  expect(await other.evaluate('localStorage.length')).toBe(0);
  expect(other.frames().map((frame) => frame.url())).not.toContain(`${url}/`);
  const read = `fetch('${url}/dashboard/sign-in-ways', { method: 'POST' }).then(() => 'read', () => 'blocked')`;
  expect(await other.evaluate(read)).toBe('blocked');

  await page.getByRole('button', { name: 'Sign out' }).click();
  await page.getByRole('heading', { name: 'Sign in to Slipway' }).waitFor();
});
