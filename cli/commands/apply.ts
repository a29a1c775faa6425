import { Option, type Command } from 'commander';
import { SlipwayError } from '../../shared/model/errors.ts';
import { flagsFromQuery } from '../../shared/model/flags.ts';
import { action, type Context } from '../context.ts';
import { EXIT, exitCodeOfError, exitCodeOfOperation, worstOf, type ExitCode } from '../exit.ts';
import { assertNoneRefused, startProposals } from '../flows/applying.ts';
import { combine } from '../flows/each.ts';
import { follow } from '../flows/follow.ts';
import { propose, type Proposal } from '../flows/planning.ts';
import { loadPlans } from '../flows/saved-plans.ts';
import { KINDS } from '../kinds.ts';
import { renderOutcome, withOverrides } from '../render/operation.ts';
import { renderPlans } from '../render/plan.ts';
import { count, printable, scrub } from '../render/text.ts';
import { printError, printProgress } from '../terminal.ts';
import {
  addOptions,
  kindOptions,
  manifestsAt,
  manifestsOption,
  noWaitOption,
  nowOption,
  queryOf,
  replaceOption,
  retryOption,
  type Overrides,
} from './options.ts';

interface ApplyOptions extends Overrides {
  readonly file?: string[];
  readonly plan?: string;
  readonly wait: boolean;
}

export function addApply(program: Command): void {
  const planning = [manifestsOption(), replaceOption(), retryOption(), ...kindOptions()];
  const saved = new Option('--plan <file>', 'run a plan saved by `plan --out`').conflicts(
    planning.map((option) => option.attributeName()),
  );
  const command = program
    .command('apply')
    .description('Create, change or upgrade clusters to match their manifests');
  addOptions(command, [...planning, saved, nowOption(), noWaitOption()]);
  command.action(action(apply));
}

async function apply(context: Context, options: ApplyOptions): Promise<ExitCode> {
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
  const operations = options.wait ? await follow(context.api, started) : started;
  context.print(operations, (all) => all.map(renderOutcome).join('\n'));
  return worstOf([
    ...operations.map(exitCodeOfOperation),
    ...failures.map(({ error }) => exitCodeOfError(error)),
  ]);
}

async function proposalsOf({ api }: Context, options: ApplyOptions): Promise<Proposal[]> {
  const { file, plan, now } = options;
  if (plan !== undefined) {
    // `--now` may be added to a saved plan, as it changes only when the plan runs.
    return (await loadPlans(plan)).map((saved) =>
      now ? { ...saved, flags: { ...saved.flags, now } } : saved,
    );
  }
  if (file !== undefined) return propose(api, await manifestsAt(file), queryOf(options));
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
