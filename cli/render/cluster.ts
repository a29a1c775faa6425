import type { Cluster } from '../../shared/model/cluster.ts';
import { isRecord } from '../../shared/model/json.ts';
import { renderFindings } from './drift.ts';
import { paintStatus } from './status.ts';
import { columns, dueIn, elapsed, facts, indent, moment, oneLine, paint, table } from './text.ts';

const ACTIONS: Record<Cluster['scheduled'][number]['action'], string> = {
  drift: 'drift check',
  stop: 'stop',
  start: 'start',
  warn: 'expiry warning',
  expire: 'delete',
};

export function renderClusters(clusters: readonly Cluster[]): string {
  if (clusters.length === 0) return 'There are no clusters yet. Create one with `slipway apply -f FILE`.';
  return table(
    ['NAME', 'KIND', 'STATUS', 'VERSION', 'DRIFT', 'NEXT', 'UPDATED', 'LABELS'],
    clusters.map(({ name, kind, status, version = '', drift, scheduled, updatedAt, labels }) => [
      name,
      kind,
      paintStatus(status),
      oneLine(version),
      drift ? paintStatus(drift.status) : '',
      renderNext(scheduled),
      `${elapsed(updatedAt)} ago`,
      renderLabels(labels),
    ]),
  );
}

export function renderCluster(cluster: Cluster): string {
  const { name, status, version, drift, operation, scheduled, outputs, spec, lifecycle } = cluster;
  const summary = facts({
    Kind: cluster.kind,
    Status: paintStatus(status),
    Version: version && oneLine(version),
    Drift: drift && `${paintStatus(drift.status)}, as of ${elapsed(drift.checkedAt)} ago`,
    Operation: operation && `${operation}; follow it with \`slipway wait ${name}\``,
    Connection: cluster.connection,
    Labels: renderLabels(cluster.labels),
    Updated: `${elapsed(cluster.updatedAt)} ago`,
  });
  const details = {
    Drift: drift && renderFindings(drift),
    Scheduled: columns(scheduled.map(({ action, at }) => [ACTIONS[action], moment(at)])),
    Outputs: hasChildren(outputs) && outline(outputs),
    Spec: hasChildren(spec) && outline(spec),
    Lifecycle: outline(lifecycle),
  };
  return [[name, summary] as const, ...Object.entries(details)]
    .flatMap(([title, body]) => (body ? `${paint('bold', title)}\n${indent(body)}` : []))
    .join('\n\n');
}

/** Nearly every cluster has a drift check coming, which must not hide a stop or a delete. */
function renderNext(scheduled: Cluster['scheduled']): string {
  const next = scheduled.find(({ action }) => action !== 'drift') ?? scheduled[0];
  return next ? `${ACTIONS[next.action]} ${dueIn(next.at)}` : '';
}

function renderLabels(labels: Cluster['labels']): string {
  return oneLine(
    Object.entries(labels)
      .map((label) => label.join('='))
      .join(','),
  );
}

/** Lays a value out as YAML would, for reading only, without the cost of loading a YAML library. */
function outline(value: unknown): string {
  if (!hasChildren(value))
    return typeof value === 'string' && /^.+$/.test(value) ? value : JSON.stringify(value);
  if (Array.isArray(value)) return value.map((item) => `- ${indent(outline(item)).trimStart()}`).join('\n');
  return Object.entries(value)
    .map(([key, item]) =>
      hasChildren(item) ? `${key}:\n${indent(outline(item))}` : `${key}: ${outline(item)}`,
    )
    .join('\n');
}

function hasChildren(value: unknown): value is unknown[] | Record<string, unknown> {
  return (Array.isArray(value) || isRecord(value)) && Object.keys(value).length > 0;
}
