import { Option, type Command } from 'commander';
import { SlipwayError } from '../../shared/model/errors.ts';
import { ROUTES } from '../../shared/model/routes.ts';
import { action, type Context } from '../context.ts';
import type { ImportFromOptions } from '../convert/importing.ts';
import { EXIT, exitCodeOfOperation, type ExitCode } from '../exit.ts';
import { assertNoneRefused } from '../flows/applying.ts';
import { conclude } from '../flows/conclude.ts';
import { requestPlan } from '../flows/planning.ts';
import { renderPlan } from '../render/plan.ts';
import { printable, scrub } from '../render/text.ts';
import { printProgress } from '../terminal.ts';
import { connectionOption, onlyOption, SOURCES, varFileOption } from './convert.ts';
import { manifestsAt, manifestsOption, meeting, noWaitOption } from './options.ts';

interface ImportOptions extends Partial<ImportFromOptions> {
  readonly file?: string[];
  readonly id?: string;
  readonly wait: boolean;
}

export function addImport(program: Command): void {
  const ofOneManifest = ['file', 'id'];
  program
    .command('import')
    .description('Adopt existing clusters, changing nothing at the vendor')
    .addOption(manifestsOption())
    .option('--id <id>', "the vendor's id of the manifest's cluster", meeting(ROUTES.import.query.shape.id))
    .addOption(
      new Option('--from <path>', `every cluster in ${SOURCES}`).conflicts([...ofOneManifest, 'wait']),
    )
    .addOption(
      connectionOption('with --from, the connection; repeat it for each kind').conflicts(ofOneManifest),
    )
    .addOption(onlyOption().conflicts(ofOneManifest))
    .addOption(varFileOption().conflicts(ofOneManifest))
    .option('--dry-run', 'only show how the manifests differ from the clusters')
    .addOption(noWaitOption())
    .action(action(importClusters));
}

async function importClusters(context: Context, options: ImportOptions): Promise<ExitCode> {
  const { file, id, from, connection } = options;
  if (file !== undefined && id !== undefined) return importManifest(context, file, id, options);
  if (from !== undefined && connection !== undefined) {
    const { importFrom } = await import('../convert/importing.ts');
    return importFrom(context, { ...options, from, connection });
  }
  throw new SlipwayError(
    'invalid',
    'Say what to import: a manifest with -f PATH and --id ID, or the files of Terraform or another tool with --from PATH and --connection NAME.',
  );
}

async function importManifest(
  context: Context,
  file: string[],
  id: string,
  { dryRun, wait }: ImportOptions,
): Promise<ExitCode> {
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
