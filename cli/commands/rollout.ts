import { InvalidArgumentError, Option, type Command } from 'commander';
import { SlipwayError } from '../../shared/model/errors.ts';
import {
  rolloutRequestSchema,
  strategySchema,
  type RolloutRequest,
  type Strategy,
} from '../../shared/model/rollout.ts';
import { ROUTES } from '../../shared/model/routes.ts';
import { action, type Context } from '../context.ts';
import { EXIT, type ExitCode } from '../exit.ts';
import { concludeRollout } from '../flows/rollout.ts';
import { renderPreview, renderRollout, renderRollouts } from '../render/rollout.ts';
import { count, scrub } from '../render/text.ts';
import { printProgress } from '../terminal.ts';
import { manifestsAt, manifestsOption, meeting, noWaitOption, nowOption, numberMeeting } from './options.ts';

interface RolloutOptions extends Omit<Strategy, 'max_failures'> {
  readonly selector?: string;
  readonly set?: Record<string, string>;
  readonly file?: string[];
  readonly maxFailures: number;
  readonly now?: boolean;
  readonly dryRun?: boolean;
  readonly wait: boolean;
}

const ID = "the rollout's id";

export function addRollout(program: Command): void {
  const { selector, canary, soak, max_failures: maxFailures } = rolloutRequestSchema.shape;
  const defaults = strategySchema.parse({});
  const rollout = program
    .command('rollout')
    .description('Make one change to many clusters: a canary first, then waves')
    .option('--selector <selector>', 'which clusters, by label, such as env=prod,tier!=db', meeting(selector))
    .addOption(
      new Option('--set <path=value>', 'the change, such as spec.version=3.8.0; repeatable')
        .argParser(collectEdit)
        .conflicts('file'),
    )
    .addOption(manifestsOption())
    .option('--canary <n>', 'how many clusters go first', numberMeeting(canary), defaults.canary)
    .option('--wave <n|p%>', 'the size of each later wave', parseWave, defaults.wave)
    .option('--soak <duration>', 'how long a wave must stay healthy', meeting(soak), defaults.soak)
    .option(
      '--max-failures <n>',
      'halt when more than this have failed',
      numberMeeting(maxFailures),
      defaults.max_failures,
    )
    .addOption(nowOption())
    .option('--dry-run', 'only show the waves and their changes')
    .addOption(noWaitOption())
    .hook('preSubcommand', refuseStrayOptions)
    .action(action(start));

  rollout.command('list').description('List the rollouts, newest first').action(action(list));
  rollout
    .command('watch')
    .description('Follow a rollout, or report how it ended')
    .argument('<id>', ID)
    .action(action(watch));
  rollout
    .command('cancel')
    .description('Start no more of its operations; those under way run to their end')
    .argument('<id>', ID)
    .action(action(cancel));
  rollout
    .command('resume')
    .description('Go on with a halted or cancelled rollout, trying its failures again')
    .argument('<id>', ID)
    .option('--skip-failed', 'leave the failures out instead')
    .addOption(noWaitOption())
    .action(action(resume));
  for (const command of rollout.commands) command.configureHelp({ showGlobalOptions: false });
}

async function start(context: Context, options: RolloutOptions): Promise<ExitCode> {
  const body = await requestOf(options);
  const preview = await context.api.call(ROUTES.previewRollout, { body });
  if (options.dryRun || preview.total === 0) {
    context.print(preview, renderPreview);
    return EXIT.success;
  }

  printProgress(`${renderPreview(scrub(preview))}\n`);
  await context.confirm(
    `change ${count(preview.total, 'cluster')} in ${count(preview.waves.length, 'wave')}`,
  );
  const started = await context.api.call(ROUTES.startRollout, { query: { digest: preview.digest }, body });
  return concludeRollout(context, started, options);
}

async function requestOf(options: RolloutOptions): Promise<RolloutRequest> {
  const { selector, set, file, canary, wave, soak, maxFailures, now } = options;
  if (!file && (selector === undefined || !set)) {
    throw new SlipwayError(
      'invalid',
      'Say what to roll out: --selector with --set spec.PATH=VALUE, or manifests with -f PATH.',
    );
  }
  const manifests = file && (await manifestsAt(file));
  return { selector, set, manifests, canary, wave, soak, max_failures: maxFailures, now };
}

async function list(context: Context): Promise<void> {
  context.print(await context.api.list(ROUTES.listRollouts, {}), renderRollouts);
}

async function watch(context: Context, id: string): Promise<ExitCode> {
  return concludeRollout(context, await context.api.call(ROUTES.getRollout, { id }), { wait: true });
}

async function cancel(context: Context, id: string): Promise<void> {
  context.print(await context.api.call(ROUTES.cancelRollout, { id }), renderRollout);
}

async function resume(
  context: Context,
  id: string,
  { skipFailed }: { skipFailed?: boolean },
  command: Command,
): Promise<ExitCode> {
  const resumed = await context.api.call(ROUTES.resumeRollout, { id, query: { skip_failed: skipFailed } });
  return concludeRollout(context, resumed, command.optsWithGlobals<{ wait: boolean }>());
}

/** Commander gives `rollout` its options in any position, so `rollout resume ID --dry-run` would really resume. */
function refuseStrayOptions(rollout: Command, subcommand: Command): void {
  const stray = rollout.options.find(
    (option) =>
      rollout.getOptionValueSource(option.attributeName()) === 'cli' &&
      !subcommand.options.some(({ long }) => long === option.long),
  );
  if (stray)
    throw new SlipwayError('invalid', `\`rollout ${subcommand.name()}\` does not take ${stray.long}.`);
}

/** The value stays text. The service, which knows the field, reads a number or a boolean from it. */
function collectEdit(edit: string, earlier: Record<string, string> | undefined): Record<string, string> {
  const [, path, value] = /^([^=]*)=(.*)$/s.exec(edit) ?? [];
  if (path === undefined || value === undefined)
    throw new InvalidArgumentError('It must be a path and a value, such as spec.version=3.8.0.');
  meeting(rolloutRequestSchema.shape.set)({ [path]: value });
  if (earlier?.[path] !== undefined) throw new InvalidArgumentError(`${path} is already set.`);
  return { ...earlier, [path]: value };
}

function parseWave(text: string): Strategy['wave'] {
  return meeting(strategySchema.shape.wave)(/^\d+$/.test(text) ? Number(text) : text);
}
