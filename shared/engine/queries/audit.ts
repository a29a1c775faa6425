/** The audit as the API shows it. A page reads at most `limit` entries, and may keep fewer, or none. */
import pLimit from 'p-limit';
import type { AuditEntry } from '../../model/audit.ts';
import { invalidInput } from '../../model/errors.ts';
import type { Operation } from '../../model/operation.ts';
import type { Page, QueryOf } from '../../model/routes.ts';
import { hasCluster, hasConnection } from '../../model/scope.ts';
import { parseSelector } from '../../model/selector.ts';
import type { Audited, Period } from '../../store/audit.ts';
import type { OperationRecord } from '../../store/records.ts';
import { ensureIndexed } from '../audit/backfill.ts';
import { findOperation } from '../operations/report.ts';
import type { Runtime } from '../runtime.ts';
import { readOptionalManifest, recordOf } from '../stored.ts';
import { withinPageSize } from './paging.ts';

const AT_ONCE = 16;
const END_OF_TIME = '9999-12-31';

type Labels = Readonly<Record<string, string>>;

/** An entry, and the labels that a selector may match: its cluster's before it, and those that it asked for. */
interface Found {
  readonly position: string;
  readonly entry: AuditEntry;
  readonly labels: readonly (Labels | undefined)[];
}

export async function listAudit(runtime: Runtime, query: QueryOf<'listAudit'>): Promise<Page<AuditEntry>> {
  const period = periodOf(query);
  await ensureIndexed(runtime);
  const { items, next } = await runtime.store.audit.list(period, query.limit, query.cursor);
  const visible = items.filter((item) => isVisible(runtime, item));
  const outcomes = await runtime.store.operations.outcomesOf(
    visible.flatMap((item) => ('request' in item ? item.request : [])),
  );
  const found = await pLimit(AT_ONCE).map(visible, async (item): Promise<Found[]> => {
    if ('entry' in item) return [{ ...item, labels: [item.entry.labels] }];
    const { position, request } = item;
    // A request that never got the lock has no operation.
    const operation = outcomes.get(request.id) ?? (await findOperation(runtime, request.id));
    return operation?.id === request.id
      ? [{ position, ...(await describe(runtime, request, operation)) }]
      : [];
  });

  const selector = query.selector === undefined ? undefined : parseSelector(query.selector);
  const kept = found
    .flat()
    .filter(({ labels }) => !selector || labels.some((each) => each && selector(each)));
  const page = withinPageSize({ items: kept, next }, ({ position }) => position);
  return { items: page.items.map(({ entry }) => entry), next: page.next };
}

function periodOf({ since = '1970-01-01', until = END_OF_TIME }: QueryOf<'listAudit'>): Period {
  const [from, to] = [Date.parse(since), Date.parse(until)];
  if (from >= to)
    throw invalidInput('The query', [{ path: ['until'], message: `must be later than ${since}` }]);
  return { since: Math.max(0, from), until: Math.max(0, to) };
}

function isVisible({ scope }: Runtime, item: Audited): boolean {
  if (!scope) return true;
  if ('request' in item) return hasCluster(scope, item.request.cluster);
  const { cluster, connection = '' } = item.entry;
  return cluster === undefined ? hasConnection(scope, connection) : hasCluster(scope, cluster);
}

async function describe(
  runtime: Runtime,
  record: OperationRecord,
  operation: Operation,
): Promise<Omit<Found, 'position'>> {
  const { cluster, request } = record;
  const [before, asked] = await Promise.all(
    [await manifestBefore(runtime, record), record.manifest].map((ref) =>
      readOptionalManifest(runtime, cluster, ref),
    ),
  );
  const { id, type, status, createdAt, finishedAt, error, changes, flags, decisions } = operation;
  const { requestedBy, onBehalfOf, message, approvedBy, rejectedBy, cancelledBy } = operation;
  const manifest = status === 'succeeded' ? (asked ?? before) : (before ?? asked);
  const entry = {
    id,
    time: createdAt,
    action: type,
    status,
    cluster,
    connection: manifest?.connection,
    labels: manifest?.labels,
    subject: 'subject' in request ? request.subject : undefined,
    requestedBy,
    onBehalfOf,
    message,
    approvedBy,
    rejectedBy,
    cancelledBy,
    decisions,
    flags,
    changes: type === 'create' ? undefined : changes,
    finishedAt,
    error,
  };
  return { entry, labels: [before?.labels, asked?.labels] };
}

/** Earlier releases did not note it. Where the request has no manifest either, the cluster's latest stands in. */
async function manifestBefore(
  runtime: Runtime,
  { cluster, before, manifest }: OperationRecord,
): Promise<string | undefined> {
  if (before !== undefined || manifest !== undefined) return before;
  const record = await recordOf(runtime, cluster);
  return record.manifest ?? record.formerManifest;
}
