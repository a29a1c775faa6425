/** `slipway import --from`: converts a file, and adopts every cluster in it. */
import { quote } from 'shlex';
import { kindNamed } from '../../shared/model/kind.ts';
import { ROUTES } from '../../shared/model/routes.ts';
import type { Source } from '../../shared/model/source.ts';
import type { Context } from '../context.ts';
import { exitCodeOfError, exitCodeOfOperation, worstOf, type ExitCode } from '../exit.ts';
import {
  confirmAdoptions,
  nameOf,
  planAll,
  preview,
  printImported,
  startAdoptions,
} from '../flows/adopting.ts';
import { combine } from '../flows/each.ts';
import { follow } from '../flows/follow.ts';
import { KINDS } from '../kinds.ts';
import { renderOutcome } from '../render/operation.ts';
import { count, printable, scrub } from '../render/text.ts';
import { printError, printProgress } from '../terminal.ts';
import {
  assertEachHasConnection,
  connectionsNamed,
  isAdopted,
  planAdoption,
  secretsToStore,
  type ConvertedAdoption,
} from './adoption.ts';
import { convert, type Converted } from './conversion.ts';
import { importerOf } from './importers.ts';
import { liveReader } from './live.ts';
import { removedBlocks } from './removed-blocks.ts';
import { assertComplete, flagsOf, printWarning, printWarnings, type Invocation } from './reporting.ts';

export interface ImportFromOptions extends Invocation {
  readonly from: readonly string[];
  readonly connection: readonly string[];
}

const AFTER_TERRAFORM =
  'Then put these blocks in place of the resources, and run `terraform apply` (1.7 or later):';

export async function importFrom(context: Context, options: ImportFromOptions): Promise<ExitCode> {
  const { api } = context;
  const connections = await connectionsNamed(api, options.connection);
  // Fails for a kind that has no importer.
  for (const { kind } of connections) await importerOf(kindNamed(KINDS, kind));
  const conversion = await convert(options.from, {
    only: options.only,
    varFiles: options.varFile,
    environment: process.env,
    findsVersions: true,
    readLive: liveReader(api),
    connectionFor: (kind) => connections.find((connection) => connection.kind === kind)?.name,
  });
  const { source, clusters } = conversion;
  printWarnings(conversion);
  assertEachHasConnection(clusters, connections);
  assertComplete(conversion, 'import', options);

  const areAdopted = await planAll(clusters, (cluster) => isAdopted(api, cluster));
  const done = clusters.filter((_cluster, index) => areAdopted[index]);
  printImported(done);
  const pending = clusters.filter((cluster) => !done.includes(cluster));
  const secrets = secretsToStore(pending, connections);

  if (options.dryRun) {
    const needsSecrets = (cluster: Converted): boolean =>
      secrets.some(({ name }) => cluster.secrets.has(name));
    for (const cluster of pending.filter(needsSecrets))
      printWarning(
        `${nameOf(cluster)} is not compared with the cluster: that needs secrets, and a dry run stores none`,
      );
    const comparable = pending.filter((cluster) => !needsSecrets(cluster));
    return preview(context, await planAll(comparable, (cluster) => planAdoption(api, cluster)));
  }

  if (secrets.length > 0) {
    printProgress(`Found ${count(secrets.length, 'secret')}: ${secrets.map(({ name }) => name).join(', ')}`);
    await context.confirm(`store ${count(secrets.length, 'secret')}, which comparing the clusters needs`);
    // One at a time, as each rewrites the connection's list of secrets.
    for (const { connection, ...body } of secrets)
      await api.call(ROUTES.addSecret, { name: connection, body });
  }
  const adoptions = await planAll(pending, (cluster) => planAdoption(api, cluster));
  await confirmAdoptions(context, adoptions);
  // Without a service, `convert` has to be told which connection is for which kind.
  const connection = connections.map(({ kind, name }) => (connections.length > 1 ? `${kind}=${name}` : name));
  const live = clusters.some(({ completion }) => completion === 'done');
  return adopt(context, adoptions, { done, source, options: { ...options, connection, live } });
}

async function adopt(
  context: Context,
  adoptions: readonly ConvertedAdoption[],
  { done, source, options }: { done: Converted[]; source: Source; options: ImportFromOptions },
): Promise<ExitCode> {
  const { results: started, failures } = await startAdoptions(context.api, adoptions);
  if (failures.length > 0) printError(combine(failures, 'could not be imported'));
  const operations = await follow(context.api, started);
  for (const operation of operations) printProgress(renderOutcome(scrub(operation)));

  // Terraform must go on managing whatever Slipway does not.
  const succeeded = operations.filter(({ status }) => status === 'succeeded').map(({ cluster }) => cluster);
  const imported = adoptions.filter((each) => succeeded.includes(nameOf(each)));
  const adopted = [...done, ...imported.map(({ cluster }) => cluster)];
  const blocks = source.format === 'file' ? '' : printable(removedBlocks(adopted, source));
  if (adopted.length > 0) printProgress(printable(`\n${nextSteps(options, source, adopted)}\n`));
  context.print(operations, () => blocks);
  if (context.wantsJson && blocks !== '') printProgress(blocks);
  return worstOf([
    ...operations.map(exitCodeOfOperation),
    ...failures.map(({ error }) => exitCodeOfError(error)),
  ]);
}

function nextSteps(
  options: ImportFromOptions,
  { afterImport = AFTER_TERRAFORM }: Source,
  adopted: readonly Converted[],
): string {
  const words = [...options.from.map((path) => quote(path)), ...flagsOf(options)];
  const keep = `Keep the manifests: \`slipway convert ${words.join(' ')} > clusters.yaml\`.`;
  const versions = adopted
    .filter(({ lacksVersion }) => lacksVersion)
    .map(
      ({ manifest: { name } }) => `First add the version to the source; \`slipway get ${name}\` shows it.`,
    );
  return [keep, ...versions, afterImport].join('\n');
}
