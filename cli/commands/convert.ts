import { Option, type Command } from 'commander';
import { nameSchema } from '../../shared/model/fields.ts';
import { action, type Context } from '../context.ts';
import { printable } from '../render/text.ts';
import { printProgress } from '../terminal.ts';
import { meeting } from './options.ts';

interface ConvertOptions {
  readonly connection?: string[];
  readonly only?: string[];
  readonly varFile?: string[];
}

export const SOURCES =
  "Terraform state, a .tf file or folder, another tool's cluster file, or - for standard input";

export function addConvert(program: Command): void {
  program
    .command('convert')
    .description('Print manifests made from the files of Terraform or another tool')
    .argument('<path>', SOURCES)
    .addOption(connectionOption("the manifests' connection, or KIND=NAME for one kind's; repeatable"))
    .addOption(onlyOption())
    .addOption(varFileOption())
    .action(action(convertFiles));
}

export function connectionOption(description: string): Option {
  return repeatable('--connection <name>', description, (text) => {
    meeting(nameSchema)(text.replace(/^[\w-]+=/, ''));
    return text;
  });
}

export function onlyOption(): Option {
  return repeatable('--only <name>', 'just this cluster; repeatable', meeting(nameSchema));
}

export function varFileOption(): Option {
  return repeatable('--var-file <path>', 'more values for the variables of .tf files; repeatable', String);
}

function repeatable(flags: string, description: string, read: (text: string) => string): Option {
  return new Option(flags, description).argParser((text: string, earlier: string[] | undefined) => [
    ...(earlier ?? []),
    read(text),
  ]);
}

async function convertFiles(context: Context, path: string, options: ConvertOptions): Promise<void> {
  // They bring the YAML library and every kind's importer, so they load on demand.
  const [{ convert }, { connectionChooser }, { documentOf, renderManifests, renderSkeletons }, reporting] =
    await Promise.all([
      import('../convert/conversion.ts'),
      import('../convert/connections.ts'),
      import('../convert/render.ts'),
      import('../convert/reporting.ts'),
    ]);
  const conversion = await convert(path, {
    only: options.only,
    varFiles: options.varFile,
    environment: process.env,
    connectionFor: await connectionChooser(options.connection ?? []),
  });
  const { clusters } = conversion;
  context.print(clusters.map(documentOf), () => renderManifests(clusters));
  if (context.wantsJson) printProgress(printable(renderSkeletons(clusters)));
  reporting.printWarnings(conversion);
  reporting.assertComplete(conversion, 'the manifests are incomplete');
}
