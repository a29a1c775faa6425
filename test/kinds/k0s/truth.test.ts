/** Hosts that mislead, and changes made behind Slipway's back. */
import { describe, expect, it, onTestFinished } from 'vitest';
import type { FaultRequest } from '../../../shared/model/faults.ts';
import { startK0s } from '../../../shared/kinds/k0s/simulator/simulator.ts';
import {
  at,
  begin,
  controller,
  expectStatus,
  host,
  manifest,
  MINOR,
  NAME,
  node,
  OLD,
  PATCH,
  worker,
} from './scene.ts';

const single = [host('single', 1)];
const pair = [controller(1), worker(11)];

type Scene = Awaited<ReturnType<typeof begin>>;

/** One host at a time, so that a fault strikes the host that it was armed for. */
const IN_TURN = { concurrency: 1 };

/** The cluster after a preview, which stores what it observes even if it then fails. */
async function check({ slipway }: Scene, hosts: object[]) {
  await slipway.plan(manifest(hosts, IN_TURN)).catch(() => undefined);
  return slipway.get(NAME);
}

/** Asks for a fault before each connection and each command to one host. */
function mislead({ lab }: Scene, number: number, faultNow: () => FaultRequest | false | undefined) {
  lab.beforeReply = (address) => {
    lab.faults.clear();
    const fault = address === at(number) && faultNow();
    if (fault) lab.faults.arm(fault);
  };
}

const EMPTY = { type: 'false-not-found' } as const;

/** The host looks empty to these probes from now on, each of which is a connection and a command. */
function emptyFor(scene: Scene, number: number, probes: number[]) {
  let replies = 0;
  mislead(scene, number, () => probes.includes(Math.ceil(++replies / 2)) && EMPTY);
}

describe('a reply that says nothing', () => {
  it('from the controller does not fail the upgrade of a worker, though wait_timeout passes', async () => {
    const scene = await begin(pair, IN_TURN);
    const { events, versions, cordoned } = scene;
    const faults: FaultRequest[] = [
      { type: 'foreign-page' },
      { type: 'foreign-page', status: 403 },
      { type: 'empty-reply' },
      { type: 'unauthorized' },
      EMPTY,
    ];
    const left = faults.flatMap((fault) => Array<FaultRequest>(4).fill(fault));
    mislead(scene, 1, () => events(/\.11 start/).length > 0 && left.shift());
    await scene.apply(pair, { ...IN_TURN, version: PATCH });
    expect([left, versions(), cordoned()]).toEqual([[], [PATCH, PATCH], []]);
  });

  it('is never taken for a join token or for a backup', async () => {
    const { slipway, lab, apply, cluster } = await begin([controller(1)]);
    const execute = lab.execute.bind(lab);
    const silenced = new Set([/token create/, /cat \S+k0s_backup_/]);
    lab.execute = (address, user, command, input) => {
      for (const pattern of silenced)
        if (pattern.test(command + input.toString()) && silenced.delete(pattern))
          lab.faults.arm({ type: 'empty-reply' });
      return execute(address, user, command, input);
    };
    await apply(pair);
    expect(Object.keys(cluster().nodes)).toEqual([node(11)]);
    expectStatus(await slipway.run('backup', NAME));
    expect(silenced.size).toBe(0);
    const [{ id }] = (await slipway.call('GET', `clusters/${NAME}/backups`)).items;
    expectStatus(await slipway.run('restore', NAME, { backup: id }));
  });
});

describe('a host that looks empty', () => {
  it('is not forgotten: an imported cluster is still recognised afterwards', async () => {
    const scene = await begin(single);
    const { slipway, lab, cluster, events } = scene;
    expectStatus(await slipway.run('forget', NAME));
    expectStatus(await slipway.import(manifest(single), cluster().id));
    lab.faults.arm({ type: 'false-not-found', times: 3 });
    await scene.apply(single);
    expect(lab.faults.armed).toEqual([]);
    expect(events(/./)).toEqual([]);
  });

  it('is reset by a delete that has never seen it otherwise', async () => {
    const { slipway, lab, events } = await begin(single);
    const execute = lab.execute.bind(lab);
    lab.execute = (address, user, command, input) => {
      if (lab.clusters().length > 0 && input.includes('uname') && lab.host(address).jobs.length === 0)
        lab.faults.arm({ type: 'false-not-found' });
      return execute(address, user, command, input);
    };
    expectStatus(await slipway.run('delete', NAME));
    expect(events(/reset/)).toEqual([`${at(1)} reset`]);
    expect(lab.calls.map(({ summary }) => summary)).toContain(`root@${at(1)} reset-if-owned`);
  });

  it("is not reset if it has become another cluster's, whether or not it shows that", async () => {
    const scene = await begin([...pair, worker(13)], IN_TURN);
    const { slipway, lab, events } = scene;
    for (const number of [11, 13]) lab.reinstall(at(number));
    expectStatus(
      await slipway.apply({ ...manifest([controller(2), worker(11), worker(13)]), name: 'other' }),
    );
    slipway.pass(130);
    emptyFor(scene, 13, [1, 2]);
    expectStatus(await slipway.run('delete', NAME));
    expect(lab.calls.map(({ summary }) => summary)).toContain(`root@${at(13)} reset-if-owned`);
    expect(events(/reset/)).toEqual([`${at(1)} reset`]);
  });

  it('is drained before it is removed, and holds up an upgrade until it is skipped', async () => {
    const scene = await begin([...pair, worker(13)], IN_TURN);
    const { slipway, lab, events, apply } = scene;
    emptyFor(scene, 13, [2, 3]);
    await apply(pair, IN_TURN);
    expect(events(/drain|reset/)).toEqual([`${at(1)} drain ${node(13)}`, `${at(13)} reset`]);

    lab.reinstall(at(11));
    slipway.pass(60);
    await expect(slipway.plan(manifest(pair, { version: PATCH }))).rejects.toThrow(`--skip-host ${at(11)}`);
  });
});

it('refuses a connection that finds the hosts empty, and warns of one that meets other host keys', async () => {
  const { slipway, lab } = await begin(single);
  const other = await startK0s({ clock: slipway.clock });
  onTestFinished(() => other.close());
  const strange = other.host(at(1)).hostKeys;
  const connect = () => slipway.setConnection('sandbox-k0s', other.connection);
  other.host(at(1)).hostKeys = lab.host(at(1)).hostKeys;
  await expect(connect()).rejects.toThrow(`cannot see "${NAME}"`);
  other.host(at(1)).hostKeys = strange;
  expect(await connect()).toMatchObject({ warning: expect.stringContaining('has changed') });
});

it('is unhealthy when a member is down, and unknown when nothing shows that', async () => {
  const scene = await begin(pair);
  const { slipway, lab, kill } = scene;
  const health = async (hosts = pair) => (await check(scene, hosts)).health;
  slipway.pass(60);
  lab.host(at(13)).isDown = true;
  expect(await health([...pair, worker(13)]), 'a proposed host').toMatchObject({ status: 'healthy' });

  for (const number of [1, 11]) {
    mislead(scene, number, () => EMPTY);
    expect(await health(), `${at(number)} looks empty`).toMatchObject({ status: 'unknown' });
  }
  lab.beforeReply = undefined;
  lab.faults.clear();

  kill(11);
  expect(await health()).toMatchObject({ status: 'unhealthy', reason: expect.stringContaining(at(11)) });
  kill(1);
  expect(await health()).toMatchObject({ status: 'unknown' });
});

it('shows the version that runs, and goes back to it', async () => {
  const scene = await begin(single);
  const { slipway, lab, cluster, shell, versions } = scene;
  lab.actOutside(cluster().id, 'upgrade');
  await shell(
    1,
    "cp /usr/local/bin/k0s /tmp/k0s; sed 's/33.5/33.9/' /tmp/k0s > /usr/local/bin/k0s; chmod 755 /usr/local/bin/k0s",
  );
  expect((await check(scene, single)).runningVersion).toBe(PATCH);
  await shell(1, 'mv /tmp/k0s /usr/local/bin/k0s');

  const next = manifest(single, { version: 'v1.33.6+k0s.0' });
  lab.faults.arm({ type: 'fail-upgrade' });
  lab.faults.arm({ type: 'fail-rollback' });
  expectStatus(await slipway.apply(next), 'needs-attention');
  // Nothing runs now, so the retry has only the binaries to go by.
  lab.faults.arm({ type: 'fail-upgrade' });
  expectStatus(await slipway.run('retry', NAME), 'rolled-back');
  expect(versions()).toEqual([PATCH]);
  expect((await slipway.get(NAME)).spec).toMatchObject({ version: OLD });
});

it('says what its steps disturb, and what cancelling a minor upgrade would do', async () => {
  const { slipway, after } = await begin(pair);
  const plan = await slipway.plan(manifest([controller(1, { environment: { A: 'b' } })], { version: PATCH }));
  const having = (effect: string) =>
    plan.steps.filter((step) => step[effect]).map(({ title }) => title.split(' ')[0]);
  expect(having('disruptive')).toEqual(['Upgrade']);
  expect(having('destructive')).toEqual(['Remove']);
  expect(plan.changes).toContainEqual(expect.objectContaining({ path: 'spec.hosts', effect: 'delete' }));

  const outcomes: unknown[] = [];
  for (const [version, restore_backup] of [
    [MINOR, false],
    ['v1.35.0+k0s.0', true],
  ] as const) {
    after(new RegExp(`start ${version.slice(0, 5)}`), async () => {
      outcomes.push((await slipway.history(NAME))[0].onCancel?.outcome);
    });
    expectStatus(
      await slipway.apply({ ...manifest(pair, { version }), lifecycle: { upgrade: { restore_backup } } }),
    );
  }
  expect(outcomes).toEqual(['needs-attention', 'restores-backup']);
});

it('uncordons after a failed drain that the API does not show yet, and waits for a member to be listed', async () => {
  const { slipway, lab, cordoned, apply } = await begin([controller(1)]);
  lab.faults.arm({ type: 'lagging-list', seconds: 45 });
  expect((await slipway.apply(manifest(pair))).error).toContain(`node ${node(11)} has not registered`);
  slipway.pass(45);
  await apply(pair);

  lab.faults.arm({ type: 'stale-reads', seconds: 60 });
  lab.host(at(1)).failing['k0s kubectl drain'] = 'the disruption budget is spent';
  expectStatus(
    await slipway.apply(manifest([controller(1), worker(11, { environment: { A: 'b' } })])),
    'failed',
  );
  expect([lab.faults.armed, cordoned()]).toEqual([[], []]);
});

it("keeps a service's other settings, and masks a secret at the end of a long error", async () => {
  const { slipway, lab, shell, read, apply, connect } = await begin(single);
  const path = '/etc/systemd/system/k0scontroller.service.d/env.conf';
  await shell(1, `mkdir -p $(dirname ${path}); printf '[Service]\\nLimitNOFILE=9\\n' > ${path}`);
  await apply([host('single', 1, { environment: { A: '' } })]);
  expect(await read(1, path)).toBe('[Service]\nLimitNOFILE=9\nEnvironment="A="\n');

  await connect({ secrets: { TOKEN: 'hunter2-'.repeat(30) } });
  lab.host(at(1)).failing['k0s install'] = `${'x'.repeat(800)}\n${'hunter2-'.repeat(30)}`;
  const { error } = await slipway.apply(manifest(single));
  expect(error).toContain('x\n${secret:TOKEN} (exit status 1)');
  expect(error).not.toContain('hunter2');
});
