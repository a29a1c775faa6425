import type { Cluster } from '../../shared/model/cluster.ts';
import { shorten } from '../../shared/model/errors.ts';
import { isRecord } from '../../shared/model/json.ts';
import { hiddenStatus, labelTerms, nextScheduled, SCHEDULED_ACTIONS } from '../summaries.ts';
import { renderFindings } from './drift.ts';
import { paintHealth, paintStatus, renderHealth } from './status.ts';
import { ago, columns, dueIn, facts, indent, moment, oneLine, paint, sections, table } from './text.ts';

export function renderClusters(clusters: readonly Cluster[]): string {
  if (clusters.length === 0) return 'There are no clusters yet. Create one with `slipway apply -f FILE`.';
  return table(
    ['NAME', 'KIND', 'STATUS', 'VERSION', 'DRIFT', 'HEALTH', 'NEXT', 'UPDATED', 'LABELS', 'DETAIL'],
    clusters.map((cluster) => {
      const { name, kind, drift, health, updatedAt, labels } = cluster;
      const next = nextScheduled(cluster);
      return [
        name,
        kind,
        renderStatus(cluster),
        // If health is known, the version comes from the same check, so its age is not repeated.
        renderVersion(cluster, health.status === 'unknown'),
        drift ? withAge(paintStatus(drift.status), drift.checkedAt) : '',
        withAge(paintHealth(health), health.checkedAt),
        next
          ? `${SCHEDULED_ACTIONS[next.action]} ${next.waitsFor ? 'not before the waiting change ends' : dueIn(next.at)}`
          : '',
        ago(updatedAt),
        oneLine(labelTerms(labels).join()),
        shorten(oneLine(health.reason ?? ''), 80),
      ];
    }),
  );
}

export function renderCluster(cluster: Cluster): string {
  const { name, attention, drift, operation, waiting, scheduled, outputs, observedAt, spec, lifecycle } =
    cluster;
  const { rollbackUntil, supportEndsAt } = cluster;
  const summary = facts({
    Kind: cluster.kind,
    Status: renderStatus(cluster),
    Health: renderHealth(cluster.health),
    Version: renderVersion(cluster, true),
    'Rollback window ends': rollbackUntil && moment(rollbackUntil),
    'Standard support ends': supportEndsAt && moment(supportEndsAt),
    Drift: drift && `${paintStatus(drift.status)}, as of ${ago(drift.checkedAt)}`,
    Operation:
      operation &&
      `${operation}; follow it with \`slipway wait ${waiting && waiting.operation !== operation ? operation : name}\``,
    Waiting:
      waiting &&
      `${waiting.type} ${waiting.operation}, for ${waiting.until ? `its window at ${moment(waiting.until)}` : waiting.for}`,
    Connection: cluster.connection,
    Labels: oneLine(labelTerms(cluster.labels).join()),
    Updated: ago(cluster.updatedAt),
  });
  return sections([
    [name, summary],
    [
      'Needs attention',
      attention && `${attention.reason}\n${attention.commands.map((command) => `$ ${command}`).join('\n')}`,
    ],
    ['Drift', drift && renderFindings(drift)],
    [
      'Scheduled',
      columns(
        scheduled.map(({ action, at, waitsFor }) => [
          SCHEDULED_ACTIONS[action],
          moment(at),
          waitsFor ? `but not before ${waitsFor} has ended` : '',
        ]),
      ),
    ],
    [
      `Outputs, ${observedAt ? `read ${ago(observedAt)}` : 'of unknown age'}`,
      hasChildren(outputs) && outline(outputs),
    ],
    ['Spec', hasChildren(spec) && outline(spec)],
    ['Lifecycle', outline(lifecycle)],
  ]);
}

/** A waiting change must not hide that its cluster is stopped, or in trouble. */
function renderStatus(cluster: Cluster): string {
  const hidden = hiddenStatus(cluster);
  return paintStatus(cluster.status) + (hidden ? ` (${paintStatus(hidden)})` : '');
}

/** The version that runs. The stored one is always marked as the manifest's. */
function renderVersion({ version, runningVersion, observedAt }: Cluster, showsAge: boolean): string {
  if (runningVersion === undefined)
    return version === undefined ? '' : `${oneLine(version)} ${paint('dim', '(manifest)')}`;
  const remarks = [
    showsAge && observedAt && `read ${ago(observedAt)}`,
    version !== undefined && version !== runningVersion && `manifest: ${version}`,
  ].filter(Boolean);
  return oneLine(remarks.length === 0 ? runningVersion : `${runningVersion} (${remarks.join('; ')})`);
}

function withAge(text: string, instant: string | undefined): string {
  return instant === undefined ? text : `${text} ${paint('dim', `(${ago(instant)})`)}`;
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
