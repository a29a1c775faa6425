import type { VNode } from 'preact';
import { useContext, useLayoutEffect, useMemo, useRef } from 'preact/hooks';
import { AboutContext } from '../api.ts';
import { focusRow } from '../focus.ts';
import { useLive } from '../live.ts';
import { Icon } from '../parts/icon.tsx';
import { Breakable, Heading, Labels, Simulated, Table } from '../parts/layout.tsx';
import { Empty, Loaded } from '../parts/states.tsx';
import { Badge, ClusterStatus } from '../parts/status.tsx';
import { Age } from '../parts/time.tsx';
import { VersionRemark } from '../parts/values.tsx';
import { pathTo, setQuery, useQuery, useTitle } from '../router.ts';
import { useStore } from '../store.ts';
import { count, figure, label } from '../words.ts';
import { fleet, sweep, type Fleet, type Row } from './fleet-data.ts';
import { COLUMNS, filtered, sorted } from './fleet-filters.ts';
import { ClearFilters, Tiles, Toolbar } from './fleet-toolbar.tsx';
import { Upcoming } from './schedule.tsx';

const ROWS_PER_PAGE = 50;

export function FleetPage(): VNode {
  useTitle('Fleet');
  const live = useLive(sweep, { pace: () => 3000 });
  const value = useStore(fleet);
  const isReading = value?.isComplete === false && !live.error;
  return (
    <>
      <Heading
        title="Fleet"
        status={
          isReading && (
            <span class="row muted">
              <Icon name="spinner" /> Reading the rest…
            </span>
          )
        }
      />
      <Loaded live={{ ...live, value }}>
        {(loaded) =>
          loaded.rows.length === 0 && loaded.isComplete ? <NoClusters /> : <Clusters {...loaded} />
        }
      </Loaded>
    </>
  );
}

function NoClusters(): VNode {
  const { sandboxConnections } = useContext(AboutContext);
  return (
    <Empty title="No clusters yet">
      Create one with <code>slipway apply -f FILE</code>, or adopt one that you have with{' '}
      <code>slipway import</code>. It shows up here at once.
      {sandboxConnections.length > 0 && (
        <>
          {' '}
          The manifests in Slipway’s <code>examples</code> folder work in this sandbox.
        </>
      )}
    </Empty>
  );
}

function Clusters({ rows, isComplete }: Fleet): VNode {
  const query = useQuery();
  const order = query.get('sort') ?? 'name';
  const ordered = useMemo(() => sorted(rows, order), [rows, order]);
  const matches = filtered(ordered, query);
  const pages = Math.max(1, Math.ceil(matches.length / ROWS_PER_PAGE));
  const page = Math.min(pages, Math.max(1, Math.trunc(Number(query.get('page'))) || 1));
  const card = useRef<HTMLDivElement>(null);
  const isTurning = useRef(false);
  function turnTo(to: number): void {
    if (to < 1 || to > pages) return;
    isTurning.current = true;
    setQuery({ page: to > 1 ? String(to) : '' });
  }
  // A new page is read from its top, and may be long enough to push the button off the screen.
  useLayoutEffect(() => {
    if (isTurning.current) focusRow(card.current, 0);
    isTurning.current = false;
  }, [page]);
  const headings = Object.entries(COLUMNS).map(([column, title]) => (
    <SortableHeading column={column} title={title} order={order} />
  ));

  return (
    <>
      <Tiles rows={rows} />
      <div class="card fleet" ref={card}>
        <Toolbar rows={rows} />
        {matches.length === 0 ? (
          <Empty
            icon="search"
            title={isComplete ? 'No cluster matches' : 'No match so far'}
            action={<ClearFilters />}
          >
            Try fewer filters, or other words.
          </Empty>
        ) : (
          <Table columns={headings}>
            {matches.slice((page - 1) * ROWS_PER_PAGE, page * ROWS_PER_PAGE).map((row) => (
              <ClusterRow key={row.name} row={row} />
            ))}
          </Table>
        )}
        <footer>
          <span role="status">
            {matches.length < rows.length && `${figure(matches.length)} of `}
            {count(rows.length, 'cluster')}
          </span>
          {pages > 1 && (
            <nav class="row actions" aria-label="Pages">
              <span>
                Page {page} of {pages}
              </span>
              <button aria-disabled={page === 1} onClick={() => turnTo(page - 1)}>
                Previous
              </button>
              <button aria-disabled={page === pages} onClick={() => turnTo(page + 1)}>
                Next
              </button>
            </nav>
          )}
        </footer>
      </div>
    </>
  );
}

function SortableHeading({ column, title, order }: { column: string; title: string; order: string }): VNode {
  const isAscending = order === column;
  const isSorted = isAscending || order === `-${column}`;
  return (
    <th scope="col" aria-sort={isSorted ? (isAscending ? 'ascending' : 'descending') : undefined}>
      <button onClick={() => setQuery({ sort: isAscending ? `-${column}` : column, page: '' })}>
        {title}
        {isSorted && <Icon name={isAscending ? 'up' : 'down'} />}
      </button>
    </th>
  );
}

function ClusterRow({ row }: { row: Row }): VNode {
  const { name, kind, operation, observedAt, drift } = row;
  const { status: health, reason, checkedAt } = row.health;
  const { version } = row.facets;
  const badge = <ClusterStatus cluster={row} />;
  return (
    <tr>
      <th scope="row">
        <a href={pathTo.cluster(name)}>
          <Breakable text={name} />
        </a>{' '}
        <Simulated connection={row.connection} />
        <Labels labels={row.labels} />
      </th>
      <td>
        {operation ? (
          <a href={pathTo.operation(operation)} title="Open the operation">
            {badge}
          </a>
        ) : (
          badge
        )}
      </td>
      <td data-label={COLUMNS.kind} class="kind">
        {kind}
      </td>
      <td data-label={COLUMNS.version} class="version">
        <span class="mono">{version ?? '–'}</span>
        <VersionRemark version={row.version} runningVersion={row.runningVersion} />
        {health === 'unknown' && <Age as="small" verb="read" at={observedAt} />}
      </td>
      <td data-label={COLUMNS.health} class="health">
        {health === 'unhealthy' ? (
          <Badge status={health} />
        ) : (
          <span class={health === 'healthy' ? 'muted' : undefined}>{label(health)}</span>
        )}
        <small class="clamped" title={reason}>
          <Age at={checkedAt} />
          {checkedAt && reason && ': '}
          {reason}
        </small>
      </td>
      <td data-label={COLUMNS.drift} class="drift">
        {!drift || drift.status === 'in-sync' ? (
          <span class="muted">{label(drift?.status ?? 'unchecked')}</span>
        ) : (
          <Badge status={drift.status} />
        )}
        <Age as="small" at={drift?.checkedAt} />
      </td>
      <td data-label={COLUMNS.next} class="wide">
        <Upcoming row={row} />
      </td>
    </tr>
  );
}
