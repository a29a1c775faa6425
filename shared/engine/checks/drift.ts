/** Drift is what applying the stored manifest would change. */
import { isoTime } from '../../model/clock.ts';
import { diff } from '../../model/diff.ts';
import { driftSchema, type Drift } from '../../model/drift.ts';
import { SlipwayError } from '../../model/errors.ts';
import { sameJson } from '../../model/json.ts';
import type { Manifest } from '../../model/manifest.ts';
import type { Change, Step } from '../../model/plan.ts';
import type { ClusterRecord } from '../../store/records.ts';
import type { Present } from '../drivers/session.ts';
import { orRefusal } from '../errors.ts';
import { withEvent } from '../outbox.ts';
import { planSteps, presentChanges } from '../planning/plan.ts';
import { whyNotRepairable } from '../policy/guards.ts';
import type { Runtime } from '../runtime.ts';

const FIELDS_IN_EVENT = 20;

export interface Finding extends Pick<Drift, 'status' | 'fields' | 'message'> {
  /** The cluster has drifted, and an automatic repair is allowed to make all of the changes. */
  readonly isRepairable?: boolean;
}

export interface Checked {
  /** A copy of the record with the findings on it. It is not saved yet. */
  readonly record: ClusterRecord;
  readonly drift: Drift;
  readonly needsRepair: boolean;
}

export async function findDrift(poll: Present, { spec }: Manifest): Promise<Finding> {
  const { session, observed } = poll;
  const { changes, steps, message } = await compare(poll);
  if (steps?.length === 0) return { status: 'in-sync', fields: [] };

  const fields: Drift['fields'] = presentChanges(session.masking.concealChanges(changes, spec)).map(
    ({ path, from, to }) => ({ path, wanted: to, found: from }),
  );
  const [wanted, found] = [session.context.power, observed.power ?? 'running'];
  if (found !== wanted) fields.push({ path: 'power', wanted, found });
  if (fields.length === 0) {
    const notes = steps?.map(({ subject, title }) => ({ path: subject, note: `Left to do: ${title}` }));
    fields.push(...(notes ?? [{ path: 'spec', note: message }]));
  }
  return { status: 'drifted', fields, message, isRepairable: message === undefined };
}

/** Returns no `steps` if the driver refused to plan. */
async function compare(poll: Present): Promise<{ changes: Change[]; steps?: Step[]; message?: string }> {
  const { session, observed } = poll;
  const plan = await orRefusal(session.call(() => planSteps(poll)));
  if (!(plan instanceof SlipwayError)) {
    const steps = session.concealSteps(plan.steps);
    return { changes: plan.changes, steps, message: whyNotRepairable(steps, plan.changes) };
  }
  if (plan.code === 'internal') throw plan;
  // The driver cannot plan a return to the stored spec, as after an upgrade outside Slipway. Still list the fields.
  const differences = diff(observed.spec, session.context.spec, () => 'in-place');
  const changes = differences.filter(({ from, to }) => from !== undefined && to !== undefined);
  return { changes, message: plan.message };
}

/**
 * Returns the record with the report on it, and an event if the drift is new. A failed check keeps the last findings.
 */
export async function reportDrift(
  { store: { documents }, clock }: Runtime,
  record: ClusterRecord,
  { lifecycle }: Manifest,
  { status, fields, isRepairable = false, ...finding }: Finding,
): Promise<Checked> {
  const { name, open } = record;
  // No repair follows a failed operation: the stored spec is the old one, and a person must decide whether to
  // return to it.
  const mayRepair = lifecycle.drift.mode === 'repair' && !lifecycle.read_only && record.state === 'ready';
  const needsRepair = isRepairable && mayRepair && !open;
  const held =
    open && isRepairable && mayRepair && `Not repaired automatically: operation ${open.id} was waiting.`;
  const message = held || finding.message;
  const before =
    record.drift === undefined ? undefined : await documents.get(name, record.drift, driftSchema);
  const lastKnown =
    before && before.status !== 'unknown'
      ? { status: before.status, checkedAt: before.checkedAt }
      : before?.lastKnown;
  const checkedAt = isoTime(clock.now());
  const drift: Drift =
    status === 'unknown'
      ? { status, checkedAt, fields: before?.fields ?? [], message, lastKnown }
      : { status, checkedAt, fields, message };
  const reported = { record: { ...record, drift: await documents.put(name, drift) }, drift, needsRepair };

  if (status === 'unknown' || status === 'in-sync') return reported;
  if (sameJson([lastKnown?.status, before?.fields], [status, fields])) return reported;
  const paths = fields.slice(0, FIELDS_IN_EVENT).map(({ path }) => path);
  const missing = record.state === 'gone' ? 'was deleted outside Slipway' : 'does not exist at its vendor';
  const atRisk = open ? ` That may outdate the plan of its waiting ${open.type}.` : '';
  const summary = `${name} ${status === 'gone' ? missing : 'differs from its manifest'}.${atRisk}`;
  const needsPerson = !needsRepair;
  const event = { type: 'drift.found', cluster: name, status, paths, summary, needsPerson } as const;
  return { ...reported, record: withEvent(reported.record, event, clock.now()) };
}
