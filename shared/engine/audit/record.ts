/** Records what is no operation: who fetched credentials, and who changed a connection. */
import { randomBytes } from 'node:crypto';
import type { AuditEntry } from '../../model/audit.ts';
import { isoTime } from '../../model/clock.ts';
import { messageOf, SlipwayError } from '../../model/errors.ts';
import { DAY_MS } from '../../model/milliseconds.ts';
import type { Caller } from '../operations/record.ts';
import type { Runtime } from '../runtime.ts';
import { readOptionalManifest, recordOf } from '../stored.ts';

export type Access = Pick<AuditEntry, 'action' | 'cluster' | 'connection' | 'subject'>;

/** The entry is written first. So nothing is revealed or changed without a trace, even if the function dies. */
export async function audited<Result>(
  runtime: Runtime,
  access: Access,
  { requestedBy, onBehalfOf, message }: Caller,
  work: () => Promise<Result>,
): Promise<Result> {
  const { store, clock, log } = runtime;
  const now = clock.now();
  const entry = {
    id: `au-${randomBytes(10).toString('hex')}`,
    time: isoTime(now),
    ...(await factsOf(runtime, access.cluster)),
    ...access,
    requestedBy,
    onBehalfOf,
    message,
  };
  const keptUntil = now + runtime.auditRetentionDays * DAY_MS;
  const conclude = (outcome: Pick<AuditEntry, 'status' | 'error'>): Promise<void> =>
    store.audit
      .put({ ...entry, ...outcome }, keptUntil)
      .catch((error: unknown) =>
        log.warn('An audit entry stays unknown', { entry: entry.id, error: messageOf(error) }),
      );

  await store.audit.put({ ...entry, status: 'unknown' }, keptUntil);
  try {
    const result = await work();
    await conclude({ status: 'succeeded' });
    return result;
  } catch (error) {
    // After a fault of Slipway's own, nobody knows whether it took effect. Only the code is kept, as the message
    // may quote a connection, and the audit has more readers than that.
    if (error instanceof SlipwayError) await conclude({ status: 'failed', error: error.code });
    throw error;
  }
}

async function factsOf(
  runtime: Runtime,
  cluster: string | undefined,
): Promise<Pick<AuditEntry, 'connection' | 'labels'>> {
  if (cluster === undefined) return {};
  const { manifest, formerManifest } = await recordOf(runtime, cluster);
  const { connection, labels } =
    (await readOptionalManifest(runtime, cluster, manifest ?? formerManifest)) ?? {};
  return { connection, labels };
}
