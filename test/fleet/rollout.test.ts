import { describe, expect, it } from 'vitest';
import { parseSelector } from '../../shared/model/selector.ts';
import { cluster, MINUTE, startFleet } from './scene.ts';

const names = (count) => Array.from({ length: count }, (_, index) => `c${String(index).padStart(2, '0')}`);
const bare = (name, lifecycle = {}, spec = {}, labels?) =>
  cluster(name, lifecycle, { workers: [], ...spec }, labels);
const fleetOf = (count) => startFleet(...names(count).map((name) => bare(name)));
const TO_NEXT = { selector: 'env=prod', set: { 'spec.version': '3.8.0' }, wave: 2 };
const statusesOf = ({ waves }) => waves.map((wave) => wave.map(({ status }) => status).join(' '));

async function finished(slipway, { id }) {
  await slipway.idle();
  return slipway.call('GET', `rollouts/${id}`);
}

const roll = async (slipway, request) => finished(slipway, await slipway.call('POST', 'rollouts', request));

describe('a rollout', () => {
  it('of a bad version over 50 clusters changes only the canary, which rolls back', async () => {
    const { slipway, vendor, sent, eventsOf } = await fleetOf(50);
    vendor.faults.arm({ type: 'fail-upgrade', times: 50 });
    const rollout = await roll(slipway, { ...TO_NEXT, wave: '25%', max_failures: 10 });
    expect(rollout).toMatchObject({
      status: 'halted',
      total: 50,
      failed: 1,
      error: expect.stringContaining('The canary failed: c00'),
    });
    expect(rollout.waves.map(({ length }) => length)).toEqual([1, 13, 13, 13, 10]);
    expect(rollout.waves[0][0].status).toBe('rolled-back');
    expect(sent()).toEqual(['POST c00/upgrade', 'PUT c00/upgrade/rollback', 'PUT c00/start']);
    expect(eventsOf('rollout.finished')).toMatchObject([{ status: 'halted', needsPerson: true }]);
  });

  it('goes wave by wave with a soak between, over the clusters that match and lack the change', async () => {
    const { slipway, atVendor } = await startFleet(
      bare('ahead', {}, { version: '3.8.0' }),
      bare('dev', {}, {}, { env: 'dev' }),
      ...names(4).map((name) => bare(name)),
    );
    const preview = await slipway.call('POST', 'rollouts/preview', TO_NEXT);
    expect(preview.unchanged).toEqual(['ahead']);
    expect(preview.waves[0]).toMatchObject([
      { cluster: 'c00', changes: [{ path: 'spec.version', from: '3.7.0', to: '3.8.0' }] },
    ]);
    expect((await slipway.call('GET', 'rollouts')).items).toEqual([]);

    const rollout = await finished(
      slipway,
      await slipway.call('POST', 'rollouts', TO_NEXT, { digest: preview.digest }),
    );
    expect([rollout.status, ...statusesOf(rollout)]).toEqual([
      'succeeded',
      'succeeded',
      'succeeded succeeded',
      'succeeded',
    ]);
    expect(atVendor('dev').version).toBe('3.7.0');
    const [[canary], [second]] = [await slipway.history('c00'), await slipway.history('c01')];
    expect(canary).toMatchObject({ requestedBy: `rollout:${rollout.id}`, onBehalfOf: 'tester' });
    expect(Date.parse(second.createdAt) - Date.parse(canary.finishedAt!)).toBeGreaterThanOrEqual(10 * MINUTE);
    await expect(slipway.call('POST', 'rollouts', TO_NEXT, { digest: preview.digest })).rejects.toMatchObject(
      { code: 'stale-plan' },
    );
  });

  it('halts when the canary sickens during the soak', async () => {
    const { slipway, vendor, atVendor } = await fleetOf(3);
    slipway.once(
      ({ stage }) => stage === 'soak',
      () => vendor.alterCluster(atVendor('c00').id, { state: 'error', errorMessage: 'Disk full' }),
    );
    const rollout = await roll(slipway, TO_NEXT);
    expect([rollout.status, ...statusesOf(rollout)]).toEqual(['halted', 'unhealthy', 'pending pending']);
    expect(rollout.waves[0][0].message).toContain('Disk full');
  });

  it.each([
    [{}, 'succeeded'],
    [{ skip_failed: true }, 'skipped'],
  ])('halts past its budget, and resumes with %j', async (query, fate) => {
    const { slipway, vendor } = await fleetOf(5);
    vendor.faults.arm({ type: 'fail-upgrade', after: 1, times: 2 });
    const halted = await roll(slipway, { ...TO_NEXT, wave: 1, max_failures: 1 });
    expect([halted.status, ...statusesOf(halted)]).toEqual([
      'halted',
      'succeeded',
      'rolled-back',
      'rolled-back',
      'pending',
      'pending',
    ]);

    const resumed = await finished(
      slipway,
      await slipway.call('POST', `rollouts/${halted.id}/resume`, undefined, query),
    );
    expect([resumed.status, ...statusesOf(resumed)]).toEqual([
      'succeeded',
      'succeeded',
      fate,
      fate,
      'succeeded',
      'succeeded',
    ]);
  });

  it('starts nothing more once it is cancelled, and can be resumed', async () => {
    const { slipway, sent } = await fleetOf(3);
    slipway.once(
      ({ stage }) => stage === 'soak',
      ({ control }) => slipway.call('POST', `rollouts/${control.rollout}/cancel`),
    );
    const rollout = await roll(slipway, TO_NEXT);
    expect([rollout.status, sent()]).toEqual(['cancelled', ['POST c00/upgrade']]);
    await slipway.call('POST', `rollouts/${rollout.id}/resume`);
    expect((await finished(slipway, rollout)).succeeded).toBe(3);
  });

  it('survives the loss of its execution, and changes no cluster twice', async () => {
    const { slipway, sent, tickAfter } = await fleetOf(3);
    let crashes = 0;
    slipway.interceptAws = (_service, action, input, call) =>
      action === 'PutItem' &&
      input.Item.pk.S.startsWith('rollout#') &&
      input.Item.revision.N === '2' &&
      crashes++ < 7
        ? Promise.reject(new Error('Crash.'))
        : call();
    const rollout = await roll(slipway, TO_NEXT);
    expect(rollout.status).toBe('running');
    await tickAfter(MINUTE);
    expect((await finished(slipway, rollout)).status).toBe('succeeded');
    expect(sent().sort()).toEqual(names(3).map((name) => `POST ${name}/upgrade`));
  });

  it("waits for a cluster's approval, which its author cannot give", async () => {
    const { slipway } = await startFleet(bare('a', { approval: true }));
    const statusCodes: number[] = [];
    slipway.once(
      ({ stage }) => stage === 'wave' && slipway.events.at(-1)!.type === 'operation.waiting',
      async () => {
        const [{ waiting }] = await slipway.history('a');
        for (const caller of ['tester', 'reviewer']) {
          statusCodes.push(
            (
              await slipway.request(
                'POST',
                `/v1/clusters/a/approve?digest=${waiting!.digest}`,
                undefined,
                {},
                caller,
              )
            ).status,
          );
        }
      },
    );
    expect((await roll(slipway, TO_NEXT)).status).toBe('succeeded');
    expect(statusCodes).toEqual([422, 202]);
  });

  it('withdraws what is waiting for a window when it halts, and asks again when resumed', async () => {
    const maintenance_window = { start: '0 15 * * *', duration: '4h', time_zone: 'UTC' };
    const { slipway, vendor, atVendor } = await startFleet(
      bare('a'),
      bare('b'),
      bare('c', { maintenance_window }),
    );
    vendor.faults.arm({ type: 'fail-upgrade', after: 1 });
    const halted = await roll(slipway, TO_NEXT);
    expect(statusesOf(halted)).toEqual(['succeeded', 'rolled-back pending']);
    await slipway.tickAt('2030-01-07T15:00Z');
    expect(atVendor('c').version).toBe('3.7.0');
    await slipway.call('POST', `rollouts/${halted.id}/resume`);
    expect((await finished(slipway, halted)).succeeded).toBe(3);
  });

  it('does not pick a sleeping canary', async () => {
    const { slipway } = await fleetOf(2);
    await slipway.run('stop', 'c00');
    expect((await slipway.call('POST', 'rollouts/preview', TO_NEXT)).waves[0]).toMatchObject([
      { cluster: 'c01' },
    ]);
  });

  it('of manifests does not undo an apply that came after it began', async () => {
    const { slipway } = await fleetOf(2);
    slipway.once(
      ({ stage }) => stage === 'soak',
      async () => {
        await slipway.submit(bare('c01', { deletion_protection: true }));
        await expect
          .poll(async () => (await slipway.get('c01')).operation, { timeout: 60_000 })
          .toBeUndefined();
      },
    );
    const rollout = await roll(slipway, {
      manifests: names(2).map((name) => bare(name, {}, { version: '3.8.0' })),
    });
    expect(rollout.waves[1]).toMatchObject([
      { status: 'failed', message: expect.stringContaining('after the rollout began') },
    ]);
  });

  it('applies whole manifests, also from the AWS console', async () => {
    const { slipway, atVendor } = await fleetOf(2);
    const manifests = [bare('c00'), bare('c01', {}, { version: '3.8.0' }), bare('new')];
    expect((await slipway.execute('rollout', { manifests, soak: '1m' })).status).toBe('SUCCEEDED');
    expect((await slipway.call('GET', 'rollouts')).items).toMatchObject([{ total: 2, succeeded: 2 }]);
    expect([atVendor('c01').version, atVendor('new').state]).toEqual(['3.8.0', 'running']);
    expect(await slipway.execute('rollout', { selector: 'env==' })).toMatchObject({
      error: 'rejected',
      cause: expect.stringContaining('selector: must be'),
    });
  });

  it('reads text as a number or a boolean only where the field is one', async () => {
    const { slipway } = await startFleet(cluster('a'));
    const set = { 'spec.workers[0].count': '3', 'spec.open_ports.ssh': 'true', 'spec.ssh_key': '1.30' };
    const { waves } = await slipway.call('POST', 'rollouts/preview', { selector: 'env', set });
    expect(waves[0][0].changes.map(({ to }) => to)).toEqual(expect.arrayContaining([3, true, '1.30']));
  });

  it.each([
    [{ selector: 'env in prod' }, 'selector: must be terms such as'],
    [{ selector: '' }, 'selector: must be terms such as'],
    [{ selector: 'env=prd' }, 'No cluster matches'],
    [{ selector: undefined }, 'needs either a selector'],
    [
      { set: { 'spec.versoin': '3.8.0' } },
      'c00: The manifest is not valid:\n  spec.versoin: unknown key; did you mean "version"?',
    ],
    [{ set: { 'spec.workers[3].count': 1 } }, 'spec.workers[3]: does not exist'],
    [{ set: { 'lifecycle.approval': false } }, 'must be a path such as spec.version'],
    [{ wave: '0%' }, 'wave: must be a count'],
  ])('refuses %j before anything starts', async (change, message) => {
    const { slipway } = await fleetOf(1);
    await expect(slipway.call('POST', 'rollouts', { ...TO_NEXT, ...change })).rejects.toThrow(message);
    expect((await slipway.call('GET', 'rollouts')).items).toEqual([]);
  });
});

it.each([
  ['env=prod', true],
  ['env == prod, tier!=db', true],
  ['env in (dev, prod),!legacy', true],
  ['env notin (prod)', false],
  ['env=prod,team', false],
  ['constructor', false],
])('the selector %s on env=prod is %s', (text, matches) => {
  expect(parseSelector(text)!({ env: 'prod' })).toBe(matches);
});
