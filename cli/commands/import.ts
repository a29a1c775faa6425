import type { Command } from 'commander';
import { SlipwayError } from '../../shared/model/errors.ts';
import { ROUTES } from '../../shared/model/routes.ts';
import { action, type Context } from '../context.ts';
import { EXIT, exitCodeOfOperation, type ExitCode } from '../exit.ts';
import { assertNoneRefused } from '../flows/applying.ts';
import { conclude } from '../flows/conclude.ts';
import { requestPlan } from '../flows/planning.ts';
import { renderPlan } from '../render/plan.ts';
import { printable, scrub } from '../render/text.ts';
import { printProgress } from '../terminal.ts';
import { manifestsAt, manifestsOption, meeting, noWaitOption } from './options.ts';

interface ImportOptions {
  readonly file: string[];
  readonly id: string;
  readonly dryRun?: boolean;
  readonly wait: boolean;
}

export function addImport(program: Command): void {
  program
    .command('import')
    .description('Adopt an existing cluster, changing nothing at the vendor')
    .addOption(manifestsOption().makeOptionMandatory())
    .requiredOption('--id <id>', "the vendor's id of the cluster", meeting(ROUTES.import.query.shape.id))
    .option('--dry-run', 'only show how the manifest differs from the cluster')
    .addOption(noWaitOption())
    .action(action(importCluster));
}

async function importCluster(context: Context, { file, id, dryRun, wait }: ImportOptions): Promise<ExitCode> {
  const [manifest, ...others] = await manifestsAt(file);
  if (!manifest || others.length > 0) {
    throw new SlipwayError(
      'invalid',
      `An id names one cluster, so give one manifest, not ${others.length + 1}.`,
    );
  }

  const plan = await requestPlan(context.api, manifest, { import: id });
  if (dryRun) context.print(plan, renderPlan);
  else printProgress(`${renderPlan(scrub(plan))}\n`);
  assertNoneRefused([plan]);
  if (dryRun) return EXIT.success;

  await context.confirm(`import ${printable(id)} as ${manifest.name}`);
  const started = await context.api.call(ROUTES.import, {
    name: manifest.name,
    query: { id },
    body: manifest,
  });
  return exitCodeOfOperation(await conclude(context, started, { wait }));
}
