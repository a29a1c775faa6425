import type { Cluster } from '../../shared/model/cluster.ts';
import { isRecord } from '../../shared/model/json.ts';
import { paintStatus } from './status.ts';
import { columns, elapsed, indent, oneLine, paint, table } from './text.ts';

export function renderClusters(clusters: readonly Cluster[]): string {
  if (clusters.length === 0) return 'There are no clusters yet. Create one with `slipway apply -f FILE`.';
  return table(
    ['NAME', 'KIND', 'STATUS', 'VERSION', 'UPDATED', 'LABELS'],
    clusters.map(({ name, kind, status, spec, updatedAt, labels }) => [
      name,
      kind,
      paintStatus(status),
      typeof spec.version === 'string' ? oneLine(spec.version) : '',
      `${elapsed(updatedAt)} ago`,
      renderLabels(labels),
    ]),
  );
}

export function renderCluster(cluster: Cluster): string {
  const { name, kind, status, connection, labels, operation, updatedAt, outputs, spec, lifecycle } = cluster;
  const facts = Object.entries({
    Kind: kind,
    Status: paintStatus(status),
    Operation: operation && `${operation}; follow it with \`slipway wait ${name}\``,
    Connection: connection,
    Labels: renderLabels(labels),
    Updated: `${elapsed(updatedAt)} ago`,
  }).flatMap(([label, value]) => (value ? [[paint('dim', label), value]] : []));

  const sections = Object.entries({ Outputs: outputs, Spec: spec, Lifecycle: lifecycle })
    .filter(([, value]) => hasChildren(value))
    .map(([title, value]) => ({ title, body: outline(value) }));
  return [{ title: name, body: columns(facts) }, ...sections]
    .map(({ title, body }) => `${paint('bold', title)}\n${indent(body)}`)
    .join('\n\n');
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
