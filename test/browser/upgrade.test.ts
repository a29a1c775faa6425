/** Hops, the soak, checks, readiness and logs. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { PATHS } from '../../infra/paths.ts';
import { startApplication } from '../../infra/testing/application.ts';
import { startShop, vector } from '../checks/scene.ts';
import { oceanEcs } from '../conformance/cases/ocean-ecs.ts';
import { cluster, startFleet } from '../fleet/scene.ts';
import { startHarness } from '../support/harness.ts';
import { findingsAtBothWidths, holdAt, openDashboard, textOf, useBrowser, WIDTHS } from './scene.ts';

const newPage = useBrowser();
const region = (page, name) => page.getByRole('region', { name, exact: true });
const example = (name) => parse(readFileSync(join(PATHS.examples, 'k0s', name), 'utf8'));

async function open(slipway, path) {
  const page = await newPage();
  return { page, ...(await openDashboard(page, slipway, path)) };
}

/** An Ocean cluster with an application beside it. Unlike Hopsworks, it can go back from a finished upgrade. */
async function startOcean() {
  const slipway = await startHarness({ simulate: ['ocean-ecs'] });
  const vendor = slipway.simulator('ocean-ecs');
  const app = { breaksOn: '' };
  const url = await startApplication(() => ({
    status: vendor.truthOf(vendor.clusters()[0].id).version === app.breaksOn ? 502 : 200,
    body: 'no upstream',
  }));
  await slipway.setConnection('sandbox-ocean-ecs', { ...vendor.connection, check_targets: [url] });
  const manifest = (spec = {}, via?: string[]) => ({
    kind: 'ocean-ecs',
    name: 'web',
    connection: 'sandbox-ocean-ecs',
    labels: { env: 'prod' },
    spec: { ...oceanEcs.specs.created, ...spec },
    lifecycle: { upgrade: { via, soak: '2m', checks: [{ name: 'serving', http: { url } }] } },
  });
  await slipway.apply(manifest());
  return { slipway, app, manifest };
}

async function startEdge() {
  const slipway = await startHarness({ simulate: ['k0s'] });
  await slipway.apply(example('3-upgrade.yaml'));
  return { slipway, faults: slipway.simulator('k0s').faults, broken: example('5-broken-application.yaml') };
}

describe('hops', () => {
  it('each have their status, steps and checks, and a rollback belongs to one', async () => {
    const { slipway, app, manifest } = await startOcean();
    app.breaksOn = 'ami-03';
    const soaking = holdAt(slipway, ({ phase }) => phase === 'gate');
    const { id } = await slipway.submit(manifest({ image_id: 'ami-04', max_size: 19 }, ['ami-02', 'ami-03']));
    await soaking.reached;
    const { page } = await open(slipway, `/operations/${id}`);
    const [first, second, third] = [1, 2, 3].map((n) => region(page, `Hop ${n} of 3: ami-0${n + 1}`));
    await textOf(first).toMatch(/Running[^]*the upgraded cluster is healthy/);
    await textOf(second).toMatch(/Pending\s+Its steps are planned once/);
    expect(await findingsAtBothWidths(page, 'first-hop')).toEqual([]);

    soaking.release();
    await textOf(page.locator('main > .notice')).toContain('The hop to ami-03 was rolled back');
    await textOf(first).toContain('Committed');
    await textOf(second).toMatch(/Rolled back[^]*Check “serving” failed\s+HTTP 502/);
    await textOf(region(second, 'Rollback of the hop to ami-03')).toContain('Rolled back');
    await textOf(third).toMatch(/Skipped\s+It was not begun/);
    expect(await first.getByRole('region').count()).toBe(0);
    await region(page, 'Checks of the hop to ami-02')
      .getByRole('img', { name: /, 0 fail/ })
      .waitFor();
    await region(page, 'Checks of the hop to ami-03')
      .getByRole('img', { name: /, 3 fail/ })
      .waitFor();
    await textOf(region(page, 'Logs')).toContain('no upstream');
    expect(await findingsAtBothWidths(page, 'hops')).toEqual([]);
  });

  it('are shown to whoever approves, and a wait after the first says that it is committed', async () => {
    const maintenance_window = { start: '0 2 * * 0', duration: '5m', time_zone: 'UTC' };
    const { slipway } = await startFleet();
    const url = await startApplication(() => ({ status: 200 }));
    await slipway.setConnection('sandbox-hopsworks', {
      ...slipway.simulator('hopsworks').connection,
      check_targets: [url],
    });
    const upgrade = { soak: '10m', checks: [{ name: 'serving', http: { url } }] };
    const at = (version) => cluster('features', { upgrade, approval: true, maintenance_window }, { version });
    await slipway.apply(at('3.7.0'));
    const asked = await slipway.apply(at('3.9.0'), { waive: 'serving' });
    const { page } = await open(slipway, `/operations/${asked.id}`);
    const notice = textOf(page.locator('main > .notice'));
    await notice.toMatch(/Nothing changes until[^]*3\.8\.0\s+Waiting\s+3\.9\.0\s+Pending/);
    await page.getByRole('button', { name: 'Approve…' }).click();
    const dialog = page.getByRole('dialog');
    await textOf(dialog).toMatch(/It waives serving\.[^]*2 hops[^]*also covers going on to 3\.9\.0/);
    expect(await findingsAtBothWidths(page, 'approve-hops')).toEqual([]);
    await dialog.getByRole('button', { name: 'Approve' }).click();
    await dialog.waitFor({ state: 'detached' });

    await slipway.idle();
    await slipway.tickAt((await slipway.finished(asked)).waiting!.until!);
    const between = await slipway.finished(asked);
    await page.clock.setFixedTime(slipway.clock.now());
    await page.reload();
    await notice.toMatch(/window[^]*3\.8\.0 is committed, and stays[^]*Committed\s+3\.9\.0\s+Waiting/);
    expect(await findingsAtBothWidths(page, 'between-hops')).toEqual([]);

    // As when the plan of a later hop has changed, and needs another approval.
    const json = { ...between, waiting: { for: 'approval', digest: between.waiting!.digest } };
    await page.route('**/call/getOperation?*', (route) => route.fulfill({ json }));
    await page.reload();
    await notice.toContain('Nothing more changes until');
    await page.getByRole('button', { name: 'Approve…' }).click();
    await textOf(dialog).toMatch(/3\.8\.0 is committed[^]*Upgrade to 3\.9\.0/);
    expect(await dialog.innerText()).not.toContain('Upgrade to 3.8.0');
  });
});

it('counts the soak down while it earns time, says when it is paused, and draws each check', async () => {
  const { slipway, world, app, url, http, at, create } = await startShop();
  await create();
  let polls = 0;
  app.respond = (request) => {
    if (request.url === '/legacy') return { status: 503 };
    if (request.url === '/') return { status: 200 };
    if (world.cluster.version === 2) polls += 1;
    return polls > 5 && polls < 9 ? vector() : vector([{}, '0.2']);
  };
  const checks = [
    http(),
    { name: 'errors', prometheus: { url, query: 'errors', max: 1 } },
    http({ name: 'legacy' }, { url: `${url}/legacy` }),
  ];
  const [earning, paused] = [holdAt(slipway, () => polls === 5), holdAt(slipway, () => polls === 8)];
  const { id } = await slipway.submit(at(2, checks, { soak: '10m' }), { waive: 'legacy' });
  await earning.reached;
  const { page } = await open(slipway, `/operations/${id}`);
  const soak = page.getByRole('group', { name: 'Soak' });
  await textOf(soak).toMatch(/2 min of 10 min earned\s+About 7 min 30 s left/);
  await page.clock.setFixedTime(slipway.clock.now() + 10_000);
  await textOf(soak).toContain('About 7 min 20 s left');
  expect(await soak.getByRole('progressbar').evaluate((bar: any) => bar.position)).toBe(0.2);
  expect(await findingsAtBothWidths(page, 'soak')).toEqual([]);

  earning.release();
  await paused.reached;
  await textOf(soak).toMatch(/2 min of 10 min earned\s+Paused$/);
  await textOf(region(page, 'Timeline')).toContain('Check "errors" was unknown');
  const row = (name) => page.getByRole('listitem', { name, exact: true });
  await textOf(row('errors')).toMatch(/Unknown\s+Latest: no data/);
  await textOf(row('legacy')).toMatch(/Waived\s+Fail\s+Latest: HTTP 503/);
  await textOf(page.locator('.facts-strip')).toContain('waives legacy');
  // One run before, two between batches and the soak's: the time between them is not drawn as passing.
  expect(await row('shop').locator('.run').count()).toBe(4);
  await textOf(region(page, 'Checks')).toContain('may be far apart');

  await row('shop').locator('summary').press('Enter');
  const { from, to } = (await slipway.call<any>('GET', `operations/${id}`)).checks[0].results.at(-1);
  await textOf(row('shop')).toContain(
    `in the soak · 2030-01-07 ${from.slice(11, 19)} to ${to.slice(11, 19)} UTC`,
  );
  expect(await findingsAtBothWidths(page, 'soak-paused')).toEqual([]);
});

it.each([
  ['before the first step', undefined, /^Timeline\s+Wait before the next step/],
  ['between batches', 'batch 1', /batch 1[^]*Wait before the next step[^]*batch 2/],
])('shows the wait for checks %s', async (_when, lastSent, order) => {
  const { slipway, world, app, http, at, create } = await startShop();
  await create();
  let failures = 0;
  app.respond = () => ({ status: world.sent.at(-1) === lastSent && ++failures ? 502 : 200 });
  const waiting = holdAt(slipway, () => failures === 1);
  const { id } = await slipway.submit(at(2, [http()]));
  await waiting.reached;
  const { page } = await open(slipway, `/operations/${id}`);
  await textOf(region(page, 'Timeline')).toMatch(order);
  await textOf(page.locator('[aria-current=step]')).toMatch(/Waiting for the checks to pass.*HTTP 502/);
});

describe('a rollback after which checks still fail', () => {
  const HEADLINE = 'The version was restored, but checks still do not pass';

  it('says so, shows its logs as text, and leaves the cluster with what to run', async () => {
    const { slipway, world, app, http, at, create } = await startShop();
    await create();
    const body = '<b>no</b> `upstream`\n  <img src=x>';
    app.respond = () => ({ status: world.sent.length > 0 ? 502 : 200, body });
    const { id, status } = await slipway.apply(at(2, [http()]));
    expect(status).toBe('rolled-back');
    const { page } = await open(slipway, '/clusters/one');
    await textOf(page.getByRole('alert')).toMatch(
      new RegExp(`needs attention[^]*still do not pass[^]*slipway logs ${id}\\s+slipway apply`),
    );
    await textOf(region(page, 'History')).toMatch(/Rolled back\s+Checks not passing/);
    expect(await findingsAtBothWidths(page, 'attention')).toEqual([]);

    await page.getByRole('link', { name: 'Open the operation' }).click();
    await textOf(page.getByRole('alert')).toContain(HEADLINE);
    await textOf(region(page, 'Logs').locator('pre').first()).toBe(body);
    expect(await page.locator('main img, main b').count()).toBe(0);
    expect(await findingsAtBothWidths(page, 'still-failing')).toEqual([]);
  });

  it('says so although it succeeded, when a person asked for it', async () => {
    const { slipway, http, at, create, serve } = await startShop();
    await create([http()]);
    await slipway.apply(at(2, [http()]));
    serve(() => 500);
    const { id } = await slipway.run('rollback', 'one');
    const { page } = await open(slipway, `/operations/${id}`);
    await textOf(page.getByRole('alert')).toContain(HEADLINE);
    await textOf(page.locator('.heading')).toMatch(/Succeeded\s+Checks not passing/);
    await textOf(region(page, 'Rollback')).toContain('Succeeded, but checks do not pass');
  });
});

describe('a k0s upgrade', () => {
  it('that a check stopped shows the check where it stopped it', async () => {
    const { slipway, faults, broken } = await startEdge();
    // With the check stored already, the version is all that the plan changes.
    await slipway.apply({ ...broken, spec: example('3-upgrade.yaml').spec });
    faults.arm({ type: 'break-application' });
    const { id } = await slipway.apply(broken);
    const { page } = await open(slipway, `/operations/${id}`);
    await textOf(region(page, 'Timeline')).toMatch(
      /192\.0\.2\.1\b[^]*Check “storefront” failed[^]*192\.0\.2\.11/,
    );
    await textOf(region(page, 'Checks')).toMatch(/0 of 3 pods available[^]*3 runs between batches/);
    await textOf(region(page, 'Readiness')).toContain('Nothing blocks the upgrade.');
    expect(await findingsAtBothWidths(page, 'stopped-by-check')).toEqual([]);
  });

  it('shows what blocks it, what was waived, and that a retry does not inherit the waiver', async () => {
    const { slipway, faults, broken } = await startEdge();
    faults.arm({ type: 'block-drain', times: 9 });
    const refused = await slipway.apply(broken);
    const [{ name, advice }] = refused.readiness!.findings;
    const { page, url } = await open(slipway, `/operations/${refused.id}`);
    const readiness = textOf(region(page, 'Readiness'));
    await readiness.toMatch(/is blocked\.\s+Blocks\s+PodDisruptionBudget shop\/storefront/);
    await readiness.toContain(advice.replaceAll('`', ''));
    await readiness.toContain(`--waive ${name}`);
    await page.getByRole('button', { name: 'Retry…' }).waitFor();
    expect(await findingsAtBothWidths(page, 'blocked')).toEqual([]);

    faults.arm({ type: 'break-application' });
    const { id } = await slipway.run('retry', 'edge', { waive: name });
    await page.goto(`${url}/operations/${id}`);
    await readiness.toMatch(/is waived\.\s+Waived/);
    await page.getByRole('button', { name: 'Retry…' }).click();
    await textOf(page.getByRole('dialog')).toMatch(/left to do\.\s+A retry inherits no waiver/);
    await textOf(page.getByRole('dialog')).toContain(`slipway retry edge --waive ${name}`);
    expect(await findingsAtBothWidths(page, 'retry-waived')).toEqual([]);

    const operation = await slipway.call<any>('GET', `operations/${id}`);
    const notChecked = [{ source: 'Helm releases', reason: 'Listing secrets is forbidden.' }];
    const json = { ...operation, readiness: { ...operation.readiness, findings: [], notChecked } };
    await page.route('**/call/getOperation?*', (route) => route.fulfill({ json }));
    await page.reload();
    await readiness.toMatch(/The scan is incomplete[^]*Not checked\s+Helm releases\s+Listing secrets/);
    await readiness.not.toContain('Nothing blocks');
  });
});

it('links from a rollout to the rollback that its soak asked for', async () => {
  const { slipway, app, manifest } = await startOcean();
  // A wave soaks only if another follows it.
  await slipway.apply({ ...manifest({ cluster_name: 'worker' }), name: 'worker' });
  slipway.intercept = (name, event: any, invoke) => {
    if (name === 'step' && event.stage === 'soak') app.breaksOn = 'ami-02';
    return invoke();
  };
  const { id } = await slipway.call<any>('POST', 'rollouts', { selector: 'env=prod', version: 'ami-02' });
  await slipway.idle();
  const { page } = await open(slipway, `/rollouts/${id}`);
  const link = page.getByRole('link', { name: 'Open the rollback of web' });
  await link.waitFor();
  expect(await findingsAtBothWidths(page, 'rollout-rollback')).toEqual([]);
  await link.click();
  await page.getByRole('heading', { name: 'Rollback web' }).waitFor();
});

it.each(WIDTHS)('estimates a k0s step that has run before, at %i px', async (width) => {
  const { slipway } = await startEdge();
  await slipway.run('delete', 'edge');
  let isJoining = false;
  const joining = holdAt(slipway, () => isJoining);
  const hold = slipway.intercept;
  slipway.intercept = async (name, event, invoke) => {
    const [operation] = name === 'step' ? await slipway.history('edge') : [];
    isJoining = !!operation?.steps.some(
      ({ title, status }) => title.startsWith('Join') && status === 'running',
    );
    return hold!(name, event, invoke);
  };
  const { id } = await slipway.submit(example('3-upgrade.yaml'));
  await joining.reached;
  const page = await newPage({ width });
  await openDashboard(page, slipway, `/operations/${id}`);
  await textOf(region(page, 'Timeline')).toMatch(/About \d+ s left in this step/);
});
