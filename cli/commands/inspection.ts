/** The commands that report on clusters and the service, and change nothing. */
import { Option } from 'commander';
import { SlipwayError } from '../../shared/model/errors.ts';
import { toolsOf } from '../../shared/model/kind.ts';
import type { Operation } from '../../shared/model/operation.ts';
import { ROUTES } from '../../shared/model/routes.ts';
import type { CommandDefinition, Context } from '../context.ts';
import { wasRefused } from '../effects.ts';
import { EXIT, worstOf, type ExitCode } from '../exit.ts';
import { conclude, recentOperations } from '../flows/follow.ts';
import { requestPreview } from '../api/previews.ts';
import { assertMatched, assertNotBoth, selectClusters } from '../flows/selecting.ts';
import { KINDS } from '../kinds.ts';
import { renderCluster, renderClusters } from '../render/cluster.ts';
import { renderReport, type DriftReport } from '../render/drift.ts';
import { renderLogs, renderOperation } from '../render/evidence.ts';
import { renderHistory } from '../render/operation.ts';
import { markOf } from '../render/status.ts';
import { printable } from '../render/text.ts';
import { CLUSTER, nameArgument, selectorOption } from './options.ts';

const DETAILED_CODES: Record<DriftReport['status'], ExitCode> = {
  'in-sync': EXIT.success,
  unchecked: EXIT.success,
  drifted: EXIT.pending,
  gone: EXIT.pending,
  unknown: EXIT.failure,
};

const LISTED = 'list only the clusters with these labels';
const NAME_OR_ID = "the cluster's name, or an operation's id";
/** How far back `logs` looks for a failure. */
const OPERATIONS_SEARCHED = 100;

export const get: CommandDefinition = {
  description: 'List the clusters, or show one, or an operation',
  takes: () => [nameArgument(NAME_OR_ID, '[name]'), selectorOption(LISTED)],
  async run(context, name: string | undefined, { selector }: { selector?: string }) {
    assertNotBoth(name, selector);
    if (name === undefined) {
      return context.print(await selectClusters(context.api, selector), (clusters) =>
        clusters.length === 0 && selector !== undefined
          ? printable(`No cluster matches "${selector}".`)
          : renderClusters(clusters),
      );
    }
    const found = await byIdOrName(context, name, () => context.api.call(ROUTES.getCluster, { name }));
    return 'steps' in found ? context.print(found, renderOperation) : context.print(found, renderCluster);
  },
};

/** A cluster may have a name that looks like an id. If neither exists, the error is about the operation. */
async function byIdOrName<Found>(
  { api }: Context,
  text: string,
  byName: () => Promise<Found>,
): Promise<Found | Operation> {
  if (!/^op-[\da-f]{20}$/.test(text)) return byName();
  try {
    return await api.call(ROUTES.getOperation, { id: text });
  } catch (error) {
    if (!(error instanceof SlipwayError) || error.code !== 'not-found') throw error;
    return byName().catch(() => Promise.reject(error));
  }
}

export const history: CommandDefinition = {
  description: "List a cluster's operations, newest first",
  takes: () => [CLUSTER],
  async run(context, name: string) {
    context.print(await context.api.list(ROUTES.listOperations, { name }), renderHistory);
  },
};

export const wait: CommandDefinition = {
  description: "Follow a cluster's open operation, or report its last one",
  takes: () => [nameArgument(NAME_OR_ID)],
  async run(context, name: string) {
    return conclude(
      context,
      await byIdOrName(context, name, async () => (await newestOf(context, name, 1))[0]),
    );
  },
};

export const logs: CommandDefinition = {
  description:
    "Show the evidence of a cluster's latest failure: errors, the hosts' logs and the checks' values",
  takes: () => [nameArgument(NAME_OR_ID)],
  async run(context, name: string) {
    const operation = await byIdOrName(context, name, async () =>
      latestFailure(await newestOf(context, name, OPERATIONS_SEARCHED)),
    );
    const { items } = await context.api.call(ROUTES.getOperationLogs, { id: operation.id });
    context.print({ operation, logs: items }, renderLogs);
  },
};

async function newestOf({ api }: Context, name: string, limit: number): Promise<[Operation, ...Operation[]]> {
  const [newest, ...older] = await recentOperations(api, name, limit);
  if (!newest) throw new SlipwayError('not-found', `${name} has had no operation yet.`);
  return [newest, ...older];
}

/** An apply that is turned down for repeating a failure must not hide that failure. */
function latestFailure(history: [Operation, ...Operation[]]): Operation {
  const failed = history.filter(({ error }) => error !== undefined);
  const hasEvidence = (each: Operation): boolean =>
    !wasRefused(each) || (each.checks ?? each.readiness) !== undefined;
  return failed.find(hasEvidence) ?? failed[0] ?? history[0];
}

export const drift: CommandDefinition = {
  description: 'List how clusters last differed from their manifests, with their health, or check one now',
  takes: () => [
    nameArgument('the cluster to check now', '[name]'),
    selectorOption(LISTED),
    new Option('--detailed-exitcode', 'exit with 3 when a cluster has drifted, is gone or is unhealthy'),
  ],
  async run(context, name: string | undefined, options: { selector?: string; detailedExitcode?: boolean }) {
    const { selector, detailedExitcode } = options;
    assertNotBoth(name, selector);
    if (name !== undefined) {
      const found = await requestPreview(context.api, 'drift', () =>
        context.api.call(ROUTES.drift, { name }),
      );
      // The check has stored the health that it saw.
      const { health } = await context.api.call(ROUTES.getCluster, { name });
      const report = { name, ...found, health };
      context.print(report, renderReport);
      return detailedExitcode || report.status === 'unknown' ? detailedCodeOf(report) : EXIT.success;
    }

    const clusters = await selectClusters(context.api, selector);
    assertMatched(clusters, 'cluster', selector);
    const reports = clusters.map((cluster): DriftReport => ({
      name: cluster.name,
      // A plan can also find that a cluster is gone, but stores no drift report.
      ...(cluster.drift ?? { status: cluster.status === 'gone' ? 'gone' : 'unchecked', fields: [] }),
      health: cluster.health,
    }));
    context.print(reports, (all) => all.map(renderReport).join('\n') || 'There are no clusters yet.');
    return detailedExitcode ? worstOf(reports.map(detailedCodeOf)) : EXIT.success;
  },
};

/** An unhealthy cluster gets the same exit code as drift. Code 1 is kept for a check that failed. */
function detailedCodeOf({ status, health }: DriftReport): ExitCode {
  return worstOf([DETAILED_CODES[status], health.status === 'unhealthy' ? EXIT.pending : EXIT.success]);
}

export const kubeconfig: CommandDefinition = {
  description: 'Fetch a kubeconfig',
  isRecorded: true,
  takes: () => [
    CLUSTER,
    new Option('--out <file>', 'write it to this file, readable by you alone, replacing what is there'),
  ],
  async run(context, name: string, { out }: { out?: string }) {
    const response = await context.api.call(ROUTES.kubeconfig, { name });
    if (out === undefined) return context.print(response, (shown) => shown.kubeconfig.trimEnd());

    const { savePrivately } = await import('../private-file.ts');
    await savePrivately(out, response.kubeconfig);
    context.print(
      { file: out },
      ({ file }) => `${markOf('done')} Wrote the kubeconfig of ${name} to ${file}.`,
    );
  },
};

export const doctor: CommandDefinition = {
  // A getter, because the user's kinds may add tools.
  get description() {
    const subjects = ['the service', 'each connection', ...toolsOf(KINDS).map(({ title }) => title)];
    return `Check ${subjects.slice(0, -1).join(', ')} and ${subjects.at(-1)}, changing nothing`;
  },
  async run(context) {
    const { checkEverything, renderChecks } = await import('../flows/checkup.ts');
    const checks = await checkEverything(context.api, toolsOf(KINDS));
    context.print(checks, renderChecks);
    return checks.some(({ status }) => status === 'failed') ? EXIT.failure : EXIT.success;
  },
};
