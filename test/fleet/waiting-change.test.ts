import { describe, expect, it, vi } from 'vitest';
import { k0s } from '../conformance/cases/k0s.ts';
import { AZURE } from '../kinds/hopsworks/fixtures.ts';
import { startHarness } from '../support/harness.ts';
import { cluster, DAY, HOUR, MINUTE, startFleet } from './scene.ts';

const SUNDAY = '2030-01-13T02:00:00.000Z';
const WINDOW = { maintenance_window: { start: '0 2 * * 0', duration: '4h', time_zone: 'UTC' } };
const GUARDED = { ...WINDOW, approval: true };
const SLEEP = { sleep: { stop: '0 19 * * 1-5', start: '0 7 * * 1-5', time_zone: 'UTC' } };

const as = async (slipway, caller, verb, query = {}, name = 'a') =>
  (
    await slipway.request(
      'POST',
      `/v1/clusters/${name}/${verb}?${new URLSearchParams(query)}`,
      undefined,
      {},
      caller,
    )
  ).body;

/** An upgrade of `a` that was planned, applied and, if it has to be, approved. */
async function withWaitingUpgrade(lifecycle: any, isApproved = lifecycle.approval) {
  const fleet = await startFleet(cluster('a', lifecycle));
  const { slipway } = fleet;
  const upgraded = cluster('a', lifecycle, { version: '3.8.0' });
  const { digest, generation } = await slipway.plan(upgraded);
  const { id } = await slipway.apply(upgraded, { digest, generation });
  if (isApproved) await as(slipway, 'reviewer', 'approve', { digest });
  const now = () => slipway.finished({ id });
  expect((await now()).status).toBe('waiting');
  return { ...fleet, upgraded, digest, id, now };
}

/** Runs `act` while the first scheduled stop, on Monday evening, has the lock. */
async function duringStop(slipway, act) {
  let result;
  slipway.once(
    (event) => event.phase === 'configure',
    async () => (result = await act()),
  );
  await slipway.tickAt('2030-01-07T19:00Z');
  expect(result).toBeDefined();
  return result;
}

describe('asking again for the change that is waiting', () => {
  it('plans as that operation, and applies as it', async () => {
    const { slipway, upgraded, digest, id, sent } = await withWaitingUpgrade(GUARDED);
    const plan = await slipway.plan(upgraded);
    expect(plan).toMatchObject({
      type: 'upgrade',
      digest,
      waiting: { operation: id, for: 'window', until: SUNDAY },
    });
    expect(plan.refusal).toBeUndefined();
    expect(plan.changes).toMatchObject([{ path: 'spec.version', to: '3.8.0' }]);

    for (const query of [{}, { digest, generation: plan.generation }, { replace: true, supersede: true }])
      expect(await slipway.apply(upgraded, query)).toMatchObject({
        id,
        status: 'waiting',
        approvedBy: 'reviewer',
      });
    await expect(slipway.submit(upgraded, { digest: 'other' })).rejects.toMatchObject({ code: 'stale-plan' });
    expect(await slipway.history('a')).toHaveLength(2);
    expect(sent()).toEqual([]);
  });

  it("knows a file that has caught up with a rollout's `--set`, though it lacks what the driver pinned", async () => {
    const file = (version) =>
      cluster('a', WINDOW, { aws_attributes: undefined, workers: [], ...AZURE, version });
    const { slipway } = await startFleet(file('3.7.0'));
    expect((await slipway.get('a')).spec.azure_attributes).toHaveProperty('container.name');
    await slipway.call('POST', 'rollouts', { selector: 'env=prod', set: { 'spec.version': '3.8.0' } });
    await vi.waitUntil(async () => (await slipway.get('a')).waiting, 60_000);
    expect(await slipway.plan(file('3.7.0'))).toMatchObject({ type: 'none' });

    const { digest, waiting } = await slipway.plan(file('3.8.0'));
    const hurried = await slipway.apply(file('3.8.0'), { digest, now: true });
    expect(hurried).toMatchObject({ id: waiting!.operation, status: 'succeeded' });
  });

  it('says when drift has outdated it, and can then be planned anew', async () => {
    const { slipway, vendor, atVendor, upgraded, id, now } = await withWaitingUpgrade(WINDOW);
    expect((await slipway.plan(upgraded, { supersede: true })).waiting).toEqual({
      operation: id,
      for: 'window',
      until: SUNDAY,
    });
    vendor.alterCluster(atVendor('a').id, { ports: { ...atVendor('a').ports, ssh: true } });
    expect((await slipway.plan(upgraded)).waiting!.isOutdated).toBe(true);

    const { digest, supersedes } = await slipway.plan(upgraded, { supersede: true });
    const next = await slipway.apply(upgraded, { digest, supersedes: supersedes!, supersede: true });
    await slipway.tickAt(SUNDAY);
    expect([(await now()).supersededBy, (await slipway.finished(next)).status]).toEqual([
      next.id,
      'succeeded',
    ]);
  });

  it('is shown while the vendor is down, and says that it was not checked', async () => {
    const { slipway, vendor, upgraded, id } = await withWaitingUpgrade(WINDOW);
    vendor.faults.arm({ type: 'unavailable', times: 100 });
    const { waiting, notes } = await slipway.plan(upgraded);
    expect([waiting!.operation, notes.at(-1)]).toEqual([
      id,
      expect.stringContaining('could not be planned again'),
    ]);
  });

  it('is another change if it adds a waiver, which would be lost', async () => {
    const { slipway, upgraded } = await withWaitingUpgrade(WINDOW);
    await expect(slipway.submit(upgraded, { waive: 'smoke' })).rejects.toMatchObject({ code: 'locked' });
  });

  it('with `now` hurries it, keeps its approval, and says who did', async () => {
    const { slipway, upgraded, id } = await withWaitingUpgrade(GUARDED);
    expect((await slipway.plan(upgraded, { now: true })).waiting!.isHurried).toBe(true);
    expect(await slipway.apply(upgraded, { now: true, message: 'CVE' })).toMatchObject({
      id,
      status: 'succeeded',
      approvedBy: 'reviewer',
      flags: { now: true },
      decisions: [{ action: 'approve' }, { action: 'hurry', by: 'tester', message: 'CVE' }],
    });
  });

  it('with `now` does not stand in for an approval', async () => {
    const { slipway, upgraded, digest, now, sent } = await withWaitingUpgrade(GUARDED, false);
    expect((await slipway.apply(upgraded, { now: true })).waiting!.for).toBe('approval');
    expect(sent()).toEqual([]);
    await as(slipway, 'reviewer', 'approve', { digest });
    expect((await now()).status).toBe('succeeded');
  });

  it('returns the same operation for the same key, even once that has ended', async () => {
    const { slipway } = await startFleet(cluster('a', WINDOW));
    const { id } = await slipway.run('stop', 'a');
    const hurry = async () =>
      (await slipway.request('POST', '/v1/clusters/a/stop?now=true', undefined, { 'idempotency-key': 'k' }))
        .body;
    expect(await slipway.finished((await hurry()) as any)).toMatchObject({ id, status: 'succeeded' });
    await slipway.run('start', 'a');
    expect(await hurry()).toMatchObject({ id, status: 'succeeded' });
    expect((await slipway.get('a')).status).toBe('ready');
  });
});

describe('a different change', () => {
  const urgent = (lifecycle) => cluster('a', lifecycle, { open_ports: { ssh: true } });

  it('is planned and refused, as is going back to what runs', async () => {
    const { slipway, id } = await withWaitingUpgrade(WINDOW);
    for (const manifest of [urgent(WINDOW), cluster('a', WINDOW)]) {
      const { type, refusal } = await slipway.plan(manifest);
      expect([type, refusal]).toEqual(['update', expect.stringMatching(new RegExp(`${id}.*--supersede`))]);
      await expect(slipway.submit(manifest)).rejects.toMatchObject({ code: 'locked' });
    }
  });

  it('is not seen in an unchanged manifest while a delete waits', async () => {
    const { slipway } = await startFleet(cluster('a', WINDOW));
    const { id } = await slipway.run('delete', 'a');
    const { type, refusal, notes } = await slipway.plan(cluster('a', WINDOW));
    expect([type, refusal, notes.at(-1)]).toEqual(['none', undefined, expect.stringContaining(id)]);
  });

  it('takes its place on request, and needs an approval of its own', async () => {
    const { slipway, id, now, eventsOf } = await withWaitingUpgrade(GUARDED);
    const { digest, generation, supersedes } = await slipway.plan(urgent(GUARDED), { supersede: true });
    expect(supersedes).toBe(id);
    const next = await slipway.apply(urgent(GUARDED), { supersede: true, digest, generation });
    expect(next).toMatchObject({ status: 'waiting', waiting: { for: 'approval', digest } });
    expect(await now()).toMatchObject({
      status: 'cancelled',
      supersededBy: next.id,
      steps: expect.any(Array),
    });
    expect(eventsOf('operation.finished').at(-1)).toMatchObject({ operation: id, status: 'cancelled' });

    await as(slipway, 'reviewer', 'approve', { digest });
    await slipway.finished(next);
    await slipway.tickAt(SUNDAY);
    expect(await slipway.get('a')).toMatchObject({ version: '3.7.0', spec: { open_ports: { ssh: true } } });
    expect((await slipway.history('a')).map((each) => each.id).slice(0, 2)).toEqual([next.id, id]);
  });

  it('withdraws no other change than the one that its plan named', async () => {
    const { slipway } = await withWaitingUpgrade(WINDOW);
    const { digest, supersedes } = await slipway.plan(urgent(WINDOW), { supersede: true });
    const other = await slipway.run('delete', 'a', { supersede: true });
    const saved = { digest, supersedes: supersedes!, supersede: true };
    await expect(slipway.submit(urgent(WINDOW), saved)).rejects.toMatchObject({ code: 'stale-plan' });
    expect((await slipway.finished(other)).status).toBe('waiting');
  });

  it('leaves the waiting one alone if it is itself turned away', async () => {
    const lifecycle = { ...WINDOW, deletion_protection: true };
    const { slipway, now } = await withWaitingUpgrade(lifecycle);
    await expect(slipway.run('delete', 'a', { supersede: true })).rejects.toMatchObject({ code: 'refused' });
    const stale = { supersede: true, generation: 99 };
    await expect(slipway.submit(urgent(lifecycle), stale)).rejects.toMatchObject({ code: 'stale-plan' });
    expect((await now()).status).toBe('waiting');
  });

  it.each([1, 2, 3, 4])('leaves no stuck lock if the API dies at its write number %i', async (fatal) => {
    const { slipway, id, now } = await withWaitingUpgrade(WINDOW);
    const ask = () =>
      slipway.request('PUT', '/v1/clusters/a?supersede=true', urgent(WINDOW), { 'idempotency-key': 'k' });
    let writes = 0;
    slipway.interceptAws = (_service, action, input, call) => {
      const counts = action === 'PutItem' && !input.Item.sk.S.startsWith('document#');
      return counts && ++writes >= fatal ? Promise.reject(new Error('The function died.')) : call();
    };
    expect((await ask()).status).toBe(500);
    slipway.interceptAws = undefined;
    const next = await slipway.finished((await ask()).body as any);
    expect([next.status, (await now()).supersededBy]).toEqual(['succeeded', next.id]);
    expect((await slipway.history('a')).map((each) => each.id).slice(0, 2)).toEqual([next.id, id]);
  });
});

describe('rejecting', () => {
  it('needs a reason, which its author hears', async () => {
    const { slipway, now, eventsOf, sent } = await withWaitingUpgrade(GUARDED, false);
    expect(await as(slipway, 'reviewer', 'reject')).toMatchObject({ code: 'invalid' });
    expect(await as(slipway, 'reviewer', 'reject', { message: 'No', digest: 'x' })).toMatchObject({
      code: 'stale-plan',
    });
    const reject = () => as(slipway, 'reviewer', 'reject', { message: 'Not before the sale' });
    await reject();
    const error = 'Rejected by reviewer: Not before the sale. Nothing was changed.';
    expect(await now()).toMatchObject({ status: 'cancelled', rejectedBy: 'reviewer', error });
    expect(eventsOf('operation.finished').at(-1)).toMatchObject({ needsPerson: true, error });
    expect([(await reject()).error, sent()]).toEqual([error, []]);
    expect(await as(slipway, 'other', 'reject', { message: 'No' })).toMatchObject({ code: 'refused' });
  });

  it('works from an execution', async () => {
    const { slipway, now } = await withWaitingUpgrade(GUARDED, false);
    expect((await slipway.execute('update', { action: 'reject', name: 'a' })).status).toBe('FAILED');
    expect((await slipway.execute('update', { action: 'reject', name: 'a', message: 'No' })).status).toBe(
      'SUCCEEDED',
    );
    expect((await now()).error).toMatch(/^Rejected by execution:.*: No\./);
  });
});

describe('while a change waits', () => {
  it.each([
    ['was approved', { ...GUARDED, ...SLEEP }],
    ['needed no approval', { ...WINDOW, ...SLEEP }],
  ])('the cluster sleeps all week, and the upgrade that %s runs on Sunday', async (_what, lifecycle) => {
    const { slipway, atVendor, upgraded, id, now, eventsOf } = await withWaitingUpgrade(lifecycle);
    const states = [];
    for (const time of ['07T19', '08T07', '08T19', '11T07', '11T19']) {
      await slipway.tickAt(`2030-01-${time}:00Z`);
      states.push(atVendor('a').state);
      expect((await slipway.plan(upgraded)).waiting).not.toHaveProperty('isOutdated');
      expect((await now()).waiting).toMatchObject({ for: 'window', until: SUNDAY });
    }
    expect(states).toEqual(['stopped', 'running', 'stopped', 'running', 'stopped']);
    expect(await slipway.get('a')).toMatchObject({
      status: 'waiting',
      waiting: { operation: id, meanwhile: 'stopped' },
    });
    const announced = eventsOf('operation.waiting').length;

    await slipway.tickAt(SUNDAY);
    expect((await now()).status).toBe('succeeded');
    expect(await slipway.get('a')).toMatchObject({ status: 'stopped', version: '3.8.0', lastOperation: id });
    expect(eventsOf('operation.waiting')).toHaveLength(announced);
    const types = ['upgrade', 'stop', 'start', 'stop', 'start', 'stop', 'create'];
    expect((await slipway.history('a')).map(({ type }) => type)).toEqual(types);
  });

  it('an approval still goes stale if more than the power has changed', async () => {
    const { slipway, vendor, atVendor, now } = await withWaitingUpgrade({ ...GUARDED, ...SLEEP });
    await slipway.tickAt('2030-01-11T19:00Z');
    vendor.alterCluster(atVendor('a').id, { ports: { ...atVendor('a').ports, ssh: true } });
    await slipway.tickAt(SUNDAY);
    expect((await now()).waiting).toMatchObject({ for: 'approval' });
  });

  it('the history pages whole, whether the change is waiting or has run', async () => {
    const { slipway } = await withWaitingUpgrade({ ...WINDOW, ...SLEEP });
    async function oneByOne() {
      const types = [];
      for (let query: any = { limit: 1 }; ;) {
        const { items, next } = await slipway.call<any>('GET', 'clusters/a/operations', undefined, query);
        types.push(items[0].type);
        if (!next) return types;
        query = { limit: 1, cursor: next };
      }
    }
    expect(await duringStop(slipway, oneByOne)).toEqual(['upgrade', 'stop', 'create']);
    await slipway.tickAt('2030-01-08T07:00Z');
    expect(await oneByOne()).toEqual(['upgrade', 'start', 'stop', 'create']);
    await slipway.tickAt(SUNDAY);
    expect(await oneByOne()).toEqual(['upgrade', 'start', 'stop', 'create']);
  });

  it('a person can start and stop it, unless that would have to wait too', async () => {
    const { slipway, now } = await withWaitingUpgrade(WINDOW);
    await expect(slipway.run('stop', 'a')).rejects.toMatchObject({ code: 'locked' });
    expect((await slipway.run('stop', 'a', { now: true })).status).toBe('succeeded');
    expect((await slipway.run('start', 'a')).status).toBe('succeeded');
    expect((await now()).status).toBe('waiting');
    const guarded = await withWaitingUpgrade(GUARDED);
    await expect(guarded.slipway.run('stop', 'a', { now: true })).rejects.toMatchObject({ code: 'locked' });
  });

  it('backups are taken and pruned', async () => {
    const slipway = await startHarness({ simulate: ['k0s'] });
    const lifecycle = { ...GUARDED, backup: { schedule: '0 3 * * *', keep: 1 } };
    const edge = { kind: 'k0s', name: 'edge', connection: 'sandbox-k0s', spec: k0s.specs.created, lifecycle };
    await slipway.apply(edge);
    const { id, waiting } = await slipway.apply({ ...edge, labels: { team: 'retail' } });
    for (const day of [8, 9]) {
      await slipway.tickAt(Date.UTC(2030, 0, day, 3));
      await slipway.tickAt(slipway.clock.now() + MINUTE);
    }
    expect((await slipway.run('backup', 'edge')).status).toBe('succeeded');
    const { items } = await slipway.call<any>('GET', 'clusters/edge/backups');
    expect(items.map(({ createdAt, isScheduled }) => [createdAt.slice(0, 10), isScheduled])).toEqual([
      ['2030-01-09', false],
      ['2030-01-09', true],
    ]);
    expect(slipway.events.filter(({ type }) => type === 'backup.missed')).toEqual([]);
    await as(slipway, 'reviewer', 'approve', { digest: waiting!.digest }, 'edge');
    expect((await slipway.finished({ id })).status).toBe('succeeded');
  });

  it('drift and health are checked, and a repair waits', async () => {
    const lifecycle = { ...WINDOW, drift: { mode: 'repair', interval: '1h' } };
    const { slipway, vendor, atVendor, id, tickAfter, sent, eventsOf } = await withWaitingUpgrade(lifecycle);
    vendor.alterCluster(atVendor('a').id, { workers: [] });
    await tickAfter(HOUR + MINUTE);
    const found = { status: 'drifted', message: expect.stringContaining(id) };
    expect((await slipway.get('a')).drift).toMatchObject(found);
    expect([eventsOf('drift.found')[0].needsPerson, sent()]).toEqual([true, []]);

    vendor.alterCluster(atVendor('a').id, { state: 'error' });
    expect((await slipway.check('a')).health.status).toBe('unhealthy');
  });

  it('expiry waits, says so once, and gives its full notice afterwards', async () => {
    const lifecycle = { approval: true, drift: { mode: 'off' }, expiry: { ttl: '2d', warn_before: '1h' } };
    const { slipway, id, now, tickAfter, eventsOf } = await withWaitingUpgrade(lifecycle, false);
    for (let day = 0; day < 4; day += 1) await tickAfter(DAY);
    expect(await tickAfter(MINUTE)).toMatchObject({ due: 0 });
    expect(eventsOf('expiry.held')).toMatchObject([{ waitsFor: id, needsPerson: true }]);
    expect(eventsOf('expiry.near')).toEqual([]);
    expect((await slipway.get('a')).scheduled.at(-1)).toMatchObject({ action: 'expire', waitsFor: id });

    await slipway.run('cancel', 'a');
    await tickAfter(MINUTE);
    expect([(await now()).status, eventsOf('expiry.near').length]).toEqual(['cancelled', 1]);
    await tickAfter(59 * MINUTE);
    expect((await slipway.get('a')).status).toBe('ready');
    await tickAfter(2 * MINUTE);
    await expect(slipway.get('a')).rejects.toMatchObject({ code: 'not-found' });
  });
});

describe('while a stop is passing the change', () => {
  const lifecycle = { approval: true, ...SLEEP };

  it('the change is still planned and applied as itself', async () => {
    const { slipway, upgraded, id } = await withWaitingUpgrade(lifecycle, false);
    const seen = await duringStop(slipway, async () => [
      await slipway.plan(upgraded),
      await slipway.submit(upgraded),
    ]);
    expect(seen).toMatchObject([{ waiting: { operation: id } }, { id, status: 'waiting' }]);
  });

  it('an approval is taken, and the change runs after the stop', async () => {
    const { slipway, digest, id, now } = await withWaitingUpgrade(lifecycle, false);
    const approved = await duringStop(slipway, () => as(slipway, 'reviewer', 'approve', { digest }));
    expect(approved).toMatchObject({ id, status: 'running', progress: expect.stringContaining('under way') });
    const upgrade = await now();
    const [, stop] = await slipway.history('a');
    expect([upgrade.status, stop.type, stop.status]).toEqual(['succeeded', 'stop', 'succeeded']);
    expect(upgrade.steps[0].startedAt! >= stop.finishedAt!).toBe(true);
  });

  it.each([
    ['cancel', {}],
    ['reject', { message: 'No' }],
  ])('a %s is for the change, and the stop goes on', async (verb, query) => {
    const { slipway, now } = await withWaitingUpgrade(lifecycle, false);
    await duringStop(slipway, () => as(slipway, 'reviewer', verb, query));
    expect((await now()).status).toBe('cancelled');
    expect(await slipway.get('a')).toMatchObject({ status: 'stopped', version: '3.7.0' });
  });

  it('the stop can be cancelled by its id, and the change goes on waiting', async () => {
    const { slipway, now } = await withWaitingUpgrade(lifecycle, false);
    const stop = await duringStop(slipway, async () =>
      as(slipway, 'tester', 'cancel', { operation: (await slipway.get('a')).operation }),
    );
    expect(await slipway.finished(stop)).toMatchObject({ type: 'stop', status: 'cancelled' });
    expect((await now()).status).toBe('waiting');
  });

  it('an approval is asked for again if the stop is left half done', async () => {
    const { slipway, digest, now } = await withWaitingUpgrade(lifecycle, false);
    await duringStop(slipway, async () => {
      await as(slipway, 'reviewer', 'approve', { digest });
      void slipway.stopExecutions();
      return true;
    });
    expect((await now()).waiting).toMatchObject({
      for: 'approval',
      digest: expect.not.stringMatching(digest),
    });
    expect((await slipway.history('a'))[1]).toMatchObject({
      type: 'stop',
      error: expect.stringContaining('was stopped'),
    });
  });
});

describe('the person whom CI names', () => {
  it.each([
    ['alice', 'local:alice', true],
    ['Alice', 'arn:aws:iam::123456789012:user/platform/alice', true],
    [
      'alice@example.com',
      'arn:aws:sts::123456789012:assumed-role/AWSReservedSSO_Admin_1/alice@example.com',
      true,
    ],
    ['arn:aws:iam::123456789012:user/alice', 'arn:aws:iam::123456789012:user/alice', true],
    ['alice', 'local:malice', false],
  ])('%s, as %s: cannot approve is %s', async (person, approver, isRefused) => {
    const { slipway } = await startFleet(cluster('a', { approval: true }));
    const { waiting } = await slipway.run('stop', 'a', { on_behalf_of: person });
    const { code } = await as(slipway, approver, 'approve', { digest: waiting!.digest });
    expect(code === 'refused').toBe(isRefused);
  });

  it('cannot approve through a bot either', async () => {
    const { slipway } = await startFleet(cluster('a', { approval: true }));
    const { waiting } = await slipway.run('stop', 'a', { on_behalf_of: 'alice' });
    const approve = (person) =>
      as(slipway, 'bot', 'approve', { digest: waiting!.digest, on_behalf_of: person });
    expect((await approve('alice')).detail).toContain('alice asked for this');
    expect((await approve('bob')).decisions).toMatchObject([
      { action: 'approve', by: 'bot', onBehalfOf: 'bob' },
    ]);
  });
});
