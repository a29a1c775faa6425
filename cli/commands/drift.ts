import type { Command } from 'commander';
import { ROUTES } from '../../shared/model/routes.ts';
import { action, type Context } from '../context.ts';
import { EXIT, worstOf, type ExitCode } from '../exit.ts';
import { requestDrift } from '../flows/planning.ts';
import { renderReport, renderReports, type DriftReport } from '../render/drift.ts';
import { nameArgument } from './options.ts';

const DETAILED_CODES: Record<DriftReport['status'], ExitCode> = {
  'in-sync': EXIT.success,
  unchecked: EXIT.success,
  drifted: EXIT.pending,
  gone: EXIT.pending,
  unknown: EXIT.failure,
};

export function addDrift(program: Command): void {
  program
    .command('drift')
    .description('List how clusters last differed from their manifests, with their health, or check one now')
    .addArgument(nameArgument('the cluster to check now', '[name]'))
    .option('--detailed-exitcode', 'exit with 3 when a cluster has drifted, is gone or is unhealthy')
    .action(action(drift));
}

async function drift(
  context: Context,
  name: string | undefined,
  { detailedExitcode }: { detailedExitcode?: boolean },
): Promise<ExitCode> {
  if (name !== undefined) {
    const found = await requestDrift(context.api, name);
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
  context.print(reports, renderReports);
  return detailedExitcode ? worstOf(reports.map(detailedCodeOf)) : EXIT.success;
}

/** An unhealthy cluster gets the same exit code as drift. Code 1 is kept for a check that failed. */
function detailedCodeOf({ status, health }: DriftReport): ExitCode {
  return worstOf([DETAILED_CODES[status], health.status === 'unhealthy' ? EXIT.pending : EXIT.success]);
}
