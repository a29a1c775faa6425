/** Drift is what applying the stored manifest would change. */
import { isoTime } from '../../model/clock.ts';
import { diff } from '../../model/diff.ts';
import { driftSchema, type Drift } from '../../model/drift.ts';
import { SlipwayError, TransientError } from '../../model/errors.ts';
import { sameJson } from '../../model/json.ts';
import type { Manifest } from '../../model/manifest.ts';
import type { Change } from '../../model/plan.ts';
import type { ClusterRecord } from '../../store/records.ts';
import { DriverSession, type Observed } from '../driver-session.ts';
import { emit } from '../events.ts';
import { whyNotRepairable } from '../guards.ts';
import { planSteps, presentChanges } from '../planning.ts';
import type { Runtime } from '../runtime.ts';
import { readMapping } from '../stored.ts';

const FIELDS_IN_EVENT = 20;

export interface Finding {
  readonly drift: Drift;
  /** There is something to do, and a repair may do all of it. */
  readonly isRepairable: boolean;
}

export async function lookForDrift(
  runtime: Runtime,
  record: ClusterRecord,
  manifest: Manifest,
): Promise<Finding> {
  const checkedAt = isoTime(runtime.clock.now());
  try {
    const session = await openStored(runtime, record, manifest);
    const observed = await session.observeOwn();
    if (!observed) return { drift: { status: 'gone', checkedAt, fields: [] }, isRepairable: false };

    const { changes, isInSync, message } = await compare(session, observed);
    const fields = presentChanges(session.masking.concealChanges(changes, manifest.spec)).map(
      ({ path, from, to }) => ({
        path,
        wanted: to,
        found: from,
      }),
    );
    const found = observed.power ?? 'running';
    if (found !== record.power) fields.push({ path: 'power', wanted: record.power, found });
    if (isInSync) return { drift: { status: 'in-sync', checkedAt, fields: [] }, isRepairable: false };
    return { drift: { status: 'drifted', checkedAt, fields, message }, isRepairable: message === undefined };
  } catch (error) {
    if (!(error instanceof SlipwayError)) throw error;
    return {
      drift: { status: 'unknown', checkedAt, fields: [], message: error.message },
      isRepairable: false,
    };
  }
}

/** A driver for the cluster as it is stored, which can change nothing. */
export async function openStored(
  runtime: Runtime,
  record: ClusterRecord,
  manifest: Manifest,
): Promise<DriverSession> {
  const memory = await readMapping(runtime, record.name, record.memory);
  return DriverSession.open(runtime, {
    manifest,
    previous: manifest,
    marker: record.marker,
    power: record.power,
    memory,
  });
}

async function compare(
  session: DriverSession,
  observed: Observed,
): Promise<{ changes: Change[]; isInSync: boolean; message?: string }> {
  try {
    const { steps, changes } = await session.call(() => planSteps(session, observed));
    return {
      changes,
      isInSync: steps.length === 0,
      message: whyNotRepairable(session.concealSteps(steps), changes),
    };
  } catch (error) {
    if (!(error instanceof SlipwayError) || error instanceof TransientError) throw error;
    // The driver knows no way back, as after an upgrade made elsewhere. The fields can still be named.
    const changes = diff(observed.spec, session.context.spec, () => 'in-place');
    return {
      changes: changes.filter(({ from, to }) => from !== undefined && to !== undefined),
      isInSync: false,
      message: error.message,
    };
  }
}

/** The record with the report on it, and an event if the report is news. */
export async function withReport(
  runtime: Runtime,
  record: ClusterRecord,
  manifest: Manifest,
  finding: Finding,
): Promise<ClusterRecord> {
  const { documents } = runtime.store;
  const { status, fields } = finding.drift;
  const noted = { ...record, drift: await documents.put(record.name, finding.drift) };
  if (status === 'unknown') return noted;
  if (status === 'gone' && record.vendorId !== undefined) noted.state = 'gone';
  if (status !== 'gone' && record.state === 'gone') noted.state = status === 'in-sync' ? 'ready' : 'failed';

  const before =
    record.drift === undefined ? undefined : await documents.get(record.name, record.drift, driftSchema);
  if (status === 'in-sync' || sameJson([before?.status, before?.fields], [status, fields])) return noted;
  const paths = fields.slice(0, FIELDS_IN_EVENT).map(({ path }) => path);
  const summary =
    status === 'gone'
      ? `${record.name} was deleted outside Slipway.`
      : `${record.name} differs from its manifest.`;
  const needsPerson = !willRepair(record, manifest, finding);
  emit(
    noted,
    { type: 'drift.found', cluster: record.name, status, paths, summary, needsPerson },
    runtime.clock.now(),
  );
  return noted;
}

/** After a failed operation the stored spec is the old one, and going back to it is a person's decision. */
export function willRepair(
  { state }: ClusterRecord,
  { lifecycle }: Manifest,
  { isRepairable }: Finding,
): boolean {
  return isRepairable && lifecycle.drift.mode === 'repair' && !lifecycle.read_only && state === 'ready';
}
