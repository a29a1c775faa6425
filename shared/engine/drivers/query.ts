/** Requests that a driver serves while the caller waits. The result may be a credential, so it is never stored. */
import * as z from 'zod';
import { errorCodeSchema, messageOf, SlipwayError } from '../../model/errors.ts';
import type { QueryRequest } from '../../model/services.ts';
import { kindNamed, load, withSchemas } from '../../model/kind.ts';
import type { Manifest } from '../../model/manifest.ts';
import { parse } from '../../model/validation.ts';
import type { ClusterRecord } from '../../store/records.ts';
import { prepareConnectionChange } from '../connections/change.ts';
import { accessThrough } from './services.ts';
import { openSession, type DriverSession } from './session.ts';
import { Masking } from '../secrets/masking.ts';
import type { Runtime } from '../runtime.ts';
import { noSuchCluster, readManifest, readOptionalManifest } from '../stored.ts';
import { saveDriverState } from '../operations/record.ts';

/** Leaves a margin within the API's 29-second timeout. */
const QUERY_SECONDS = 22;

const replySchema = z.union([
  z.object({ error: z.string(), code: errorCodeSchema }),
  z.object({ answer: z.unknown() }),
]);
type Reply = z.infer<typeof replySchema>;

/** Runs in the API function: sends the query to the step function, and waits for the result. */
export async function sendQuery<Result>(
  runtime: Runtime,
  name: string,
  request: QueryRequest,
  schema: z.ZodType<Result>,
): Promise<Result> {
  const reply = replySchema.parse(await runtime.askStep(name, request));
  if ('error' in reply) throw new SlipwayError(reply.code, reply.error);
  return schema.parse(reply.answer);
}

/** Runs in the step function. `name` is the name of a cluster or of a connection. */
export async function serveQuery(runtime: Runtime, name: string, request: QueryRequest): Promise<Reply> {
  try {
    if (request.about === 'connection') return { answer: await checkConnection(runtime, name) };
    if (request.about === 'connection-change')
      return { answer: await prepareConnectionChange(runtime, name, request.candidate) };
    return { answer: await queryCluster(runtime, name, request) };
  } catch (error) {
    if (!(error instanceof SlipwayError)) throw error;
    return { error: error.message, code: error.code };
  }
}

async function checkConnection(runtime: Runtime, name: string): Promise<string> {
  const stored = await runtime.store.connections.reveal(name);
  if (!stored) throw new SlipwayError('not-found', `There is no connection named "${name}".`);
  const kind = await withSchemas(kindNamed(runtime.kinds, stored.kind));
  const masking = new Masking(kind, stored);
  const driver = await load(kind.driver);
  try {
    const checked = await driver.preflight?.connection?.(
      accessThrough(runtime, kind, name, stored, masking, QUERY_SECONDS),
    );
    return masking.redact(
      checked ?? 'It is well formed. This kind needs a cluster to test it against the vendor.',
    );
  } catch (error) {
    throw new SlipwayError(
      error instanceof SlipwayError ? error.code : 'internal',
      masking.redact(messageOf(error)),
    );
  }
}

async function queryCluster(
  runtime: Runtime,
  cluster: string,
  request: Exclude<QueryRequest, { about: 'connection' | 'connection-change' }>,
): Promise<unknown> {
  const record = await runtime.store.clusters.get(cluster);
  if (record?.manifest === undefined) throw noSuchCluster(cluster);
  const manifest = await readManifest(runtime, cluster, record.manifest);
  const session = await openForQuery(runtime, record, manifest);
  const { driver, context } = session;
  const unable = (what: string): SlipwayError =>
    new SlipwayError('refused', `A cluster of kind ${manifest.kind} has no ${what}.`);

  return session.call(async (): Promise<unknown> => {
    if (request.about === 'kubeconfig') {
      if (!driver.kubeconfig) throw unable('kubeconfig');
      return driver.kubeconfig(context);
    }
    const query = session.kind.queries?.[request.query];
    if (!query) throw unable(`query "${request.query}"`);
    return query.output.parse(await query.run(context, parse(query.input, request.input, 'The query')));
  });
}

async function openForQuery(
  runtime: Runtime,
  record: ClusterRecord,
  stored: Manifest,
): Promise<DriverSession> {
  return openSession(runtime, record, stored, {
    // An open operation may be adding a host that the stored spec does not have yet.
    previous: await readOptionalManifest(runtime, record.name, record.open?.desired),
    toleratesMissingSecrets: true,
    seconds: QUERY_SECONDS,
    async save(state) {
      if (await saveDriverState(runtime, record, state)) return;
      throw new SlipwayError('locked', `An operation on "${record.name}" got in between. Try again.`);
    },
  });
}
