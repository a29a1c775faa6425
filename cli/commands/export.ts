import type { Command } from 'commander';
import { SlipwayError } from '../../shared/model/errors.ts';
import { ROUTES } from '../../shared/model/routes.ts';
import { action, type Context } from '../context.ts';
import { printProgress } from '../terminal.ts';
import { kindCalled, nameArgument } from './options.ts';

export function addExport(program: Command): void {
  program
    .command('export')
    .description("Print a cluster as Terraform import blocks, or as its own tool's file")
    .addArgument(nameArgument())
    .action(action(exportCluster));
}

async function exportCluster(context: Context, name: string): Promise<void> {
  const [cluster, { importerOf }, { printWarning }] = await Promise.all([
    context.api.call(ROUTES.getCluster, { name }),
    import('../convert/importers.ts'),
    import('../convert/reporting.ts'),
  ]);
  const kind = await kindCalled(cluster.kind);
  const importer = await importerOf(kind);
  if (!importer.export)
    throw new SlipwayError('refused', `Clusters of kind ${kind.name} cannot be exported.`);

  const warnings = new Set<string>();
  if (cluster.operation !== undefined) warnings.add(`${name} has an open operation, so it may yet change`);
  const text = importer.export(cluster, (message) => warnings.add(message));
  context.print({ name, kind: cluster.kind, text }, () => text);
  for (const warning of warnings) printWarning(warning);
  printProgress(`Slipway still manages ${name}. To stop that, run \`slipway forget ${name}\`.`);
}
