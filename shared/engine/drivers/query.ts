/** Requests that a driver serves while the caller waits. The result may be a credential, so it is never stored. */
import * as z from 'zod';
import { errorCodeSchema, SlipwayError } from '../../model/errors.ts';
import type { QueryRequest } from '../../model/services.ts';
import { parse } from '../../model/validation.ts';
import { prepareConnectionChange } from '../connections/change.ts';
import { refused } from '../errors.ts';
import { saveDriverState } from '../operations/record.ts';
import type { Runtime } from '../runtime.ts';
import { exportVault, importVault } from '../state/vaults.ts';
import { noSuchCluster, readManifest, readOptionalManifest, requireCluster } from '../stored.ts';
import { withConnection, type OpenConnection } from './connection.ts';
import { discover } from './discovery.ts';
import { openSession } from './session.ts';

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
    if (request.about === 'connection')
      return { answer: await withConnection(runtime, name, QUERY_SECONDS, checkConnection) };
    if (request.about === 'discovery')
      return {
        answer: await withConnection(runtime, name, QUERY_SECONDS, (open) => discover(open, request.id)),
      };
    if (request.about === 'connection-change')
      return { answer: await prepareConnectionChange(runtime, name, request.candidate) };
    if (request.about === 'vault-export') return { answer: await exportVault(runtime, name) };
    if (request.about === 'vault-import')
      return { answer: await importVault(runtime, name, request.marker, request.contents) };
    return { answer: await queryCluster(runtime, name, request) };
  } catch (error) {
    if (!(error instanceof SlipwayError)) throw error;
    return { error: error.message, code: error.code };
  }
}

async function checkConnection({ driver, context, masking }: OpenConnection): Promise<string> {
  const checked = await driver.preflight?.connection?.(context);
  return masking.redact(
    checked ?? 'It is well formed. This kind needs a cluster to test it against the vendor.',
  );
}

async function queryCluster(
  runtime: Runtime,
  cluster: string,
  request: Extract<QueryRequest, { about: 'kubeconfig' | 'kind' }>,
): Promise<unknown> {
  const record = await requireCluster(runtime, cluster);
  if (record.manifest === undefined) throw noSuchCluster(cluster);
  const manifest = await readManifest(runtime, cluster, record.manifest);
  const session = await openSession(runtime, record, manifest, {
    // An open operation may be adding a host that the stored spec does not have yet.
    previous: await readOptionalManifest(runtime, cluster, record.open?.desired),
    toleratesMissingSecrets: true,
    seconds: QUERY_SECONDS,
    async save(state) {
      if (await saveDriverState(runtime, record, state)) return;
      throw new SlipwayError('locked', `An operation on "${cluster}" got in between. Try again.`);
    },
  });
  const { driver, context } = session;
  const unable = (what: string): SlipwayError =>
    refused(`A cluster of kind ${manifest.kind} has no ${what}.`);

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
