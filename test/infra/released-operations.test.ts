/**
 * Operations that the release e7365cb began are finished by the present code.
 *
 * test/fixtures/operations/record.ts made the fixtures. It ran each scenario to its end on that release's own code,
 * and at chosen moments saved the table, the secrets, the simulator's files and each execution's state and payload.
 * A moment holds only what changed since the one before. Never edit a fixture.
 */
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { marshall } from '@aws-sdk/util-dynamodb';
import { describe, expect, it } from 'vitest';
import { readTemplate } from '../../infra/local/template.ts';
import { PATHS } from '../../infra/paths.ts';
import { startHarness, type Harness } from '../support/harness.ts';
import { temporaryFolder } from '../support/temporary-folder.ts';

const FIXTURES = join(PATHS.root, 'test', 'fixtures', 'operations', 'e7365cb');
const read = (name) => JSON.parse(readFileSync(join(FIXTURES, `${name}.json`), 'utf8'));
const RELEASED_DEFINITIONS = read('machines');
const { machines: PRESENT_MACHINES, table } = readTemplate();

const running = (version, more = {}) => ({ state: 'running', version, ...more });
const CREATED = [running('3.7.0', { ports: { ssh: true }, workers: [{ count: 2 }] })];
const succeeded = (type, more = {}) => ({ type, status: 'succeeded', ...more });

/** How the last operation on the cluster `a` ends, and the vendor's clusters then. `release` ends its wait. */
const SCENARIOS: Record<string, { outcome: object; atVendor: object[]; release?; thenCalls?: string[] }> = {
  create: { outcome: succeeded('create'), atVendor: CREATED },
  'create-with-lost-response': { outcome: succeeded('create'), atVendor: CREATED },
  update: {
    outcome: succeeded('update'),
    atVendor: [
      running('3.7.0', {
        head: { instanceType: 'm5.4xlarge' },
        ports: { ssh: false, kafka: true },
        workers: [{ count: 1 }, { count: 2 }],
      }),
    ],
  },
  upgrade: { outcome: succeeded('upgrade'), atVendor: [running('3.8.0', { workers: [{ count: 2 }] })] },
  'failing-upgrade': { outcome: { type: 'upgrade', status: 'rolled-back' }, atVendor: CREATED },
  // Hopsworks cannot roll back an upgrade that has succeeded.
  'cancelled-upgrade': {
    outcome: { type: 'upgrade', status: 'needs-attention' },
    atVendor: [running('3.8.0')],
  },
  'cancelled-update': {
    outcome: { type: 'update', status: 'cancelled' },
    atVendor: [{ state: 'stopped', head: { instanceType: 'm5.2xlarge' } }],
  },
  replace: { outcome: succeeded('replace'), atVendor: [running('3.7.0', { os: 'centos' })] },
  delete: { outcome: succeeded('delete'), atVendor: [] },
  approval: {
    release: (slipway, { waiting }) =>
      slipway.request('POST', `/v1/clusters/a/approve?digest=${waiting.digest}`, undefined, {}, 'reviewer'),
    thenCalls: ['POST /api/clusters/*/ports'],
    outcome: succeeded('update', { approvedBy: 'reviewer' }),
    atVendor: [running('3.7.0', { ports: { ssh: false } })],
  },
  window: {
    release: (slipway) => slipway.tickAt('2030-01-12T02:00Z'),
    thenCalls: ['POST /api/backups', 'POST /api/clusters/*/upgrade', 'POST /api/clusters/*/workers'],
    outcome: succeeded('upgrade'),
    atVendor: [running('3.8.0')],
  },
  'drift-repair': { outcome: succeeded('update', { requestedBy: 'schedule:drift' }), atVendor: CREATED },
  expiry: { outcome: succeeded('delete', { requestedBy: 'schedule:expiry' }), atVendor: [] },
  rollout: {
    outcome: succeeded('upgrade', { requestedBy: expect.stringMatching(/^rollout:ro-/) }),
    atVendor: [running('3.8.0'), running('3.8.0')],
  },
  'ocean-ecs-upgrade': {
    outcome: succeeded('upgrade'),
    atVendor: [{ settings: { compute: { launchSpecification: { imageId: 'ami-02' } } } }],
  },
  'tanzu-aks-update': {
    outcome: succeeded('update'),
    atVendor: [
      { pools: [{ fullName: { name: 'spot' } }, { fullName: { name: 'system' }, spec: { count: 3 } }] },
    ],
  },
  'castai-aks-create': { outcome: succeeded('create'), atVendor: [{ name: 'shop' }] },
};

/** One part of the saved state, as it was at the last of these moments. */
function stateOf(moments, part): [string, any][] {
  const state = Object.assign({}, ...moments.map((moment) => moment[part]));
  return Object.entries(state).filter(([, value]) => value !== null);
}

/** The release's machines. An input `{ enter: PAYLOAD }` starts in the state that the saved execution was in. */
function releasedMachines(executions) {
  return PRESENT_MACHINES.map(({ arn }) => {
    const name = arn.split('-').at(-1)!;
    const { StartAt, States } = RELEASED_DEFINITIONS[name];
    const Next = executions.find(({ machine }) => machine === name)?.state ?? StartAt;
    const entrance = {
      'Saved?': {
        Type: 'Choice',
        Choices: [{ Variable: '$.enter', IsPresent: true, Next: 'Enter' }],
        Default: StartAt,
      },
      Enter: { Type: 'Pass', InputPath: '$.enter', Next },
    };
    return { arn, definition: { StartAt: 'Saved?', States: { ...States, ...entrance } } };
  });
}

async function restore({ kind, connection }, moments, machines) {
  const vendorFolder = temporaryFolder();
  for (const [file, content] of stateOf(moments, 'vendor')) {
    mkdirSync(dirname(join(vendorFolder, kind, file)), { recursive: true });
    writeFileSync(join(vendorFolder, kind, file), JSON.stringify(content));
  }
  const slipway = await startHarness({ simulate: [kind], vendorFolder, machines });
  const vendor = slipway.simulator(kind);
  const { now, faults } = moments.at(-1);
  slipway.pass(slipway.clock.secondsUntil(Date.parse(now)));
  for (const fault of faults) vendor.faults.arm(fault);

  // A simulator has a new port at every start, and Tanzu's a new token.
  const reconnected = (text) =>
    ['endpoint', 'api_token'].reduce(
      (result, field) => result.replaceAll(connection[field], vendor.connection[field]),
      text,
    );
  for (const [name, value] of stateOf(moments, 'secrets')) slipway.secrets.set(name, reconnected(value));
  for (const [, item] of stateOf(moments, 'items')) {
    const Item = marshall(JSON.parse(reconnected(JSON.stringify(item))));
    await slipway.stack.database.call('PutItem', { TableName: table.TableName, Item });
  }
  return slipway;
}

const DEPLOYMENTS = {
  /** A local service restarts: its executions are gone, and the tick starts them again. */
  'on the present definitions': {
    machinesFor: () => PRESENT_MACHINES,
    resume: (slipway: Harness) => slipway.tickAt(slipway.clock.now() + 61_000),
  },
  /** On AWS an execution keeps its definition, and calls the new function with its old payload. No tick helps it. */
  "on the release's definitions": {
    machinesFor: releasedMachines,
    async resume(slipway: Harness, executions) {
      const started = executions.map(({ machine, name, payload }) =>
        slipway.stack.stepFunctions.call('StartExecution', {
          stateMachineArn: PRESENT_MACHINES.find(({ arn }) => arn.endsWith(`-${machine}`))!.arn,
          name,
          input: JSON.stringify({ enter: payload }),
        }),
      );
      await Promise.all(started);
      await slipway.idle();
    },
  },
};

const withoutIds = (call) => call.replaceAll(/[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/g, '*');

describe.each(Object.entries(DEPLOYMENTS))('%s', (_title, deployment) => {
  for (const [name, { outcome, atVendor, release, thenCalls = [] }] of Object.entries(SCENARIOS)) {
    const recording = read(name);
    for (const [index, { at, executions, calls }] of recording.moments.entries()) {
      it(`${name}, saved at ${at}, is finished with the calls that were left`, async () => {
        const moments = recording.moments.slice(0, index + 1);
        const slipway = await restore(recording, moments, deployment.machinesFor(executions));
        const vendor = slipway.simulator(recording.kind);
        const mutations = () => vendor.calls.filter(({ mutating }) => mutating).map(({ summary }) => summary);
        const latest = async () => (await slipway.history('a'))[0];

        await deployment.resume(slipway, executions);
        if (release) {
          expect(await latest()).toMatchObject({ status: 'waiting', waiting: { for: name } });
          expect(mutations()).toEqual([]);
          await release(slipway, await latest());
          await slipway.idle();
        }

        expect(await latest()).toMatchObject(outcome);
        if (!release) expect((await latest()).status, 'as the release ended it').toBe(recording.status);
        expect(vendor.clusters()).toMatchObject(atVendor);
        expect([...calls, ...mutations()].map(withoutIds)).toEqual(
          [...recording.calls, ...thenCalls].map(withoutIds),
        );
        expect(slipway.logs.filter((line) => line.includes('The invocation failed'))).toEqual([]);
        expect((await slipway.call('GET', 'clusters')).items.filter(({ operation }) => operation)).toEqual(
          [],
        );
        const { items: rollouts } = await slipway.call('GET', 'rollouts');
        expect(rollouts).toMatchObject(name === 'rollout' ? [{ status: 'succeeded' }] : []);
      });
    }
  }
});
