/** A kind small enough to read at a glance, whose vendor is an object. Its one call is a delta, so a repeat shows. */
import * as z from 'zod';
import { diff } from '../../shared/model/diff.ts';
import { done, failed, pending, started } from '../../shared/model/driver.ts';
import { startHarness } from '../support/harness.ts';

const specSchema = z.strictObject({
  version: z.int().default(1),
  nodes: z.int().default(1),
  zone: z.string().default('a'),
  addons: z.array(z.string()).default([]),
});

export async function startToy({ timeScale }: { timeScale?: number } = {}) {
  const world = {
    cluster: undefined as any,
    sent: [] as string[],
    readyAt: 0,
    busySeconds: 30,
    health: () => done,
    /** Runs inside every call that changes something, after its effect. */
    afterSend: (_what: string): unknown => undefined,
    /** Runs before every observation. It may throw, or return 'deny' for a false not-found. */
    beforePoll: (): unknown => undefined,
    brokenVersion: 0,
  };

  const action = (isReached, change) => ({
    goal: z.any(),
    deadlineSeconds: 100 * 3600,
    async start(context, goal) {
      if (isReached(goal)) return started;
      const apply = change(goal);
      await context.send(async () => {
        const what = apply();
        world.sent.push(what);
        world.readyAt = context.clock.after(world.busySeconds);
        await world.afterSend(what);
      });
      return started;
    },
    async check(context) {
      if (context.clock.now() < world.readyAt) return pending('busy');
      return world.cluster?.version === world.brokenVersion ? failed('That version does not boot.') : done;
    },
  });

  const step = (phase, name, goal?, more = {}) => ({
    phase,
    action: name,
    subject: name,
    title: name,
    goal,
    ...more,
  });
  const effects = { version: 'upgrade', zone: 'replace' };
  const driver: any = {
    version: 1,
    state: z.object({}),
    actions: {
      create: action(
        () => world.cluster,
        (spec) => () => ((world.cluster = { ...spec, nodes: 0, addons: [] }), 'create'),
      ),
      scale: action(
        (nodes) => world.cluster.nodes === nodes,
        (nodes) => {
          const delta = nodes - world.cluster.nodes;
          return () => ((world.cluster.nodes += delta), `scale ${delta}`);
        },
      ),
      addon: action(
        (addon) => world.cluster.addons.includes(addon),
        (addon) => () => (world.cluster.addons.push(addon), `addon ${addon}`),
      ),
      version: action(
        (version) => world.cluster.version === version,
        (version) => () => ((world.cluster.version = version), `version ${version}`),
      ),
      delete: action(
        () => !world.cluster,
        () => () => ((world.cluster = undefined), 'delete'),
      ),
    },
    observe: async () =>
      world.beforePoll() === 'deny'
        ? undefined
        : world.cluster && { id: 'toy-1', spec: structuredClone(world.cluster), outputs: {}, facts: {} },
    adopt: async () => undefined,
    health: () => world.health(),
    plan: {
      apply({ spec, observed }) {
        const now = observed?.spec ?? { ...spec, nodes: 0, addons: [] };
        const missing = spec.addons.filter((addon) => !now.addons.includes(addon));
        const steps = [
          !observed && step('provision', 'create', spec),
          now.version !== spec.version && step('upgrade', 'version', spec.version),
          now.nodes !== spec.nodes && step('configure', 'scale', spec.nodes),
          ...missing.map((addon) => step('configure', 'addon', addon, { title: addon, batch: 'addons' })),
        ];
        return {
          steps: steps.filter(Boolean),
          changes: diff(now, spec, ([key]) => effects[key] ?? 'in-place'),
        };
      },
      delete: () => [step('teardown', 'delete', undefined, { destructive: true })],
    },
    upgrade: {
      planRollback: ({ spec }) => ({ steps: [step('rollback', 'version', spec.version)] }),
      specAfter: (previous, desired) => ({ ...previous, version: desired.version }),
    },
    preflight: {},
  };
  const kind = {
    name: 'toy',
    title: 'Toy',
    spec: specSchema,
    connection: z.strictObject({ key: z.string() }),
    publicConnectionFields: [],
    driver,
  };

  const slipway = await startHarness({ simulate: [], kinds: [kind], timeScale });
  await slipway.setConnection('toys', { kind: 'toy', key: 'the-key-to-the-toy-box' });
  return { slipway, world, kind, driver, step };
}

export function toy(spec = {}, more = {}) {
  return { kind: 'toy', name: 'one', connection: 'toys', spec, ...more };
}

/** The same, with a cluster already made. */
export async function startToyWith(manifest = toy()) {
  const scene = await startToy();
  await scene.slipway.apply(manifest);
  scene.world.sent.length = 0;
  return scene;
}

export const isAt = (phase) => (event) => event.phase === phase;

export const secondsTaken = ({ createdAt, finishedAt }: any) =>
  (Date.parse(finishedAt) - Date.parse(createdAt)) / 1000;
