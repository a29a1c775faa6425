/** The commands that report on clusters and the service, and change nothing. */
import { Option } from 'commander';
import { SlipwayError } from '../../shared/model/errors.ts';
import { toolsOf } from '../../shared/model/kind.ts';
import { ROUTES } from '../../shared/model/routes.ts';
import type { CommandDefinition } from '../context.ts';
import { EXIT, worstOf, type ExitCode } from '../exit.ts';
import { conclude, recentOperations } from '../flows/follow.ts';
import { requestPreview } from '../flows/planning.ts';
import { KINDS } from '../kinds.ts';
import { renderCluster, renderClusters } from '../render/cluster.ts';
import { renderReport, type DriftReport } from '../render/drift.ts';
import { renderHistory } from '../render/operation.ts';
import { markOf } from '../render/status.ts';
import { CLUSTER, nameArgument } from './options.ts';

const DETAILED_CODES: Record<DriftReport['status'], ExitCode> = {
  'in-sync': EXIT.success,
  unchecked: EXIT.success,
  drifted: EXIT.pending,
  gone: EXIT.pending,
  unknown: EXIT.failure,
};

export const get: CommandDefinition = {
  description: 'List the clusters, or show one',
  takes: () => [nameArgument("the cluster's name", '[name]')],
  async run(context, name: string | undefined) {
    if (name === undefined) context.print(await context.api.list(ROUTES.listClusters, {}), renderClusters);
    else context.print(await context.api.call(ROUTES.getCluster, { name }), renderCluster);
  },
};

export const history: CommandDefinition = {
  description: "List a cluster's operations, newest first",
  takes: () => [CLUSTER],
  async run(context, name: string) {
    context.print(await context.api.list(ROUTES.listOperations, { name }), renderHistory);
  },
};

export const wait: CommandDefinition = {
  description: "Follow a cluster's open operation, or report its last one",
  takes: () => [CLUSTER],
  async run(context, name: string) {
    const [newest] = await recentOperations(context.api, name, 1);
    if (!newest) throw new SlipwayError('not-found', `${name} has had no operation yet.`);
    return conclude(context, newest);
  },
};

export const drift: CommandDefinition = {
  description: 'List how clusters last differed from their manifests, with their health, or check one now',
  takes: () => [
    nameArgument('the cluster to check now', '[name]'),
    new Option('--detailed-exitcode', 'exit with 3 when a cluster has drifted, is gone or is unhealthy'),
  ],
  async run(context, name: string | undefined, { detailedExitcode }: { detailedExitcode?: boolean }) {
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

    const reports = (await context.api.list(ROUTES.listClusters, {})).map((cluster): DriftReport => ({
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
  description: "Fetch an administrator's kubeconfig",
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
