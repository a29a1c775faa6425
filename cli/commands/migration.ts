/** The commands that move clusters between Slipway and Terraform or another tool. */
import { Argument, Option } from 'commander';
import { SlipwayError } from '../../shared/model/errors.ts';
import { nameSchema } from '../../shared/model/fields.ts';
import { ROUTES } from '../../shared/model/routes.ts';
import type { CommandDefinition } from '../context.ts';
import type { ImportFromOptions } from '../convert/importing.ts';
import { liveReader } from '../convert/live.ts';
import { EXIT } from '../exit.ts';
import { importByName } from '../flows/adopting.ts';
import { assertNoneRefused } from '../flows/applying.ts';
import { conclude } from '../flows/follow.ts';
import { requestPlan } from '../flows/planning.ts';
import { renderPlan } from '../render/plan.ts';
import { printable, scrub } from '../render/text.ts';
import { printProgress } from '../terminal.ts';
import { kindCalled, manifestsAt, manifestsOption } from './manifests.ts';
import { checkedOption, CLUSTER, meeting, noWaitOption, repeatable } from './options.ts';

interface ImportOptions extends Partial<ImportFromOptions> {
  readonly file?: string[];
  readonly id?: string;
}

const SOURCES =
  "Terraform state, a .tf file or folder, another tool's cluster file or files, or - for standard input";
const OF_ONE_MANIFEST = ['file', 'id'];

function conversionOptions(connectionDescription: string): Option[] {
  return [
    repeatable('--connection <name>', connectionDescription, (text) => {
      meeting(nameSchema)(text.replace(/^[\w-]+=/, ''));
      return text;
    }),
    repeatable('--only <name>', 'just this cluster; repeatable', meeting(nameSchema)),
    repeatable('--var-file <path>', 'more values for the variables of .tf files; repeatable'),
  ];
}

export const discover: CommandDefinition = {
  description: 'Print a manifest for each cluster that a connection sees and Slipway does not manage',
  takes: () => [
    repeatable(
      '--connection <name>',
      'the connection to search; repeatable',
      meeting(nameSchema),
    ).makeOptionMandatory(),
  ],
  async run(context, { connection }: { connection: string[] }) {
    const { discover } = await import('../convert/discovering.ts');
    await discover(context, connection);
  },
};

export const convert: CommandDefinition = {
  description: 'Print manifests made from the files of Terraform or another tool',
  takes: () => [
    new Argument('<paths...>', SOURCES),
    ...conversionOptions("the manifests' connection, or KIND=NAME for one kind's; repeatable"),
    new Option('--live', 'read what the files leave out from the clusters, through --connection'),
  ],
  async run(
    context,
    paths: string[],
    options: Pick<ImportOptions, 'connection' | 'only' | 'varFile' | 'live'>,
  ) {
    if (options.live && options.connection === undefined)
      throw new SlipwayError(
        'invalid',
        '--live reads the clusters through a connection. Add --connection NAME.',
      );
    // They bring the YAML library and every kind's importer, so they load on demand.
    const [{ convert }, { connectionChooser }, { documentOf, renderManifests, renderSkeletons }, reporting] =
      await Promise.all([
        import('../convert/conversion.ts'),
        import('../convert/connections.ts'),
        import('../convert/render.ts'),
        import('../convert/reporting.ts'),
      ]);
    const conversion = await convert(paths, {
      only: options.only,
      varFiles: options.varFile,
      environment: process.env,
      connectionFor: await connectionChooser(options.connection ?? []),
      readLive: options.live ? liveReader(context.api) : undefined,
    });
    const { clusters } = conversion;
    context.print(clusters.map(documentOf), () => renderManifests(clusters));
    if (context.wantsJson) printProgress(printable(renderSkeletons(clusters)));
    reporting.printWarnings(conversion);
    reporting.assertComplete(conversion, 'convert', options);
  },
};

export const importClusters: CommandDefinition = {
  description: 'Adopt existing clusters, changing nothing at the vendor',
  isRecorded: true,
  takes: () => [
    manifestsOption(),
    checkedOption(
      '--id <id>',
      "the vendor's id of one manifest's cluster; without it, each is found by its name",
      ROUTES.import.query.shape.id,
    ),
    new Option('--from <paths...>', `every cluster in ${SOURCES}`).conflicts([...OF_ONE_MANIFEST, 'wait']),
    ...conversionOptions('with --from, the connection; repeat it for each kind').map((option) =>
      option.conflicts(OF_ONE_MANIFEST),
    ),
    new Option('--dry-run', 'only show how the manifests differ from the clusters'),
    noWaitOption(),
  ],
  async run(context, options: ImportOptions) {
    const { file, id, from, connection, dryRun } = options;
    if (from !== undefined && connection !== undefined) {
      const { importFrom } = await import('../convert/importing.ts');
      return importFrom(context, { ...options, from, connection });
    }
    if (file === undefined) {
      throw new SlipwayError(
        'invalid',
        'Say what to import: manifests with -f PATH, or the files of Terraform or another tool with --from PATH and --connection NAME.',
      );
    }

    const manifests = await manifestsAt(context, file);
    if (id === undefined) return importByName(context, manifests, options);
    const [manifest, ...others] = manifests;
    if (!manifest || others.length > 0) {
      throw new SlipwayError(
        'invalid',
        `An id names one cluster, so give one manifest, not ${manifests.length}. Without --id, each cluster is found by its name.`,
      );
    }

    const plan = await requestPlan(context.api, manifest, { import: id });
    if (dryRun) context.print(plan, renderPlan);
    else printProgress(`${renderPlan(scrub(plan))}\n`);
    assertNoneRefused([plan]);
    if (dryRun) return EXIT.success;

    const { name } = manifest;
    await context.confirm(`import ${printable(id)} as ${name}`);
    const started = await context.api.call(ROUTES.import, { name, query: { id }, body: manifest });
    return conclude(context, started);
  },
};

export const exportCluster: CommandDefinition = {
  description: "Print a cluster as Terraform import blocks, or as its own tool's file",
  takes: () => [CLUSTER],
  async run(context, name: string) {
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
  },
};
