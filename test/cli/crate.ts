/** A kind with a little of everything that the commands reach. Its vendor is a map, and responds at once. */
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import * as z from 'zod';
import castaiAks from '../../shared/kinds/castai-aks/kind.ts';
import k0s from '../../shared/kinds/k0s/kind.ts';
import { trustHostQuery } from '../../shared/kinds/k0s/trust-host.ts';
import { diff } from '../../shared/model/diff.ts';
import { done, failed } from '../../shared/model/driver.ts';
import { SlipwayError } from '../../shared/model/errors.ts';

const TASKS = ['backup', 'restore', 'rotate'];
export const BROKEN_VERSION = '6.6';

interface Crate {
  spec: any;
  /** The uploads that reached it, by their paths. */
  files: Record<string, string>;
  data: string;
  rotated: string[];
}

export const world = { crates: new Map<string, Crate>(), hostKey: 'SHA256:first', backups: 0, isDown: false };

const specSchema = z.strictObject({
  version: z.string().default('1.0'),
  nodes: z.int().default(1),
  note: z.string().optional(),
  sources: z.array(z.string()).default([]),
  files: z.array(z.strictObject({ relativePath: z.string(), sha256: z.string(), mode: z.int() })).default([]),
});

const action = (work) => ({
  goal: z.any(),
  deadlineSeconds: 36_000,
  async start(context, goal) {
    await context.send(async () => work(context, world.crates.get(context.name), goal));
    return done;
  },
  check: async () => done,
});
const step = (phase, name, goal?) => ({ phase, action: name, subject: name, title: `Run ${name}`, goal });

const driver = {
  version: 1,
  state: z.object({ pinned: z.string().default('SHA256:first') }),
  actions: {
    put: action(async ({ name, spec, files }, crate) => {
      const contents = {};
      for (const { relativePath, sha256 } of spec.files)
        contents[relativePath] = await text(await files.readUpload(sha256));
      world.crates.set(name, {
        data: '',
        rotated: [],
        ...crate,
        spec: structuredClone(spec),
        files: contents,
      });
    }),
    delete: action(({ name }) => world.crates.delete(name)),
    backup: action(({ files }, crate) =>
      files.saveBackup(`b-${(world.backups += 1)}`, Readable.from([Buffer.from(crate.data)])),
    ),
    restore: action(async ({ files }, crate, id) => (crate.data = await text(await files.readBackup(id)))),
    rotate: action((_, crate, only) => crate.rotated.push(only ?? 'all')),
  },
  async observe({ name }) {
    if (world.isDown) throw new SlipwayError('vendor', 'The warehouse is closed.');
    const crate = world.crates.get(name);
    return crate && { id: name, spec: structuredClone(crate.spec), outputs: {}, facts: {} };
  },
  adopt: async () => undefined,
  health: ({ observed }) => (observed.spec.version === BROKEN_VERSION ? failed('It does not boot.') : done),
  plan: {
    apply({ spec, observed }) {
      if (!observed) return { steps: [step('provision', 'put')], changes: [] };
      const changes = diff(observed.spec, spec, ([key]) => (key === 'version' ? 'upgrade' : 'in-place'));
      const phase = observed.spec.version === spec.version ? 'configure' : 'upgrade';
      const put = { ...step(phase, 'put'), ...(spec.nodes === 0 && { destructive: true }) };
      return { steps: changes.length > 0 ? [put] : [], changes };
    },
    delete: () => [step('teardown', 'delete')],
  },
  upgrade: {
    planRollback: () => ({ steps: [step('rollback', 'put')] }),
    specAfter: (previous, desired) => ({ ...previous, version: desired.version }),
  },
  tasks: Object.fromEntries(TASKS.map((task) => [task, (_, subject) => [step('configure', task, subject)]])),
  kubeconfig: async ({ name }) => `apiVersion: v1\ncurrent-context: ${name}\n`,
  preflight: {
    async connection({ connection }) {
      if (connection.key === 'wrong-key') throw new SlipwayError('vendor', 'The warehouse refused the key.');
      return 'Listed the crates.';
    },
  },
};

const trustHost = {
  ...trustHostQuery,
  async run({ state: { pinned }, saveState }, { host, fingerprint }) {
    if (fingerprint === world.hostKey) await saveState({ pinned: fingerprint });
    const trusted = [pinned, fingerprint].includes(world.hostKey);
    return { host, algorithm: 'ssh-ed25519', fingerprint: world.hostKey, pinned, trusted };
  },
};

/** It has no command of its own, and its input schema refuses its own output. */
const weigh = {
  summary: 'Weigh a crate',
  grant: 'read',
  input: z.strictObject({ unit: z.enum(['kg', 'lb']), with_lid: z.stringbool().optional() }),
  output: z.object({ weight: z.string() }),
  run: async (_, { unit, with_lid }) => ({ weight: `${with_lid === true ? 12 : 10} ${unit}` }),
};

export const crateKind = {
  name: 'crate',
  title: 'Crate',
  spec: specSchema,
  connection: z.strictObject({ key: z.string() }),
  publicConnectionFields: [],
  tasks: TASKS,
  queries: { 'trust-host': trustHost, weigh },
  flags: k0s.flags,
  requires: { tools: castaiAks.requires!.tools },
  attachFiles: async (spec, find) => ({ ...spec, files: (await Promise.all(spec.sources.map(find))).flat() }),
  driver,
};
