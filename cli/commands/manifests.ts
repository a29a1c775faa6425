/** The commands that write, check, plan and apply manifests. */
import { Option } from 'commander';
import { SlipwayError } from '../../shared/model/errors.ts';
import { flagsFromQuery } from '../../shared/model/flags.ts';
import { withSchemas, type LoadedKind } from '../../shared/model/kind.ts';
import type { Manifest } from '../../shared/model/manifest.ts';
import { suggest } from '../../shared/model/validation.ts';
import type { CommandDefinition, Context } from '../context.ts';
import { EXIT, exitCodeOfError, exitCodeOfOperation, worstOf } from '../exit.ts';
import { assertNoneRefused, startProposals } from '../flows/applying.ts';
import { combine } from '../flows/each.ts';
import { follow } from '../flows/follow.ts';
import { propose, type Proposal } from '../flows/planning.ts';
import { loadPlans, savePlans } from '../flows/saved-plans.ts';
import { KINDS } from '../kinds.ts';
import { renderOutcome, withOverrides } from '../render/operation.ts';
import { renderPlans } from '../render/plan.ts';
import { markOf } from '../render/status.ts';
import { count, printable, printableJson, scrub } from '../render/text.ts';
import { printError, printProgress } from '../terminal.ts';
import { kindOptions, NOW, queryOf, waiveOption, type Overrides } from './flags.ts';
import { KIND, nameArgument, noWaitOption, repeatable } from './options.ts';

interface PlanOptions extends Overrides {
  readonly file: string[];
  readonly out?: string;
  readonly detailedExitcode?: boolean;
}

interface ApplyOptions extends Overrides {
  readonly file?: string[];
  readonly plan?: string;
}

const REPLACE = new Option('--replace', 'allow changes that destroy and recreate');
const RETRY = new Option('--retry', 'allow an upgrade that was rolled back, or left needing attention');

export function manifestsOption(): Option {
  return repeatable(
    '-f, --file <path>',
    'a YAML or JSON file, a folder of them, or - for standard input; repeatable',
  );
}

/**
 * Reads the manifests that `manifestsOption` names, and uploads the local files that they refer to. The reader
 * imports YAML and every kind's schema, so it loads on demand.
 */
export async function manifestsAt({ api }: Context, paths: readonly string[]): Promise<Manifest[]> {
  const { loadManifests } = await import('../flows/uploading.ts');
  return loadManifests(api, paths);
}

/** The kind of this name, with its schemas loaded. */
export async function kindCalled(name: string): Promise<LoadedKind> {
  const kind = KINDS.find((each) => each.name === name);
  if (kind) return withSchemas(kind);
  const names = KINDS.map((each) => each.name);
  throw new SlipwayError('invalid', `There is no kind named "${name}"; ${suggest(name, names)}`);
}

export const init: CommandDefinition = {
  description: 'Print a commented manifest to start from',
  takes: () => [KIND, new Option('--connection', 'print the skeleton of a connection instead')],
  async run(context, name: string, { connection }: { connection?: boolean }) {
    const kind = await kindCalled(name);
    const { connectionStarter, manifestStarter } = await import('../documents/starter.ts');
    const { value, text } = connection ? connectionStarter(kind) : await manifestStarter(kind);
    context.print(value, () => text);
  },
};

export const schema: CommandDefinition = {
  description: 'Print the JSON Schema of manifests, for an editor',
  takes: () => [nameArgument('just this kind of cluster', '[kind]')],
  async run(context, name: string | undefined) {
    const { manifestJsonSchema } = await import('../documents/json-schema.ts');
    const kind = name === undefined ? undefined : await kindCalled(name);
    context.print(await manifestJsonSchema(kind), printableJson);
  },
};

export const validate: CommandDefinition = {
  description: 'Check manifests, without a service or a connection',
  takes: () => [manifestsOption().makeOptionMandatory()],
  async run(context, options: { file: string[] }) {
    const { readManifests } = await import('../documents/manifests.ts');
    context.print(await readManifests(options.file), (manifests) =>
      manifests.map(({ name, kind }) => `${markOf('done')} ${name} (${kind}) is valid`).join('\n'),
    );
  },
};

export const plan: CommandDefinition = {
  description: 'Show what applying manifests would do',
  takes: () => [
    manifestsOption().makeOptionMandatory(),
    new Option('--out <file>', 'save the plan, for `apply --plan`'),
    new Option('--detailed-exitcode', 'exit with 3 when there are changes'),
    REPLACE,
    RETRY,
    waiveOption(),
    ...kindOptions(),
    NOW,
  ],
  async run(context, options: PlanOptions) {
    const { file, out, detailedExitcode } = options;
    const proposals = await propose(context.api, await manifestsAt(context, file), queryOf(options));
    const plans = proposals.map((proposal) => proposal.plan);
    context.print(plans, renderPlans);

    if (out !== undefined) {
      await savePlans(out, proposals);
      printProgress(printable(`\nSaved. Run exactly this plan with \`slipway apply --plan ${out}\`.`));
    }
    return detailedExitcode && plans.some(({ type }) => type !== 'none') ? EXIT.pending : EXIT.success;
  },
};

export const apply: CommandDefinition = {
  description: 'Create, change or upgrade clusters to match their manifests',
  takes() {
    const planning = [manifestsOption(), REPLACE, RETRY, waiveOption(), ...kindOptions()];
    const saved = new Option('--plan <file>', 'run a plan saved by `plan --out`');
    return [...planning, saved.conflicts(planning.map((each) => each.attributeName())), NOW, noWaitOption()];
  },
  async run(context, options: ApplyOptions) {
    const proposals = await proposalsOf(context, options);
    const plans = proposals.map(({ plan }) => plan);
    printProgress(`${renderPlans(scrub(plans))}\n`);
    assertNoneRefused(plans);

    const changing = proposals.filter(({ plan }) => plan.type !== 'none');
    if (changing.length === 0) {
      context.print([], () => 'There is nothing to apply.');
      return EXIT.success;
    }
    await context.confirm(summarize(changing));

    const { results: started, failures } = await startProposals(context.api, changing);
    if (failures.length > 0) printError(combine(failures, 'could not be applied'));
    const operations = context.waits ? await follow(context.api, started) : started;
    context.print(operations, (all) => all.map(renderOutcome).join('\n'));
    return worstOf([
      ...operations.map(exitCodeOfOperation),
      ...failures.map(({ error }) => exitCodeOfError(error)),
    ]);
  },
};

async function proposalsOf(context: Context, options: ApplyOptions): Promise<Proposal[]> {
  const { file, plan, now } = options;
  if (plan !== undefined) {
    // `--now` may be added to a saved plan, as it changes only when the plan runs.
    return (await loadPlans(plan)).map((saved) =>
      now ? { ...saved, flags: { ...saved.flags, now } } : saved,
    );
  }
  if (file !== undefined) return propose(context.api, await manifestsAt(context, file), queryOf(options));
  throw new SlipwayError(
    'invalid',
    'Say what to apply: manifests with -f PATH, or a saved plan with --plan FILE.',
  );
}

function summarize(proposals: readonly Proposal[]): string {
  const [first, ...others] = proposals;
  const what =
    first && others.length === 0
      ? `${first.plan.type} ${first.manifest.name}`
      : `change ${count(proposals.length, 'cluster')}`;
  // Show a saved plan's flags, because the user who applies it has not typed them.
  return printable(withOverrides(what, flagsFromQuery(KINDS, first?.flags ?? {}) ?? {}));
}
