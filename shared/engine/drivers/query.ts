/** Questions that a driver answers while the caller waits. The answer may be a credential, so it is never stored. */
import * as z from 'zod';
import { errorCodeSchema, messageOf, SlipwayError } from '../../model/errors.ts';
import type { Inquiry } from '../../model/services.ts';
import { kindNamed, load, withSchemas } from '../../model/kind.ts';
import type { Manifest } from '../../model/manifest.ts';
import type { ClusterRecord } from '../../store/records.ts';
import { prepareConnectionChange } from '../connections/change.ts';
import { credentialsOf, openStored, type DriverSession } from './session.ts';
import { Masking } from '../secrets/masking.ts';
import type { Runtime } from '../runtime.ts';
import { readManifest, readOptionalManifest, saveDriverState } from '../stored.ts';
import { noSuchCluster } from '../queries/views.ts';

/** The API has 29 seconds in all. */
const ANSWER_SECONDS = 22;

const replySchema = z.union([
  z.object({ error: z.string(), code: errorCodeSchema }),
  z.object({ answer: z.unknown() }),
]);
type Reply = z.infer<typeof replySchema>;

/** The API's side. */
export async function inquire<Answer>(
  runtime: Runtime,
  name: string,
  inquiry: Inquiry,
  schema: z.ZodType<Answer>,
): Promise<Answer> {
  const reply = replySchema.parse(await runtime.askStep(name, inquiry));
  if ('error' in reply) throw new SlipwayError(reply.code, reply.error);
  return schema.parse(reply.answer);
}

/** The step's side. `name` is a cluster's, or a connection's. */
export async function answerInquiry(runtime: Runtime, name: string, inquiry: Inquiry): Promise<Reply> {
  try {
    if (inquiry.about === 'connection') return { answer: await checkConnection(runtime, name) };
    if (inquiry.about === 'connection-change')
      return { answer: await prepareConnectionChange(runtime, name, inquiry.candidate) };
    return { answer: await ask(runtime, name, inquiry) };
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
  const signal = AbortSignal.timeout(ANSWER_SECONDS * 1000);
  const driver = await load(kind.driver);
  try {
    const checked = await driver.preflight?.connection?.({
      connection: credentialsOf(kind, name, stored),
      signal,
      clock: runtime.clock,
      redact: (credential) => masking.alsoRedact(credential),
      runTool: (tool, call) => runtime.toolFor(tool, name)(call, signal),
    });
    return masking.redact(checked ?? 'It is well formed. This kind can try it only with a cluster.');
  } catch (error) {
    throw new SlipwayError(
      error instanceof SlipwayError ? error.code : 'internal',
      masking.redact(messageOf(error)),
    );
  }
}

async function ask(
  runtime: Runtime,
  cluster: string,
  inquiry: Exclude<Inquiry, { about: 'connection' | 'connection-change' }>,
): Promise<unknown> {
  const record = await runtime.store.clusters.get(cluster);
  if (record?.manifest === undefined) throw noSuchCluster(cluster);
  const manifest = await readManifest(runtime, cluster, record.manifest);
  const session = await openSession(runtime, record, manifest);
  const { driver, context } = session;
  const unable = (what: string): SlipwayError =>
    new SlipwayError('refused', `A cluster of kind ${manifest.kind} has no ${what}.`);

  return session.call((): Promise<unknown> => {
    if (inquiry.about === 'kubeconfig') {
      if (!driver.kubeconfig) throw unable('kubeconfig');
      return driver.kubeconfig(context);
    }
    const query = session.kind.queries?.[inquiry.query];
    if (!query) throw unable(`query "${inquiry.query}"`);
    return query.run(context, query.input.parse(inquiry.input));
  });
}

async function openSession(
  runtime: Runtime,
  record: ClusterRecord,
  stored: Manifest,
): Promise<DriverSession> {
  return openStored(runtime, record, stored, {
    // An open operation may be adding a host that the stored spec does not have yet.
    previous: await readOptionalManifest(runtime, record.name, record.open?.desired),
    toleratesMissingSecrets: true,
    seconds: ANSWER_SECONDS,
    async save(state) {
      if (await saveDriverState(runtime, record, state)) return;
      throw new SlipwayError('locked', `An operation on "${record.name}" got in between. Try again.`);
    },
  });
}
