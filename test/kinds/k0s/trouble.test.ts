import { describe, expect, it } from 'vitest';
import { binary, RELEASE_URL } from '../../../shared/kinds/k0s/simulator/releases.ts';
import {
  at,
  begin,
  controller,
  expectStatus,
  host,
  manifest,
  NAME,
  node,
  OLD,
  PATCH,
  worker,
} from './scene.ts';

const pair = [controller(1), worker(11)];

describe('a host that drops off', () => {
  it('is named, with its error, before anything changes', async () => {
    const { slipway, lab, apply } = await begin();
    const hosts = [...pair, worker(12), worker(13)];
    lab.host(at(12)).isDown = true;
    await expect(slipway.plan(manifest(hosts))).rejects.toThrow(
      /^Cannot reach 192\.0\.2\.12: .*Channel open failure[^;]*$/,
    );
    expect(lab.calls.filter(({ mutating }) => mutating)).toEqual([]);

    await apply(pair);
    lab.calls.length = 0;
    const operation = await slipway.apply(manifest(hosts, { version: PATCH }));
    expect(operation.error).toMatch(/Cannot reach 192\.0\.2\.12: .*Nothing was changed/);
    expect(lab.calls.filter(({ mutating }) => mutating)).toEqual([]);
  });

  it('is waited for in the middle of a create and of an upgrade, and nothing is done twice', async () => {
    const { slipway, lab, events, cordoned, versions, apply } = await begin();
    const dropAt = (number: number, summary: RegExp) =>
      slipway.once(
        () => lab.calls.some((call) => summary.test(call.summary)),
        () => {
          lab.host(at(number)).isDown = true;
          const until = slipway.clock.after(15);
          slipway.once(
            () => slipway.clock.now() > until,
            () => (lab.host(at(number)).isDown = false),
          );
        },
      );
    dropAt(1, /\.1 install/);
    await apply(pair);
    dropAt(11, /\.11 swap/);
    await apply(pair, { version: PATCH });
    expect(events(/initialise|reset|drain| stop/)).toEqual([
      `${at(1)} initialise`,
      `${at(1)} stop`,
      `${at(1)} drain ${node(11)}`,
      `${at(11)} stop`,
    ]);
    expect(versions()).toEqual([PATCH, PATCH]);
    expect(cordoned()).toEqual([]);
  });

  it('does not keep a delete from the others, and is reported with those that failed (k0sctl#807)', async () => {
    const { slipway, lab, events, kill } = await begin([...pair, worker(12)]);
    kill(11);
    lab.host(at(12)).failing['k0s reset'] = 'device or resource busy';
    const operation = await slipway.run('delete', NAME);
    expectStatus(operation, 'failed');
    expect(operation.error).toMatch(
      /192\.0\.2\.12: Error: device or resource busy.*Cannot reach 192\.0\.2\.11/,
    );
    expect(events(/reset/)).toEqual([`${at(1)} reset`]);

    lab.host(at(12)).failing = {};
    expectStatus(await slipway.run('delete', NAME, { skip_hosts: at(11) }));
    expect(events(/reset/)).toEqual([`${at(1)} reset`, `${at(12)} reset`]);
  });

  it('leaves etcd when it is skipped, and its address can be used again (terraform-provider-k0s#95)', async () => {
    const hosts = [controller(1), controller(2), controller(3)];
    const { slipway, lab, world, cluster, kill, apply } = await begin(hosts);
    kill(3);
    await expect(slipway.plan(manifest(hosts.slice(0, 2)))).rejects.toThrow(`--skip-host ${at(3)}`);
    const risky = {
      ...manifest(hosts, { config: { spec: { telemetry: { enabled: false } } } }),
      lifecycle: { deadlines: { update: '2s' } },
    };
    expect((await slipway.apply(risky, { skip_hosts: at(3) })).error).toContain('would cost etcd its quorum');

    await apply(hosts.slice(0, 2), {}, { skip_hosts: at(3) });
    expect(cluster()).toMatchObject({ etcd: [at(1), at(2)], controlNodes: [node(1), node(2)] });
    lab.reinstall(at(3));
    lab.host(at(3)).isDown = false;
    await apply(hosts);

    // Rebuilt behind Slipway's back, it is still a member of etcd.
    lab.reinstall(at(1));
    await apply(hosts);
    expect(lab.clusters()).toHaveLength(1);
    expect(cluster().etcd).toEqual([at(2), at(3), at(1)]);
    expect(world.harm).toEqual([]);
  });
});

describe('an upgrade that is interrupted', () => {
  it('resumes when its execution is killed while a node is cordoned', async () => {
    const { slipway, events, cordoned, versions, after, apply } = await begin(pair);
    let cordonedThen;
    after(/drain/, async () => {
      cordonedThen = cordoned();
      await slipway.stopExecutions();
    });
    expectStatus(await slipway.apply(manifest(pair, { version: PATCH })), 'needs-attention');
    expect(cordonedThen).toEqual([node(11)]);
    await apply(pair, { version: PATCH });
    expect(events(/ (stop|reset|backup|initialise)$/)).toEqual([
      `${at(1)} backup`,
      `${at(1)} stop`,
      `${at(11)} stop`,
    ]);
    expect(versions()).toEqual([PATCH, PATCH]);
    expect(cordoned()).toEqual([]);
  });

  it('resumes when every step dies after its work and before it returns', async () => {
    const { slipway, lab, events, cordoned, apply } = await begin(pair);
    let deaths = 0;
    slipway.intercept = async (_name, _event, invoke) => {
      const sent = lab.calls.filter(({ mutating }) => mutating).length;
      const result = await invoke();
      if (lab.calls.filter(({ mutating }) => mutating).length === sent) return result;
      deaths += 1;
      throw new Error('Killed');
    };
    await apply(pair, { version: PATCH });
    expect(deaths).toBeGreaterThan(5);
    expect(events(/ (stop|reset|backup|initialise)$/)).toEqual([
      `${at(1)} backup`,
      `${at(1)} stop`,
      `${at(11)} stop`,
    ]);
    expect(cordoned()).toEqual([]);
  });

  it('goes on from a service that is installed but stopped (k0sctl#362)', async () => {
    const hosts = [host('single', 1)];
    const { slipway, lab, versions, events } = await begin(hosts);
    lab.host(at(1)).failing['systemctl start'] = 'Job for k0scontroller.service canceled.';
    expectStatus(await slipway.apply(manifest(hosts, { version: PATCH })), 'needs-attention');
    expect(versions()).toEqual([]);
    lab.host(at(1)).failing = {};
    expectStatus(await slipway.run('retry', NAME));
    expect(versions()).toEqual([PATCH]);
    expect(events(/reset|initialise/)).toEqual([]);
  });

  it("uncordons a node whose drain fails, and leaves someone else's cordon alone", async () => {
    const hosts = [...pair, worker(12)];
    const { slipway, lab, cluster, cordoned, events, apply } = await begin(hosts);
    cluster().nodes[node(12)].unschedulable = true;
    lab.host(at(1)).failing['k0s kubectl drain'] =
      "Cannot evict pod as it would violate the pod's disruption budget.";
    const changed = [controller(1), ...[11, 12].map((number) => worker(number, { environment: { A: 'b' } }))];
    expect((await slipway.apply(manifest(changed))).error).toContain('disruption budget');
    expect(events(/stop/)).toEqual([]);
    expect(cordoned()).toEqual([node(12)]);

    lab.host(at(1)).failing = {};
    await apply(changed);
    expect(cordoned()).toEqual([node(12)]);
  });

  it('stops nothing when a download does not match its checksum', async () => {
    const hosts = [host('single', 1)];
    const { slipway, lab, events } = await begin(hosts);
    lab.world.web.set(
      `${RELEASE_URL}/${encodeURIComponent(PATCH)}/k0s-${PATCH}-amd64`,
      `${binary(PATCH, 'amd64')}# damaged\n`,
    );
    const operation = await slipway.apply(manifest(hosts, { version: PATCH }));
    expectStatus(operation, 'failed');
    expect(operation.error).toMatch(/192\.0\.2\.1: The checksum of .* is [0-9a-f]{64}, not [0-9a-f]{64}/);
    expect(events(/stop/)).toEqual([]);
  });
});

describe('a host that does not come up', () => {
  it('fails within wait_timeout, with its log, and holds no lock (k0sctl#572, k0sctl#882)', async () => {
    const { slipway, events, apply } = await begin();
    const config = (password: string) => ({
      spec: { storage: { type: 'kine', kine: { dataSource: `postgres://k:${password}@db` } } },
    });
    const before = slipway.clock.now();
    const operation = await slipway.apply(
      manifest([controller(1)], { config: config('wrong-password'), wait_timeout: '3m' }),
    );
    expect(operation.error).toMatch(/Not ready after 3m.*password authentication failed/);
    expect(slipway.clock.secondsSince(before)).toBeGreaterThan(180);
    await apply([controller(1)], { config: config('right') });
    expect(events(/initialise|reset/)).toEqual([`${at(1)} initialise`]);
  });

  it('costs neither the new leader nor a worker that is merely NotReady its data', async () => {
    const { slipway, lab, cluster, events, apply, shell } = await begin();
    lab.host(at(11)).failing['k0s install'] = 'no space left on device';
    expect((await slipway.apply(manifest(pair))).error).toContain('no space left');
    expect(cluster().tokens).toEqual({});
    lab.host(at(11)).failing = {};
    expectStatus(await slipway.run('retry', NAME));

    await shell(11, 'systemctl stop k0sworker');
    slipway.pass(60);
    const tokens = events(/token create/).length;
    expect((await slipway.apply(manifest(pair, { version: PATCH }))).error).toContain(
      `${at(11)}: k0s is not running`,
    );
    await apply(pair);
    expect(events(/^192\.0\.2\.11 start/).at(-1)).toContain(OLD);
    expect(events(/token create/)).toHaveLength(tokens);
    expect(events(/initialise|reset/)).toEqual([`${at(1)} initialise`]);
  });
});
