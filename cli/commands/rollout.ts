import { Argument, InvalidArgumentError, Option, type Command } from 'commander';
import { SlipwayError } from '../../shared/model/errors.ts';
import { rolloutRequestSchema, type RolloutRequest } from '../../shared/model/rollout.ts';
import { ROUTES } from '../../shared/model/routes.ts';
import type { CommandDefinition, Commands } from '../context.ts';
import { EXIT } from '../exit.ts';
import { concludeRollout } from '../flows/rollout.ts';
import { renderPreview, renderRollout, renderRollouts } from '../render/rollout.ts';
import { count, scrub } from '../render/text.ts';
import { printProgress } from '../terminal.ts';
import { NOW, waiveOption } from './flags.ts';
import { manifestsAt, manifestsOption } from './manifests.ts';
import { checkedOption, meeting, noWaitOption, numberOption, selectorOption } from './options.ts';

interface RolloutOptions extends Pick<RolloutRequest, 'canary' | 'order' | 'wave' | 'soak'> {
  readonly selector?: string;
  readonly set?: Record<string, string>;
  readonly file?: string[];
  readonly maxFailures: number;
  readonly now?: boolean;
  readonly waive?: string[];
  readonly dryRun?: boolean;
}

const FIELDS = rolloutRequestSchema.shape;
const ID = new Argument('<id>', "the rollout's id");

const SUBCOMMANDS: Commands = {
  list: {
    description: 'List the rollouts, newest first',
    run: async (context) => context.print(await context.api.list(ROUTES.listRollouts, {}), renderRollouts),
  },
  watch: {
    description: 'Follow a rollout, or report how it ended',
    takes: () => [ID],
    async run(context, id: string) {
      return concludeRollout(context, await context.api.call(ROUTES.getRollout, { id }));
    },
  },
  cancel: {
    description: 'Start no more of its operations; those under way run to their end',
    isRecorded: true,
    takes: () => [ID],
    async run(context, id: string) {
      context.print(await context.api.call(ROUTES.cancelRollout, { id }), renderRollout);
    },
  },
  resume: {
    description: 'Go on with a halted or cancelled rollout, trying its failures again',
    isRecorded: true,
    takes: () => [ID, new Option('--skip-failed', 'leave the failures out instead'), noWaitOption()],
    async run(context, id: string, { skipFailed }: { skipFailed?: boolean }) {
      const query = { skip_failed: skipFailed };
      return concludeRollout(context, await context.api.call(ROUTES.resumeRollout, { id, query }));
    },
  },
};

export const rollout: CommandDefinition = {
  description: 'Make one change to many clusters: a canary first, then waves',
  isRecorded: true,
  takes: () => [
    selectorOption('which clusters, by label'),
    new Option(
      '--set <path=value>',
      'the change, such as spec.version=3.8.0 or spec.nodepool.NAME.count=5; repeatable',
    )
      .argParser(collectEdit)
      .conflicts('file'),
    manifestsOption(),
    checkedOption('--order <label=a,b,c>', 'the stages, such as env=dev,staging,prod', FIELDS.order),
    checkedOption('--canary <n|names>', 'how many clusters go first, or which: a,b', FIELDS.canary, (text) =>
      /^-?\d*\.?\d+$/.test(text) ? Number(text) : text.split(',').flatMap((name) => name.trim() || []),
    ),
    checkedOption('--wave <n|p%>', 'the size of each later wave', FIELDS.wave, (text) =>
      /^\d+$/.test(text) ? Number(text) : text,
    ),
    checkedOption('--soak <duration>', 'how long a wave must stay healthy', FIELDS.soak),
    numberOption('--max-failures <n>', 'halt when more than this have failed', FIELDS.max_failures),
    NOW,
    waiveOption(),
    new Option('--dry-run', 'only show the waves and their changes, or why an upgrade would be refused'),
    noWaitOption(),
  ],
  subcommands: SUBCOMMANDS,
  configure(command) {
    command.hook('preSubcommand', refuseStrayOptions);
    for (const subcommand of command.commands) subcommand.configureHelp({ showGlobalOptions: false });
  },
  async run(context, options: RolloutOptions) {
    const { selector, set, file, canary, order, wave, soak, maxFailures, now, waive } = options;
    if (!file && (selector === undefined || !set)) {
      throw new SlipwayError(
        'invalid',
        'Say what to roll out: --selector with --set spec.PATH=VALUE, or manifests with -f PATH.',
      );
    }
    const manifests = file && (await manifestsAt(context, file));
    const body = {
      selector,
      set,
      manifests,
      canary,
      order,
      wave,
      soak,
      max_failures: maxFailures,
      now,
      waive,
    };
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
    return concludeRollout(context, started);
  },
};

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
  // An `=` between brackets belongs to the path.
  const [, path, value] = /^((?:[^=[]|\[[^\]]*\])*)=(.*)$/s.exec(edit) ?? [];
  if (path === undefined || value === undefined)
    throw new InvalidArgumentError('It must be a path and a value, such as spec.version=3.8.0.');
  meeting(FIELDS.set)({ [path]: value });
  if (earlier?.[path] !== undefined) throw new InvalidArgumentError(`${path} is already set.`);
  return { ...earlier, [path]: value };
}
