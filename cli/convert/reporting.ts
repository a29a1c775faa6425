/** Tells the user what did not carry over. */
import { quote } from 'shlex';
import { listing } from '../documents/read.ts';
import { count, paint, printable } from '../render/text.ts';
import { printProgress } from '../terminal.ts';
import type { Conversion } from './conversion.ts';

/** A command's options, as far as its advice repeats them. */
export interface Invocation {
  readonly connection?: readonly string[];
  readonly only?: readonly string[];
  readonly varFile?: readonly string[];
  readonly live?: boolean;
  readonly dryRun?: boolean;
}

/** Not `terraform.tfstate`: redirecting into that would empty a local state before it is read. */
const PULLED = 'pulled.tfstate';
const READ_LIVE = 'Add `--live --connection NAME` to read them from the cluster, or fill them in';

export function printWarning(message: string): void {
  printProgress(`${paint('yellow', 'warning:')} ${printable(message)}`);
}

export function printWarnings({ source, clusters }: Conversion): void {
  for (const warning of [...source.warnings, ...clusters.flatMap(({ warnings }) => warnings)])
    printWarning(warning);
}

export function flagsOf({ connection = [], only = [], varFile = [], live, dryRun }: Invocation): string[] {
  const flags = Object.entries({ connection, only, 'var-file': varFile }).flatMap(([flag, values]) =>
    values.map((value) => `--${flag} ${quote(value)}`),
  );
  return [...flags, ...(live ? ['--live'] : []), ...(dryRun ? ['--dry-run'] : [])];
}

export function assertComplete(
  { source, clusters }: Conversion,
  command: 'convert' | 'import',
  options: Invocation,
): void {
  const problems = clusters.flatMap((cluster) => cluster.problems);
  if (problems.length === 0) return;
  const consequence = command === 'convert' ? 'the manifests are incomplete' : 'nothing was imported';
  const outcome = `${count(problems.length, 'setting')} could not be converted, so ${consequence}`;
  const canReadLive = clusters.some(
    ({ completion, problems }) => completion === 'wanted' && problems.length > 0,
  );
  if (source.format !== 'configuration')
    throw listing(canReadLive ? `${outcome}. ${READ_LIVE}:` : `${outcome}:`, problems);

  const heading = [
    `${outcome}. Use the state instead, which holds every value:`,
    ...commandsForState(source.folder ?? '.', command, options).map((line) => `  ${line}`),
    canReadLive ? `If there is no state: ${READ_LIVE}:` : 'If there is no state, correct these:',
  ];
  throw listing(heading.join('\n'), problems);
}

/** An import asks before it acts, so it cannot have the state on its standard input. */
function commandsForState(folder: string, command: 'convert' | 'import', options: Invocation): string[] {
  const pull = `terraform ${folder === '.' ? '' : `-chdir=${quote(folder)} `}state pull`;
  const flags = flagsOf({ ...options, varFile: [], live: false });
  if (command === 'convert') return [[pull, '| slipway convert -', ...flags].join(' ')];
  return [`${pull} > ${PULLED}`, ['slipway import --from', PULLED, ...flags].join(' '), `rm ${PULLED}`];
}
