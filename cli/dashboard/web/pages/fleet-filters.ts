/** Filters and sorts rows by the URL's query. */
import { parseSelector } from '../../../../shared/model/selector.ts';
import type { Row } from './fleet-data.ts';

const among =
  (...statuses: Row['status'][]) =>
  (row: Row): boolean =>
    statuses.includes(row.status);

const hasDrifted = (row: Row): boolean => row.facets.drift === 'drifted';

export const VIEWS = [
  { id: '', title: 'All clusters', tone: 'idle', holds: (): boolean => true },
  { id: 'trouble', title: 'Need attention', tone: 'bad', holds: (row: Row): boolean => row.needsAttention },
  { id: 'waiting', title: 'Waiting', tone: 'warn', holds: among('waiting') },
  {
    id: 'busy',
    title: 'In progress',
    tone: 'busy',
    holds: among('creating', 'updating', 'upgrading', 'rolling-back', 'deleting'),
  },
  { id: 'drifted', title: 'Drifted', tone: 'warn', holds: hasDrifted },
] as const;

export const FACETS = ['kind', 'version', 'status', 'health', 'drift'] as const;
export const FILTERS = ['view', 'q', 'labels', ...FACETS] as const;

export const COLUMNS = {
  name: 'Cluster',
  status: 'Status',
  kind: 'Kind',
  version: 'Version',
  health: 'Health',
  drift: 'Drift',
  next: 'Scheduled',
} as const;

/** So that 3.10 comes after 3.9, and web-10 after web-9. */
export const { compare: naturally } = new Intl.Collator('en', { numeric: true });

export function filtered(rows: readonly Row[], query: URLSearchParams): Row[] {
  const { holds } = VIEWS.find(({ id }) => id === query.get('view')) ?? VIEWS[0];
  const words = query.get('q')?.toLowerCase().match(/\S+/g) ?? [];
  // An incomplete selector, as while it is typed, filters nothing. The toolbar says so.
  const selects = parseSelector(query.get('labels') ?? '') ?? ((): boolean => true);
  const facets = FACETS.map((facet) => [facet, query.get(facet)] as const).filter(([, wanted]) => wanted);
  return rows.filter(
    (row) =>
      holds(row) &&
      facets.every(([facet, wanted]) => row.facets[facet] === wanted) &&
      words.every((word) => row.text.includes(word)) &&
      selects(row.labels),
  );
}

/** `order` is a column, or `-` and a column. Rows without a value come last either way. */
export function sorted(rows: readonly Row[], order: string): Row[] {
  const direction = order.startsWith('-') ? -1 : 1;
  const facet = FACETS.find((each) => order.endsWith(each)) ?? 'name';
  const valueOf = (row: Row): string | undefined =>
    order.endsWith('next') ? row.next?.at : row.facets[facet];
  return rows.toSorted((left, right) => {
    const [a, b] = [valueOf(left), valueOf(right)];
    if (a === undefined || b === undefined) return Number(a === undefined) - Number(b === undefined);
    // One kind's versions say nothing about another's.
    const byKind = facet === 'version' ? naturally(left.kind, right.kind) : 0;
    return (byKind || naturally(a, b)) * direction;
  });
}
