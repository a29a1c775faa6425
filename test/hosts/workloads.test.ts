/** The `workloads` check against real controllers. Each verdict stands beside the status that they wrote. */
import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import { probeWorkloads } from '../../shared/engine/upgrade-checks/probes/workloads.ts';
import { resultsOf } from '../checks/scene.ts';
import { startToy, toy } from '../engine/toy.ts';
import { listing, startCluster, type Cluster } from './readiness/cluster.ts';
import { addNode, addWorkload, PATIENTLY, runPods, setPodState } from './support/kube-nodes.ts';

const TYPES = ['deployments', 'statefulsets', 'daemonsets'];

let cluster: Cluster;
/** Every check here runs with these three grants and no other. */
let token: string;
beforeAll(async () => {
  cluster = await startCluster();
  for (const name of ['worker', 'other']) await addNode(cluster.call, name);
  token = await cluster.tokenWith([listing('apps', ...TYPES)]);
});
afterAll(() => cluster?.stop());

async function verdictOn(namespaces: string[], selector?: string, as = token) {
  const { verdict, value } = await probeWorkloads(
    { namespaces, selector, ready_within: '5m' },
    cluster.api(as),
  );
  return `${verdict}: ${value}`;
}

const PASS = 'pass: 1 workload is ready';

/** One workload named `app`, in a namespace of its own. */
async function create(type: string, namespace: string, spec: object = {}) {
  const { call } = cluster;
  await call('POST', '/api/v1/namespaces', { metadata: { name: namespace } });
  await addWorkload(call, type, namespace, 'app', spec);
  const path = `/apis/apps/v1/namespaces/${namespace}/${type}/app`;
  const change = (changed: object) => call('PATCH', path, { spec: changed });
  return {
    change,
    verdict: () => verdictOn([namespace]),
    run: (count: number, unready = 0) => runPods(call, namespace, count, { unready }),
    set: (pod: string, state: 'ready' | 'unready') => setPodState(call, namespace, pod, state),
    release: () => change({ template: { metadata: { annotations: { release: '2' } } } }),
    /** Waits until the controller has seen the spec and written these fields. `undefined` is one that it leaves out. */
    reaches: (fields: object) =>
      vi.waitFor(async () => {
        const { metadata, status } = await call('GET', path);
        expect(status.observedGeneration).toBe(metadata.generation);
        expect(Object.fromEntries(Object.keys(fields).map((key) => [key, status[key]]))).toEqual(fields);
        return status;
      }, PATIENTLY),
  };
}

const having = (condition: object) => expect.arrayContaining([expect.objectContaining(condition)]);
const FINISHED = having({ reason: 'NewReplicaSetAvailable' });
const STALLED = having({ reason: 'ProgressDeadlineExceeded' });

/** A toy cluster on version 1, whose Kubernetes API is the real one. Its clock is virtual. */
async function startSite() {
  const { slipway, world, driver } = await startToy();
  driver.kubernetes = { withApi: (_context, work) => work(cluster.api(token)), drains: () => false };
  await slipway.apply(toy());
  world.sent.length = 0;
  const upgrade = (workloads: object) =>
    slipway.apply(toy({ version: 2 }, { lifecycle: { upgrade: { checks: [{ name: 'apps', workloads }] } } }));
  return { slipway, world, upgrade };
}

describe('a Deployment', () => {
  it('passes only with all its pods, though Kubernetes leaves out a zero and calls it Available sooner', async () => {
    const app = await create('deployments', 'counted', { replicas: 4 });
    await app.reaches({ replicas: 4, availableReplicas: undefined, readyReplicas: undefined });
    expect(await app.verdict()).toBe('unready: Deployment counted/app has 0 of 4 pods available');

    const pods = await app.run(4, 1);
    await app.reaches({ availableReplicas: 3, conditions: having({ type: 'Available', status: 'True' }) });
    expect(await app.verdict()).toBe('unready: Deployment counted/app has 3 of 4 pods available');

    await app.set(pods[3], 'ready');
    await app.reaches({ availableReplicas: 4 });
    expect(await app.verdict()).toBe(PASS);
  });

  it('is not ready while an old pod serves for the new one, and passes once it is replaced', async () => {
    const app = await create('deployments', 'rolling');
    await app.run(1);
    await app.reaches({ availableReplicas: 1 });
    await app.release();
    await app.reaches({ replicas: 2, updatedReplicas: 1, availableReplicas: 1 });
    expect(await app.verdict()).toBe('unready: Deployment rolling/app has pods that are not up to date');

    await app.run(1);
    await app.reaches({ replicas: 1, updatedReplicas: 1, availableReplicas: 1 });
    expect(await app.verdict()).toBe(PASS);
  });

  it('passes while paused, unless a change is held back', async () => {
    const app = await create('deployments', 'paused');
    await app.run(1);
    await app.change({ paused: true });
    await app.reaches({ availableReplicas: 1, conditions: having({ reason: 'DeploymentPaused' }) });
    expect(await app.verdict()).toBe(PASS);

    await app.release();
    await app.reaches({ availableReplicas: 1, updatedReplicas: undefined });
    expect(await app.verdict()).toBe('unready: Deployment paused/app has pods that are not up to date');
  });

  it('fails at once past its progress deadline, and passes if it then gets its pods', async () => {
    const app = await create('deployments', 'stalled', { progressDeadlineSeconds: 1 });
    await app.reaches({ conditions: STALLED });
    expect(await app.verdict()).toBe(
      'fail: Deployment stalled/app has 0 of 1 pods available, and is past its progress deadline',
    );

    await app.run(1);
    await app.reaches({ availableReplicas: 1, conditions: FINISHED });
    expect(await app.verdict()).toBe(PASS);
  });
});

describe('pods that fail after a finished rollout', () => {
  it('never pass the progress deadline, so `ready_within` rolls the upgrade back', async () => {
    const app = await create('deployments', 'crashing', { progressDeadlineSeconds: 1 });
    const [pod] = await app.run(1);
    await app.reaches({ conditions: FINISHED });
    const { world, upgrade } = await startSite();
    let whileDown: unknown;
    world.afterSend = async (what) => {
      if (what === 'version 2') {
        await app.set(pod, 'unready');
        await app.reaches({ availableReplicas: undefined });
        // A longer deadline, which began later, runs out meanwhile.
        const witness = await create('deployments', 'witness', { progressDeadlineSeconds: 3 });
        await witness.reaches({ conditions: STALLED });
      } else {
        whileDown = (await app.reaches({})).conditions;
        await app.set(pod, 'ready');
        await app.reaches({ availableReplicas: 1 });
      }
    };

    const operation = await upgrade({ namespaces: ['crashing'], ready_within: '2m' });
    expect(whileDown).toEqual(FINISHED);
    expect(operation.status).toBe('rolled-back');
    expect(operation.error).toMatch(/^Check "apps" failed 3 times: Deployment crashing\/app has 0 of 1 pods/);
    expect(resultsOf(operation)).toEqual([
      'before pass×1',
      'soak unknown×4',
      'soak fail×3',
      'rollback pass×1',
    ]);
  });

  it('are no failure if they are back within it', async () => {
    const app = await create('deployments', 'moving');
    const [pod] = await app.run(1);
    await app.reaches({ conditions: FINISHED });
    const { slipway, world, upgrade } = await startSite();
    let polls = 0;
    world.afterSend = () => app.set(pod, 'unready').then(() => app.reaches({ availableReplicas: undefined }));
    slipway.once(
      ({ phase }: any) => phase === 'gate' && (polls += 1) === 5,
      () => app.set(pod, 'ready').then(() => app.reaches({ availableReplicas: 1 })),
    );

    const operation = await upgrade({ namespaces: ['moving'], ready_within: '2m' });
    expect(operation.status).toBe('succeeded');
    expect(resultsOf(operation)).toEqual(['before pass×1', 'soak unknown×4', 'soak pass×1']);
  });
});

describe('a StatefulSet', () => {
  it('needs all its pods, on the new revision', async () => {
    const app = await create('statefulsets', 'set', { replicas: 2 });
    await app.reaches({ replicas: 1, readyReplicas: undefined });
    expect(await app.verdict()).toBe('unready: StatefulSet set/app has 0 of 2 pods available');
    await app.run(2);
    await app.reaches({ readyReplicas: 2 });
    expect(await app.verdict()).toBe(PASS);

    // This holds the rollout while every pod is ready.
    await app.change({ minReadySeconds: 3600 });
    await app.release();
    await app.reaches({ readyReplicas: 2, updatedReplicas: undefined });
    expect(await app.verdict()).toBe('unready: StatefulSet set/app has pods that are not up to date');

    await app.change({ minReadySeconds: 0 });
    await app.run(2);
    const status = await app.reaches({ readyReplicas: 2, updatedReplicas: 2 });
    expect(status.currentRevision).toBe(status.updateRevision);
    expect(await app.verdict()).toBe(PASS);
  });

  it('with a partition needs only the pods above it updated, though its revisions differ', async () => {
    const updateStrategy = { rollingUpdate: { partition: 2 } };
    const app = await create('statefulsets', 'partition', { replicas: 3, updateStrategy });
    await app.run(3);
    await app.change({ minReadySeconds: 3600 });
    await app.release();
    await app.reaches({ readyReplicas: 3, updatedReplicas: undefined });
    expect(await app.verdict()).toBe('unready: StatefulSet partition/app has pods that are not up to date');

    await app.change({ minReadySeconds: 0 });
    await app.run(1);
    const status = await app.reaches({ readyReplicas: 3, updatedReplicas: 1 });
    expect(status.currentRevision).not.toBe(status.updateRevision);
    expect(await app.verdict()).toBe(PASS);
  });
});

describe('a DaemonSet', () => {
  it('needs an available pod on each node, up to date', async () => {
    const updateStrategy = { rollingUpdate: { maxSurge: 1, maxUnavailable: 0 } };
    const app = await create('daemonsets', 'daemons', { updateStrategy });
    await app.reaches({ desiredNumberScheduled: 2, numberAvailable: undefined });
    expect(await app.verdict()).toBe('unready: DaemonSet daemons/app has 0 of 2 pods available');
    await app.run(2);
    await app.reaches({ numberAvailable: 2 });
    expect(await app.verdict()).toBe(PASS);

    await app.release();
    await app.reaches({ numberAvailable: 2, updatedNumberScheduled: undefined });
    expect(await app.verdict()).toBe('unready: DaemonSet daemons/app has pods that are not up to date');

    await app.run(2);
    await app.reaches({ numberAvailable: 2, updatedNumberScheduled: 2 });
    expect(await app.verdict()).toBe(PASS);
  });

  it('that no node matches is left out, and is not enough for its namespace', async () => {
    const app = await create('daemonsets', 'no-nodes');
    await app.change({ template: { spec: { nodeSelector: { gpu: 'yes' } } } });
    await app.reaches({ desiredNumberScheduled: 0 });
    expect(await app.verdict()).toBe('fail: namespace no-nodes has no workload that wants a pod');
  });
});

it.each([
  ['statefulsets', { replicas: 2 }, 'readyReplicas', 'updatedReplicas'],
  ['daemonsets', {}, 'numberAvailable', 'updatedNumberScheduled'],
])('OnDelete excuses the old pods of %s, and not a missing one', async (type, spec, ready, updated) => {
  const app = await create(type, `on-delete-${type}`, { ...spec, updateStrategy: { type: 'OnDelete' } });
  const [pod] = await app.run(2);
  await app.release();
  await app.reaches({ [ready]: 2, [updated]: undefined });
  expect(await app.verdict()).toBe(PASS);

  await app.set(pod, 'unready');
  await app.reaches({ [ready]: 1 });
  expect(await app.verdict()).toMatch(/^unready: .* has 1 of 2 pods available$/);
});

describe('what matches', () => {
  beforeAll(async () => {
    const app = await create('deployments', 'shop');
    await app.run(1);
    await app.reaches({ availableReplicas: 1 });
  });

  it('is nothing in a misspelt namespace, which lists without an error, and that fails', async () => {
    expect((await cluster.call('GET', '/apis/apps/v1/namespaces/shpo/deployments')).items).toEqual([]);
    expect(await verdictOn(['shop', 'shpo'])).toBe('fail: namespace shpo has no workload that wants a pod');
    expect(await verdictOn(['shop'])).toBe(PASS);
  });

  it('leaves out a Deployment with no replicas, which calls itself Available', async () => {
    const app = await create('deployments', 'idle', { replicas: 0 });
    await app.reaches({ replicas: undefined, conditions: having({ type: 'Available', status: 'True' }) });
    expect(await app.verdict()).toBe('fail: namespace idle has no workload that wants a pod');

    await addWorkload(cluster.call, 'deployments', 'idle', 'busy');
    await runPods(cluster.call, 'idle', 1);
    await expect.poll(app.verdict, PATIENTLY).toBe(PASS);
  });

  it('is narrowed by a selector, and one that matches nothing fails', async () => {
    await addWorkload(cluster.call, 'deployments', 'shop', 'broken');
    expect(await verdictOn(['shop'])).toMatch(/^unready: Deployment shop\/broken /);
    expect(await verdictOn(['shop'], 'app in (app, other),!canary')).toBe(PASS);
    expect(await verdictOn(['shop'], 'app=ap')).toBe(
      'fail: namespace shop has no workload that matches app=ap and wants a pod',
    );
  });

  it.each([
    [{ namespaces: ['shpo'] }, 'fail', 'namespace shpo has no workload'],
    [{ namespaces: ['shop'], selector: 'app in (' }, 'unknown', 'HTTP 400'],
  ])('refuses an upgrade before anything changes: %j', async (workloads, verdict, reason) => {
    const { world, upgrade } = await startSite();
    const operation = await upgrade(workloads);
    expect(operation).toMatchObject({ status: 'failed', error: expect.stringContaining(reason) });
    expect([resultsOf(operation), world.sent]).toEqual([[`before ${verdict}×3`], []]);
  });

  it.each(TYPES)('cannot be told without `list` on %s', async (type) => {
    const lesser = await cluster.tokenWith([listing('apps', ...TYPES.filter((other) => other !== type))]);
    await expect(verdictOn(['shop'], 'app=app', lesser)).rejects.toThrow(
      RegExp(`HTTP 403.*cannot list resource "${type}"`),
    );
  });
});

// Last, as it stops the controllers.
it('does not trust a good status that is about an older spec', async () => {
  const apps = [];
  for (const type of TYPES) {
    const app = await create(type, `unseen-${type}`);
    await app.run(type === 'daemonsets' ? 2 : 1);
    await expect.poll(app.verdict, PATIENTLY).toBe(PASS);
    apps.push(app);
  }
  await cluster.restart({ controllers: false });
  for (const app of apps) {
    expect(await app.verdict()).toBe(PASS);
    const { metadata, status } = await app.release();
    expect(status.observedGeneration).toBe(metadata.generation - 1);
    expect(await app.verdict()).toMatch(/^unready: .* has a change that its controller has not seen$/);
  }
});
