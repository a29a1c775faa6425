/** Runs before a connection or one of its secrets is replaced. It runs in a step, as the API cannot read either. */
import * as z from 'zod';
import type { Connection } from '../../model/connection.ts';
import { SlipwayError } from '../../model/errors.ts';
import type { Manifest } from '../../model/manifest.ts';
import type { Candidate } from '../../model/services.ts';
import { changeOf, type ClusterRecord } from '../../store/records.ts';
import { openSession } from '../drivers/session.ts';
import { isMaskedByName } from '../drivers/state.ts';
import { orError } from '../errors.ts';
import { saveDriverState } from '../operations/record.ts';
import type { Runtime } from '../runtime.ts';
import { fleet, readManifest, readMapping, readOptionalManifest, recordOf } from '../stored.ts';

/** A connection reaches one account, so a sample of its clusters is enough. */
const SAMPLE_SIZE = 8;
/** Three polls in a row must fit within the API's 29-second timeout. */
const POLL_SECONDS = 7;

export const visibilitySchema = z.object({
  /** Clusters that the vendor reports as not found through the new connection. */
  unseen: z.array(z.string()),
  /** Why no cluster could be read through the new connection. */
  problem: z.string().optional(),
});
export type Visibility = z.infer<typeof visibilitySchema>;

interface ConnectionUser {
  readonly record: ClusterRecord;
  /** The stored manifest. It names a different connection if the open operation is moving the cluster to this one. */
  readonly manifest: Manifest;
}

export async function prepareConnectionChange(
  runtime: Runtime,
  name: string,
  candidate: Candidate | undefined,
): Promise<Visibility> {
  const sample: ConnectionUser[] = [];
  for await (const user of usersOf(runtime, name)) {
    const { manifest } = user;
    const record = manifest.connection === name ? await withRepairedState(runtime, user) : user.record;
    const shouldExist = record.state !== 'gone' && (record.vendorId ?? record.memory) !== undefined;
    if (shouldExist && sample.length < SAMPLE_SIZE) sample.push({ record, manifest });
  }
  if (!candidate) return { unseen: [] };

  const { connections } = runtime.store;
  const [next, present] = await Promise.all([
    connections.revealCandidate(name, candidate),
    // The stored connection may be damaged. Setting it again is the fix, so that must not fail here.
    connections.reveal(name).catch(() => undefined),
  ]);
  return tryOn(runtime, sample, { ...next, secrets: { ...present?.secrets, ...next.secrets } });
}

/** Rewrites driver state that refers to secrets by name, while those names still resolve to the old values. */
async function withRepairedState(runtime: Runtime, user: ConnectionUser): Promise<ClusterRecord> {
  const { manifest } = user;
  let { record } = user;
  while (isMaskedByName(await readMapping(runtime, record.name, record.memory))) {
    const session = await openSession(runtime, record, manifest, { toleratesMissingSecrets: true });
    const state = await session.storeState();
    if (await saveDriverState(runtime, record, state)) return { ...record, ...state };
    record = await recordOf(runtime, record.name);
  }
  return record;
}

async function tryOn(runtime: Runtime, sample: ConnectionUser[], next: Connection): Promise<Visibility> {
  async function poll(
    { record, manifest }: ConnectionUser,
    connection?: Connection,
  ): Promise<'found' | 'not-found'> {
    const options = { connection, toleratesMissingSecrets: true, seconds: POLL_SECONDS };
    const { observed } = await (await openSession(runtime, record, manifest, options)).poll();
    return observed ? 'found' : 'not-found';
  }
  const results = await Promise.all(
    sample.map(async (user) => {
      const first = await orError(poll(user, next));
      const result = first === 'not-found' ? await orError(poll(user, next)) : first;
      // If the current connection cannot find the cluster either, it was deleted, and the new one is not at fault.
      const before = result === 'not-found' ? await orError(poll(user)) : undefined;
      return { name: user.record.name, result, before };
    }),
  );
  const seesAny = results.some(({ result }) => result === 'found');
  const unseen = results.filter(
    ({ before }) => before === 'found' || (before instanceof SlipwayError && !seesAny),
  );
  const error = results.map(({ result }) => result).find((result) => result instanceof SlipwayError);
  const denial =
    results.length > 0 ? 'The vendor reports them as not found, through the old connection too.' : undefined;
  return {
    unseen: unseen.map(({ name }) => name),
    problem: seesAny ? undefined : (error?.message ?? denial),
  };
}

/** The clusters that use a connection, or whose open operation is about to. */
export async function* usersOf(
  runtime: Runtime,
  connection: string,
): AsyncGenerator<ConnectionUser, undefined> {
  for await (const record of fleet(runtime)) {
    const manifest = await readManifest(runtime, record.name, record.manifest ?? '{}');
    const isUser = manifest.connection === connection;
    const change = isUser ? undefined : changeOf(record);
    const request = change && (await runtime.store.operations.get(change.open.id));
    const requested = await readOptionalManifest(runtime, record.name, request?.manifest);
    if (isUser || requested?.connection === connection) yield { record, manifest };
  }
}
