import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { driver } from '../../../shared/kinds/k0s/driver.ts';
import { World } from '../../../shared/kinds/k0s/simulator/world.ts';
import { specSchema } from '../../../shared/kinds/k0s/spec/spec.ts';
import { TransientError } from '../../../shared/model/errors.ts';
import { Faults } from '../../../shared/model/faults.ts';
import { startHarness } from '../../support/harness.ts';
import { poll } from '../poll.ts';
import { at, begin, controller, expectStatus, host, manifest, NAME, OLD, PATCH, worker } from './scene.ts';

const HOSTS = [controller(1), worker(11), worker(12)];

async function opened(hosts = HOSTS) {
  const scene = await begin(hosts);
  return { ...scene, ...(await poll(scene.slipway, driver, manifest(hosts))) };
}

describe('the Kubernetes API', () => {
  it('is read on a controller, with no effect there', async () => {
    const { lab, list, version, withApi } = await opened();
    lab.calls.length = 0;
    expect(await version()).toBe('v1.33.4+k0s');
    expect(lab.calls.map(({ summary }) => summary)).toEqual(Array(2).fill(`root@${at(1)} read`));
    expect((await list('api/v1/nodes')).map(({ status }) => status.nodeInfo.kubeletVersion)).toEqual(
      Array(2).fill('v1.33.4+k0s'),
    );
    expect(await list('api/v1/pods', { labelSelector: 'tier in (web, db),!other' })).toHaveLength(3);
    const metrics: any = await withApi((api) => api.read({ path: ['metrics'], form: 'text' }));
    expect(metrics.text).toMatch(/^# TYPE apiserver_request_total/);
    expect(lab.calls.filter(({ mutating }) => mutating)).toEqual([]);
  });

  it('passes a name on as it is, whatever a shell would make of it', async () => {
    const { withApi, read } = await opened();
    const path = ['api', 'v1', 'nodes', "x'$(touch ran)'"];
    expect(await withApi((api) => api.read({ path }))).toMatchObject({ status: 404 });
    expect(await read(1, '/ran')).toBeUndefined();
  });

  it.each([
    ['Forbidden', 403],
    ['Expired', 410],
    ['ServiceUnavailable', 503],
  ])("turns kubectl's %s into a response", async (reason, code) => {
    const { lab, withApi } = await opened();
    lab.host(at(1)).failing['k0s kubectl --request-timeout=30s'] = `Error from server (${reason}): not now`;
    const { status, text }: any = await withApi((api) => api.read({ path: ['version'] }));
    expect([status, JSON.parse(text)]).toMatchObject([code, { kind: 'Status', message: 'not now' }]);
  });

  it('has no response if kubectl got none, or if no controller is up', async () => {
    const { lab, version, kill } = await opened();
    lab.host(at(1)).failing['k0s kubectl --request-timeout=30s'] = 'The connection to the server was refused';
    await expect(version()).rejects.toThrow(TransientError);
    kill(1);
    await expect(version()).rejects.toThrow(/No controller is ready. Cannot reach 192.0.2.1/);
  });

  it('goes to the next controller if the first is down', async () => {
    const { kill, available } = await opened([controller(1), controller(2), controller(3), worker(11)]);
    kill(1);
    expect(await available()).toBe(3);
  });

  it('keeps many reads within the channels that sshd allows', async () => {
    const { lab, withApi } = await opened();
    let [open, most] = [0, 0];
    lab.beforeReply = async () => {
      most = Math.max(most, (open += 1));
      await new Promise((resolve) => setTimeout(resolve, 30));
      open -= 1;
    };
    const responses = await withApi((api) =>
      Promise.all(Array.from({ length: 24 }, () => api.read({ path: ['version'] }))),
    );
    expect(responses.map(({ status }) => status)).toEqual(Array(24).fill(200));
    expect(most).toBeLessThan(10);
  });
});

describe('a spec', () => {
  const specOf = (hosts: object[], more?: object) => specSchema.parse(manifest(hosts, more).spec);

  it('drains only if it has a worker, and allows it', () => {
    const specs = [
      specOf(HOSTS),
      specOf(HOSTS, { no_drain: true }),
      specOf([host('single', 1)]),
      specOf([host('controller+worker', 1)]),
    ];
    expect(specs.map((spec) => driver.kubernetes!.drains(spec))).toEqual([true, false, false, false]);
  });

  it('gives each object of its manifests with its place', () => {
    const manifests = [{ kind: 'A' }, '${secret:LATER}', 'kind: B\n---\nkind: List\nitems: [{ kind: C }]'];
    expect(driver.kubernetes!.objects!(specOf(HOSTS, { manifests }))).toEqual([
      { path: 'manifests[0]', object: { kind: 'A' } },
      { path: 'manifests[2]', object: { kind: 'B' } },
      { path: 'manifests[2]', object: { kind: 'C' } },
    ]);
  });
});

describe('break-application', () => {
  it('lasts from the first upgraded host until the rollback, while the hosts stay healthy', async () => {
    const { slipway, lab, apply, available, cluster, versions } = await opened();
    lab.faults.arm({ type: 'break-application', times: 2 });
    let early: unknown;
    slipway.once(
      () => versions().includes(PATCH) && lab.world.isUp(lab.host(at(1))),
      async () => (early = [versions(), await available()]),
    );
    await apply(HOSTS, { version: PATCH });
    expect(early).toEqual([[PATCH, OLD, OLD], 0]);
    expect([await available(), lab.truthOf(cluster().id).condition]).toEqual([0, 'healthy']);
    expect(lab.faults.armed).toMatchObject([{ times: 1 }]);

    expectStatus(await slipway.run('rollback', NAME));
    expect(await available()).toBe(3);
  });

  it('ends when the version moves on', async () => {
    const { lab, apply, available } = await opened();
    lab.faults.arm({ type: 'break-application' });
    await apply(HOSTS, { version: PATCH });
    await apply(HOSTS, { version: 'v1.33.6+k0s.0' });
    expect(await available()).toBe(3);
  });

  it("is kept in the sandbox's folder", async () => {
    const vendorFolder = await mkdtemp(join(tmpdir(), 'slipway-k0s-'));
    onTestFinished(() => rm(vendorFolder, { recursive: true }));
    const slipway = await startHarness({ simulate: ['k0s'], vendorFolder });
    const hosts = [host('single', 1)];
    await slipway.apply(manifest(hosts));
    slipway.simulator('k0s').faults.arm({ type: 'break-application' });
    expectStatus(await slipway.apply(manifest(hosts, { version: PATCH })));
    await slipway.close();
    const world = new World(slipway.clock, new Faults(), join(vendorFolder, 'k0s'));
    expect(world.clusters.all()).toMatchObject([{ breakingVersion: PATCH }]);
  });
});
