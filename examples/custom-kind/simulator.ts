/** Acme's API on loopback. It shares no code with the driver, or it would share the driver's mistakes. */
import { randomUUID } from 'node:crypto';
import {
  Faults,
  parseRequest,
  Rejection,
  startHttpVendor,
  TimelineStore,
  z,
  type Handler,
  type OutsideAction,
  type Reply,
  type Routes,
  type Simulator,
  type SimulatorOptions,
} from 'slipway/kind';

const TOKEN = 'acme-sandbox-token';
/** How long any change takes. */
const WORK_SECONDS = 60;

const settingsSchema = z.strictObject({
  version: z.string(),
  nodes: z.int().min(1),
  init_script: z.string().nullable(),
});
const creationSchema = settingsSchema.extend({
  name: z.string(),
  tags: z.record(z.string(), z.string()),
  init_script: z.string().nullable().default(null),
});
const patchSchema = settingsSchema.partial().extend({ request_id: z.string() });
const clusterSchema = creationSchema.extend({
  id: z.string(),
  status: z.enum(['creating', 'running', 'updating', 'failed', 'deleting']),
  request_id: z.string().optional(),
});
type Cluster = z.infer<typeof clusterSchema>;

export interface AcmeSimulator extends Simulator {
  clusters(): Cluster[];
}

const OUTSIDE_CHANGES: Record<OutsideAction, (cluster: Cluster) => Partial<Cluster>> = {
  change: ({ nodes }) => ({ nodes: nodes + 1 }),
  upgrade: ({ version }) => ({ version: `1.${minorOf(version) + 1}` }),
  break: () => ({ status: 'failed' }),
  repair: () => ({ status: 'running' }),
};

export async function startAcme(options: SimulatorOptions): Promise<AcmeSimulator> {
  const faults = new Faults();
  // The store supplies the lagging reads and lists, and the server the faults of the transport.
  const store = new TimelineStore({ ...options, faults }, clusterSchema);
  const server = await startHttpVendor({
    faults,
    routes: routesOf(store, faults),
    errorReply: (status, message) => error(status, 'BadRequest', message),
    admit({ headers }) {
      if (headers.authorization !== `Bearer ${TOKEN}`)
        throw new Rejection(error(401, 'BadToken', 'The token is not valid.'));
    },
  });

  return {
    ...server,
    connection: { kind: 'acme', endpoint: server.endpoint, token: TOKEN },
    clusters: () => store.allActual(),
    removeCluster: (id) => store.remove(id),
    actOutside(id, action) {
      const change = OUTSIDE_CHANGES[action](store.existing(id));
      store.set({ ...store.existing(id), ...change });
      return `Set ${JSON.stringify(change)}.`;
    },
    truthOf(id) {
      const { version, status } = store.existing(id);
      if (status === 'failed') return { version, condition: 'broken' };
      return { version, condition: status === 'running' ? 'healthy' : 'busy' };
    },
  };
}

function routesOf(store: TimelineStore<Cluster>, faults: Faults): Routes {
  const notFound = error(404, 'NoSuchCluster', 'There is no such cluster.');

  /** A change is judged by the cluster as it really is, whatever reads show. */
  function changing(handle: (cluster: Cluster, body: unknown) => void): Handler {
    return ({ body }, id) => {
      if (store.denies(id)) return notFound;
      const cluster = store.actual(id);
      if (!cluster) throw new Rejection(notFound);
      handle(cluster, body);
      return { status: 202, body: {} };
    };
  }

  return {
    'GET /clusters': () => ({ status: 200, body: store.listed() }),

    'GET /clusters/:id': (_request, id) => {
      const cluster = store.denies(id) ? undefined : store.visible(id);
      return cluster ? { status: 200, body: cluster } : notFound;
    },

    'POST /clusters': ({ body }) => {
      const cluster: Cluster = { ...parse(creationSchema, body), id: randomUUID(), status: 'creating' };
      if (store.allActual().some(({ name }) => name === cluster.name)) throw conflict('The name is taken.');
      store.run(cluster, [[WORK_SECONDS, { status: 'running' }]]);
      return { status: 201, body: cluster };
    },

    'PATCH /clusters/:id': changing((cluster, body) => {
      const changed = { ...cluster, ...parse(patchSchema, body) };
      if (!['running', 'failed'].includes(cluster.status))
        throw conflict(`The cluster is ${cluster.status}.`);
      const rise = minorOf(changed.version) - minorOf(cluster.version);
      const fails = rise !== 0 && faults.take(rise > 0 ? 'fail-upgrade' : 'fail-rollback');
      store.run({ ...changed, status: 'updating' }, [
        [WORK_SECONDS, { status: fails ? 'failed' : 'running' }],
      ]);
    }),

    'DELETE /clusters/:id': changing((cluster) => {
      if (cluster.status !== 'deleting')
        store.run({ ...cluster, status: 'deleting' }, [[WORK_SECONDS, null]]);
    }),
  };
}

function error(status: number, code: string, message: string): Reply {
  return { status, body: { code, message } };
}

function conflict(message: string): Rejection {
  return new Rejection(error(409, 'Conflict', message));
}

function parse<T>(schema: z.ZodType<T>, body: unknown): T {
  return parseRequest(schema, body, (fields) => error(400, 'BadRequest', JSON.stringify(fields)));
}

function minorOf(version: string): number {
  return Number(version.split('.')[1]);
}
