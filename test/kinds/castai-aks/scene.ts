import { expect } from 'vitest';
import { addRevision } from '../../../shared/kinds/castai-aks/simulator/helm.ts';
import { resourcesOfType } from '../../../shared/kinds/castai-aks/simulator/resource-manager.ts';
import type { CastaiAksSimulator } from '../../../shared/kinds/castai-aks/simulator/simulator.ts';
import type { ToolCall } from '../../../shared/model/services.ts';
import { startHarness } from '../../support/harness.ts';
import { BASE } from './fixtures.ts';

export type Scene = Awaited<ReturnType<typeof begin>>;

/** Slipway and the simulator, with the cluster `shop` onboarded if a spec is given. */
export async function begin(created?: object) {
  const slipway = await startHarness({ simulate: ['castai-aks'] });
  const vendor = slipway.simulator<CastaiAksSimulator>('castai-aks');
  const { world, tools } = vendor;
  const helmCalls: ToolCall[] = [];
  const standIn = tools.helm;
  tools.helm = (call, signal) => (helmCalls.push(call), standIn(call, signal));

  const manifest = (spec: object) => ({
    kind: 'castai-aks',
    name: 'shop',
    connection: 'sandbox-castai-aks',
    spec: { ...BASE, ...spec },
  });
  const release = (name: string) => world.aks('shop').releases.find((candidate) => candidate.name === name)!;
  const head = (name: string): any => release(name)?.revisions.at(-1);
  const cluster = (): any => world.registrations.all().findLast(({ isArchived }) => !isArchived);
  async function ending(status: string, running: ReturnType<typeof slipway.apply>) {
    const operation = await running;
    expect(operation.status, operation.error).toBe(status);
    return operation;
  }

  const scene = {
    slipway,
    vendor,
    world,
    helmCalls,
    manifest,
    release,
    head,
    cluster,
    plan: (spec: object) => slipway.plan(manifest(spec)),
    apply: (spec: object, status = 'succeeded', query = {}) =>
      ending(status, slipway.apply(manifest(spec), query)),
    run: (verb: string, status = 'succeeded', query = {}) => ending(status, slipway.run(verb, 'shop', query)),
    connect: (fields: object) =>
      slipway.setConnection('sandbox-castai-aks', { ...vendor.connection, ...fields }),
    outputs: async (): Promise<any> => (await slipway.get('shop')).outputs,
    status: () => world.statusOf(cluster()),
    resources: (type: string): any[] => resourcesOfType(world, type),
    passwords: () => world.applications.all().flatMap(({ passwords }) => passwords),
    /** The summaries of the calls that changed something, or tried to. */
    mutations: (pattern = /./) =>
      vendor.calls.filter(({ mutating, summary }) => mutating && pattern.test(summary)),
    helmRuns: (verb: string) => helmCalls.filter(({ args }) => args[0] === verb).map(({ args }) => args[1]),
    /** A `helm upgrade --install` by somebody else. */
    deployByHand: (name: string, change: { version?: string; values?: object }) => {
      const aks = world.aks('shop');
      const before = head(name) ?? { chart: name, version: '0.1.0', values: {} };
      const content = { ...before, ...change, values: { ...before.values, ...change.values } };
      addRevision(world, aks, { name, namespace: 'castai-agent' }, content);
      world.kubernetes.save(aks);
    },
  };
  if (created) await scene.apply(created);
  return scene;
}
