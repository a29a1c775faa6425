import { describe, expect, it } from 'vitest';
import { busy, failed } from '../../shared/model/driver.ts';
import { isAt, secondsTaken, toy } from '../engine/toy.ts';
import { ALARM, FUNCTION, resultsOf, startShop, TOKEN, vector } from './scene.ts';

const UPGRADE = ['batch 1', 'batch 2', 'version 2'];

describe('checks', () => {
  it('run before the first change, after each batch and all through the soak, and in no other apply', async () => {
    const { slipway, world, app, http, at, create } = await startShop();
    await create([http()]);
    await slipway.apply({ ...at(1, [http()]), spec: { nodes: 2 } });
    expect(app.requests).toEqual([]);

    world.sent.length = 0;
    app.respond = () => (world.sent.push('check'), { status: 200 });
    const operation = await slipway.apply({
      ...at(2, [http()], { soak: '1m' }),
      spec: { version: 2, nodes: 2 },
    });
    expect(operation.status).toBe('succeeded');
    expect(world.sent.join()).toBe('check,batch 1,check,batch 2,check,version 2,check,check,check');
    expect(resultsOf(operation)).toEqual(['before pass×1', 'batch pass×2', 'soak pass×3']);
  });

  it('have no result that covers a time in which they did not run', async () => {
    const { slipway, driver, http, at, create, app, world } = await startShop();
    await create();
    const { health } = driver;
    let busyPolls = 0;
    app.respond = () => {
      if (app.requests.length === 5 && world.sent.includes('version 2')) busyPolls = 8;
      return { status: 200 };
    };
    driver.health = (input) => ((busyPolls -= 1) >= 0 ? busy('At work.') : health(input));
    const operation = await slipway.apply(at(2, [http()], { soak: '5m' }));
    expect(resultsOf(operation).filter((result) => result.startsWith('soak pass'))).toHaveLength(2);
  });

  it('stop an upgrade at the batch that broke the application, and roll it back', async () => {
    const { slipway, world, app, http, at, create } = await startShop();
    await create();
    app.respond = () => ({ status: world.sent.at(-1) === 'batch 1' ? 502 : 200, body: 'no upstream' });
    slipway.once(isAt('rollback'), () => world.sent.push('back'));
    const operation = await slipway.apply(at(2, [http()]));
    expect(operation.status).toBe('rolled-back');
    const first = Date.parse(operation.checks![0].results[1].from);
    const times = [0, 30, 60].map((seconds) => new Date(first + seconds * 1000).toISOString().slice(11, 19));
    expect(operation.error).toBe(
      `Check "shop" failed 3 times: HTTP 502 at ${times.join(', ')} (UTC). ` +
        'The cluster was rolled back, and is healthy on what it ran before. Try again with `slipway retry one`.',
    );
    expect(world.sent).toEqual(['batch 1', 'back']);
    expect(resultsOf(operation)).toEqual(['before pass×1', 'batch fail×3', 'rollback pass×1']);
    expect(await slipway.call('GET', `operations/${operation.id}/logs`)).toMatchObject({
      items: [{ source: 'Check "shop": HTTP 502', text: 'no upstream' }],
    });
  });

  it.each([
    { why: 'two blips are no failure', limit: undefined, statuses: [500, 200, 500], status: 'succeeded' },
    {
      why: 'failures add up',
      limit: undefined,
      statuses: [500, 200, 500, 200, 200, 500],
      status: 'rolled-back',
    },
    { why: 'the limit can be one', limit: 1, statuses: [200, 429], status: 'rolled-back' },
  ])('in the soak: $why', async ({ limit, statuses, status }) => {
    const { slipway, http, at, create, serve } = await startShop();
    await create();
    serve((isUpgraded) => (isUpgraded && statuses.shift()) || 200);
    expect((await slipway.apply(at(2, [http({ failure_limit: limit })], { soak: '5m' }))).status).toBe(
      status,
    );
  });

  it('keep their own interval, and run once more before the commit', async () => {
    const { slipway, http, at, create } = await startShop();
    await create();
    const checks = [http({ interval: '4m' }), http({ name: 'quick', interval: '10s' })];
    const operation = await slipway.apply(at(2, checks, { soak: '5m' }));
    expect([0, 1].map((index) => resultsOf(operation, index).at(-1))).toEqual([
      'soak pass×3',
      'soak pass×31',
    ]);
  });

  it('reach their limit before a short deadline ends them as unknown', async () => {
    const { slipway, http, at, create, serve } = await startShop();
    await create();
    serve((isUpgraded) => (isUpgraded ? 500 : 200));
    const slow = http({ interval: '5m', failure_limit: 10 });
    expect((await slipway.apply(at(2, [slow], {}, { deadlines: { health: '1m' } }))).status).toBe(
      'rolled-back',
    );
  });

  it('count a step that is invoked twice as one run', async () => {
    const { slipway, http, at, create, serve } = await startShop();
    await create();
    const statuses = [500, 500];
    serve((isUpgraded) => (isUpgraded && statuses.shift()) || 200);
    slipway.intercept = async (name, event: any, invoke) => {
      if (name === 'step' && event.phase === 'gate') await invoke();
      return invoke();
    };
    const operation = await slipway.apply(at(2, [http()]));
    const { from, to } = operation.checks![0].results.find(({ verdict }) => verdict === 'fail')!;
    expect([operation.status, Date.parse(to) - Date.parse(from)]).toEqual(['succeeded', 30_000]);
  });

  it('show the soak with its time left, and no end while it earns nothing', async () => {
    const { slipway, world, http, at, create, serve } = await startShop();
    await create();
    const statuses = [200, 200, 200, 500];
    const seen: unknown[] = [];
    serve((isUpgraded) => (isUpgraded && statuses.shift()) || 200);
    for (const left of [1, 0]) {
      slipway.once(
        () => world.cluster.version === 2 && statuses.length === left,
        async () => {
          const { soak } = (await slipway.history('one'))[0];
          seen.push({
            ...soak,
            endsAt: soak!.endsAt && slipway.clock.secondsUntil(Date.parse(soak!.endsAt)),
          });
        },
      );
    }
    expect((await slipway.apply(at(2, [http()], { soak: '5m' }))).soak).toBeUndefined();
    expect(seen).toEqual([
      { seconds: 300, earnedSeconds: 60, endsAt: 210 },
      { seconds: 300, earnedSeconds: 60 },
    ]);
  });

  it('keep a long history within bounds, and say how much is left out', async () => {
    const { slipway, app, url, at, create } = await startShop();
    await create();
    app.respond = () => ({ status: 500 + (app.requests.length % 2) });
    const operation = await slipway.apply(at(2, [{ name: 'shop', http: { url } }], { soak: '1h' }), {
      waive: 'shop',
    });
    const { results, omitted } = operation.checks![0];
    expect([results.length, omitted]).toEqual([40, app.requests.length - 40]);
  });
});

describe('unknown', () => {
  const errors = (url, more = {}) => ({
    name: 'errors',
    prometheus: { url, query: 'rate(errors[1m])', max: 1, ...more },
  });

  it('earns no soak time, and costs none', async () => {
    const { slipway, world, app, url, at, create } = await startShop();
    await create();
    const isKnown = [true, true, true, ...Array(8).fill(false)];
    app.respond = () =>
      world.cluster.version === 2 && isKnown.shift() === false ? vector() : vector([{}, '0']);
    const operation = await slipway.apply(at(2, [errors(url)], { soak: '2m' }));
    expect(operation.status).toBe('succeeded');
    expect(resultsOf(operation).slice(2)).toEqual(['soak pass×3', 'soak unknown×8', 'soak pass×3']);
  });

  it.each(['batch 1', 'version 2'])(
    'after %s neither commits nor rolls back, even where a backup may be restored',
    async (last) => {
      const { slipway, world, app, url, at, create } = await startShop();
      await create();
      app.respond = () => (world.sent.at(-1) === last ? vector() : vector([{}, '0']));
      const operation = await slipway.apply(at(2, [errors(url)], { restore_backup: true }));
      expect(operation.status).toBe('needs-attention');
      expect(operation.error).toMatch(
        /^The checks neither passed nor failed within 1[67]m30s\. Check "errors" was unknown at [\d:]+ UTC: no data\./,
      );
      expect(world.sent.at(-1)).toBe(last);
      expect((await slipway.get('one')).spec.version).toBe(1);
    },
  );

  it('beforehand refuses the upgrade, as such a check would gate nothing', async () => {
    const { slipway, world, app, url, at, create } = await startShop();
    await create();
    app.respond = () => vector();
    const { status, error } = await slipway.apply(at(2, [errors(url)]));
    expect([status, world.sent]).toEqual(['failed', []]);
    expect(error).toMatch(
      /Check "errors" did not pass 3 times: no data at .* `slipway retry one --waive errors`\. Nothing was changed\.$/,
    );
  });

  it('is what a check gives whose target was taken off the connection, and it is not called', async () => {
    const { slipway, app, http, at, create, connect } = await startShop();
    await create([http()]);
    await connect({ check_targets: [] });
    expect((await slipway.apply({ ...at(1, [http()]), labels: { env: 'dev' } })).status).toBe('succeeded');
    expect((await slipway.apply(at(2, [http()]))).error).toContain(
      'is not among the check_targets of connection "toys"',
    );
    expect(app.requests).toEqual([]);
  });

  it("is not outlasted by a soak that is shorter than a query's range", async () => {
    const { slipway, app, url, at, create } = await startShop();
    await create();
    app.respond = () => vector([{}, '0']);
    const manifest = at(2, [
      errors(url, { query: 'rate(errors[10m])' }),
      { ...errors(url, { query: 'rate(x[7d])' }), name: 'budget' },
    ]);
    expect((await slipway.plan(manifest)).notes.slice(1)).toEqual([
      "The soak lasts 10m, as a check's query looks back that far.",
      'The soak is shorter than the range of budget, which may pass on older samples.',
    ]);
    expect(secondsTaken(await slipway.apply(manifest))).toSatisfy(
      (seconds: any) => seconds >= 600 && seconds < 700,
    );
  });
});

describe('a waiver', () => {
  it('that names no check is pointed out', async () => {
    const { slipway, http, at, create } = await startShop();
    await create();
    const { notes } = await slipway.plan(at(2, [http()]), { waive: 'shop,shpo,unready-node/a' });
    expect(notes).toContain('These waivers name no check: shpo.');
  });

  it('is for one name and one operation, and the message has all that a retry needs', async () => {
    const { slipway, world, app, url, http, at, create } = await startShop();
    await create();
    app.respond = (request) => ({ status: request.url === '/' ? 200 : 500 });
    const manifest = at(2, [
      http(),
      http({ name: 'a' }, { url: `${url}/a` }),
      http({ name: 'b' }, { url: `${url}/b` }),
    ]);
    expect((await slipway.apply(manifest, { waive: 'a' })).error).toContain(
      '`slipway retry one --waive a --waive b`',
    );
    expect((await slipway.run('retry', 'one', { waive: 'b' })).error).toContain('Check "a" did not pass');
    expect(world.sent).toEqual([]);
    expect(await slipway.run('retry', 'one', { waive: 'a,b' })).toMatchObject({
      status: 'succeeded',
      flags: { waive: ['a', 'b'] },
    });
  });

  it("works from an execution's input", async () => {
    const { slipway, http, at, create, serve } = await startShop();
    await create();
    serve(() => 500);
    const execution = await slipway.execute('upgrade', {
      action: 'apply',
      manifest: at(2, [http()]),
      waive: ['shop'],
    });
    expect(execution.status).toBe('SUCCEEDED');
  });
});

describe('the stored checks', () => {
  it('stop an upgrade whose manifest drops them', async () => {
    const { slipway, http, create, serve } = await startShop();
    await create([http()]);
    serve((isUpgraded) => (isUpgraded ? 500 : 200));
    expect((await slipway.apply(toy({ version: 2 }))).status).toBe('rolled-back');
  });

  it('stop one whose manifest weakens them, unless the stored form is waived', async () => {
    const { slipway, http, at, create, serve } = await startShop();
    await create([http()]);
    serve(() => 500);
    const weakened = at(2, [http({}, { status: 500 })]);
    expect((await slipway.apply(weakened, { waive: 'shop' })).error).toContain(
      'Check "shop@stored" did not pass',
    );
    expect((await slipway.apply(weakened, { waive: 'shop@stored' })).status).toBe('succeeded');
  });

  it('gate the commit of an upgrade that the vendor has finished', async () => {
    const { slipway, driver, http, at, create, serve } = await startShop();
    driver.upgrade.planRollback = () => ({ impossible: 'Toys do not go back.' });
    await create([http()]);
    serve((isUpgraded) => (isUpgraded ? 500 : 200));
    expect((await slipway.apply(at(2, [http()]))).status).toBe('needs-attention');
    expect((await slipway.apply(toy({ version: 2 }))).error).toMatch(
      /^Check "shop" failed 3 times.* The upgrade is not committed\./,
    );
    expect(await slipway.get('one')).toMatchObject({ status: 'needs-attention', spec: { version: 1 } });
    serve(() => 200);
    expect((await slipway.run('retry', 'one')).status).toBe('succeeded');
  });
});

describe('a rollback', () => {
  it('that restores the version while the application still fails says both, and asks for a person', async () => {
    const { slipway, world, http, at, create, serve } = await startShop();
    await create([http()]);
    serve(() => (world.sent.includes('version 2') ? 500 : 200));
    const operation = await slipway.apply(at(2, [http()]));
    expect(operation.status).toBe('rolled-back');
    expect(operation.error).toMatch(
      /was rolled back to what it ran before, but its checks still do not pass\. Check "shop" failed at [\d:]+ UTC: HTTP 500\./,
    );
    expect(operation.error).not.toContain('healthy');
    expect(world.sent).toEqual([...UPGRADE, 'version 1']);
    expect(await slipway.get('one')).toMatchObject({
      status: 'needs-attention',
      attention: {
        operation: operation.id,
        commands: [`slipway logs ${operation.id}`, 'slipway apply -f FILE'],
      },
    });

    await slipway.apply(at(1, [http()]));
    expect(await slipway.get('one')).toSatisfy(
      ({ status, attention }: any) => status === 'ready' && !attention,
    );
  });

  it('gives the application five minutes to recover', async () => {
    const { slipway, world, http, at, create, serve } = await startShop();
    await create([http()]);
    let slowRuns = 8;
    serve((isUpgraded) => (isUpgraded || (world.sent.includes('version 1') && slowRuns-- > 0) ? 500 : 200));
    const operation = await slipway.apply(at(2, [http()]));
    expect(operation.error).toContain('is healthy on what it ran before');
    expect(resultsOf(operation).slice(-2)).toEqual(['rollback fail×8', 'rollback pass×1']);
  });

  it('by hand says both too', async () => {
    const { slipway, http, at, create, serve } = await startShop();
    await create([http()]);
    await slipway.apply(at(2, [http()]));
    serve(() => 500);
    expect(await slipway.run('rollback', 'one')).toMatchObject({
      status: 'succeeded',
      error: expect.stringContaining('its checks still do not pass'),
    });
    expect(slipway.events.at(-1)).toMatchObject({ type: 'operation.finished', needsPerson: true });
    expect((await slipway.get('one')).status).toBe('needs-attention');
  });

  it('follows a cancel between two batches', async () => {
    const { slipway, world, app, http, at, create } = await startShop();
    await create();
    slipway.once(
      () => app.requests.length === 2,
      () => slipway.call('POST', 'clusters/one/cancel'),
    );
    expect((await slipway.apply(at(2, [http()]))).status).toBe('rolled-back');
    expect(world.sent).toEqual(['batch 1']);
  });
});

describe('what a check may call', () => {
  it('is refused when the manifest arrives, with every reason', async () => {
    const { slipway, url, at, connect } = await startShop();
    const checks = [
      { name: 'a', http: { url: `${url}/admin` } },
      { name: 'b', http: { url: `${url}/health`, headers: { authorization: '${secret:NONE}' } } },
      { name: 'c', cloudwatch_alarm: { name: 'shop' } },
      { name: 'd', lambda: { function_arn: `${FUNCTION}-2` } },
    ];
    await connect({ check_targets: [`${url}/health`, ALARM, FUNCTION] });
    const error: any = await slipway.plan(at(1, checks)).catch((thrown) => thrown);
    expect(error.details.violations.map(({ path }) => path.slice(3).join('.'))).toEqual([
      '0.http.url',
      '1.http.headers.authorization',
      '2.cloudwatch_alarm.name',
      '3.lambda.function_arn',
    ]);
  });

  it('excludes workloads, for a kind without a Kubernetes API', async () => {
    const { slipway, at } = await startShop();
    const manifest = at(1, [{ name: 'apps', workloads: { namespaces: ['shop'] } }]);
    await expect(slipway.plan(manifest)).rejects.toThrow('a cluster of kind toy has no Kubernetes API');
  });

  it('gets its secret in a header, and an echo of it shows nowhere', async () => {
    const { slipway, world, app, http, at, create } = await startShop();
    await create();
    app.respond = ({ headers }) => ({
      status: world.sent.length > 0 ? 500 : 200,
      body: `Who is ${headers.authorization}?`,
    });
    const { id } = await slipway.apply(
      at(2, [http({}, { headers: { authorization: 'Bearer ${secret:TOKEN}' } })]),
    );
    expect(app.requests[0].headers.authorization).toBe(`Bearer ${TOKEN}`);
    const { items } = await slipway.call<any>('GET', `operations/${id}/logs`);
    expect(items[0].text).toBe('Who is Bearer ${secret:TOKEN}?');
    expect(await slipway.everythingVisible()).not.toContain(TOKEN);
  });

  it('includes alarms and functions, by their ARNs', async () => {
    const { slipway, world, at, create } = await startShop();
    const events: object[] = [];
    slipway.checkServices.alarms.set(ALARM, { state: 'OK' });
    slipway.checkServices.functions.set(
      FUNCTION,
      (event) => (events.push(event), { hasCrashed: false, payload: '{"verdict":"pass"}' }),
    );
    await create();
    world.afterSend = (what) =>
      slipway.checkServices.alarms.set(ALARM, {
        state: what === 'version 2' ? 'ALARM' : 'OK',
        reason: '7 > 5.',
      });
    const operation = await slipway.apply(
      at(2, [
        { name: 'pager', cloudwatch_alarm: { name: 'shop-5xx' } },
        { name: 'smoke', lambda: { function_arn: FUNCTION } },
      ]),
    );
    expect(operation.error).toMatch(
      /^Check "pager" failed 3 times: ALARM: 7 > 5 at .* is healthy on what it ran before/,
    );
    expect(events[0]).toEqual({ cluster: 'one', check: 'smoke', stage: 'before', operation: operation.id });
  });
});

describe('a cluster that needs attention', () => {
  it('is offered a retry only while that would go on with its upgrade', async () => {
    const { slipway, world, driver, create } = await startShop();
    await create();
    world.brokenVersion = 2;
    driver.upgrade.planRollback = () => ({ impossible: 'Toys do not go back.' });
    const { id } = await slipway.apply(toy({ version: 2 }));
    expect((await slipway.get('one')).attention).toMatchObject({
      operation: id,
      commands: [`slipway logs ${id}`, 'slipway retry one'],
    });
    await slipway.apply(toy({ version: 2 }), { digest: 'stale' });
    expect((await slipway.get('one')).attention).toMatchObject({
      operation: id,
      commands: [`slipway logs ${id}`, 'slipway apply -f FILE --retry'],
    });
  });

  it('names the operation that left it half done, and no later one that changed nothing', async () => {
    const { slipway, driver, create } = await startShop();
    await create();
    driver.actions.scale.check = async () => failed('No capacity.');
    const { id } = await slipway.apply(toy({ nodes: 2 }));
    await slipway.apply(toy({ nodes: 3 }), { digest: 'stale' });
    expect(await slipway.get('one')).toMatchObject({
      status: 'failed',
      attention: { operation: id, reason: expect.stringContaining('No capacity.') },
    });
  });
});

describe('the logs of a failure', () => {
  it("hold the vendor's error whole and the machines' logs from before the rollback, masked and bounded", async () => {
    const { slipway, world, driver, create } = await startShop();
    await create();
    const complaint = `${'It went wrong. '.repeat(400)}The cause: ${TOKEN} has expired.`;
    driver.actions.version.check = async () =>
      world.cluster.version === 2 ? failed(complaint) : { status: 'done' };
    driver.logs = async () => [
      { source: 'node 1', text: `${'noise\n'.repeat(500_000)}on ${world.cluster.version}: ${TOKEN}` },
    ];
    const operation = await slipway.apply(toy({ version: 2 }));
    expect(operation.error).not.toContain('The cause');

    const { items } = await slipway.call<any>('GET', `operations/${operation.id}/logs`);
    expect(items[0].text).toBe(complaint.replace(TOKEN, '${secret:TOKEN}'));
    expect(items[1].text).toMatch(/\[\d+ characters left out\][^]*on 2: \$\{secret:TOKEN\}$/);
    expect(items[1].text.length).toBeLessThan(100_100);
  });

  it('are no reason to hold up a rollback when they cannot be read', async () => {
    const { slipway, world, driver, create } = await startShop();
    await create();
    world.brokenVersion = 2;
    driver.logs = () => Promise.reject(new Error('no route'));
    const { id, status } = await slipway.apply(toy({ version: 2 }));
    expect(status).toBe('rolled-back');
    expect((await slipway.call<any>('GET', `operations/${id}/logs`)).items[0].text).toMatch(
      /could not be read.*no route/,
    );
  });
});
