/** The commands that plan and apply manifests. */
import { Option } from 'commander';
import * as z from 'zod';
import { SlipwayError } from '../../shared/model/errors.ts';
import { flagsFromQuery } from '../../shared/model/flags.ts';
import type { CommandDefinition, Context } from '../context.ts';
import { EXIT, exitCodeOfError, worstOf, type ExitCode } from '../exit.ts';
import { concludeEach, refusalOf, startProposals } from '../flows/applying.ts';
import type { Proposal } from '../flows/planning.ts';
import type { Proposed } from '../flows/proposing.ts';
import type { ManifestPaths } from '../flows/reading.ts';
import { loadPlans, savePlans } from '../flows/saved-plans.ts';
import { assertMatched, select } from '../flows/selecting.ts';
import { KINDS } from '../kinds.ts';
import { CONCERNS, type Concern, type Outcome } from '../outcomes.ts';
import { withOverrides } from '../render/operation.ts';
import { renderPlans } from '../render/plan.ts';
import { count, printable, scrub, someOf } from '../render/text.ts';
import { printError, printProgress } from '../terminal.ts';
import { kindOptions, NOW, queryOf, SUPERSEDE, waiveOption, type Overrides } from './flags.ts';
import { manifestsOption } from './manifests.ts';
import { meeting, noWaitOption, selectorOption } from './options.ts';

interface PlanOptions extends Overrides, ManifestPaths {
  readonly selector?: string;
  readonly listMissing?: boolean;
  readonly failOn?: Concern[];
  readonly out?: string;
  readonly detailedExitcode?: boolean;
}

interface ApplyOptions extends Overrides, Partial<ManifestPaths> {
  readonly selector?: string;
  readonly plan?: string;
  readonly keepGoing?: boolean;
}

const SELECTED = 'only the manifests with these labels';
const REPLACE = new Option('--replace', 'allow changes that destroy and recreate');
const RETRY = new Option('--retry', 'allow an upgrade that was rolled back, or left needing attention');
const FAIL_ON = new Option(
  '--fail-on <concerns>',
  'exit with 1 if a plan is refused, is destructive, or either: refused,destructive',
).argParser((text, earlier: Concern[] | undefined) => {
  const concern = meeting(z.enum(Object.keys(CONCERNS) as Concern[]));
  return [...new Set([...(earlier ?? []), ...text.split(',').map((word) => concern(word.trim()))])];
});

export const plan: CommandDefinition = {
  description: 'Show what applying manifests would do',
  formats: ['markdown'],
  takes: () => [
    manifestsOption({ isRequired: true }),
    selectorOption(SELECTED),
    new Option(
      '--list-missing',
      'also list the managed clusters whose manifest is not here, or no longer matches --selector; none is ever deleted',
    ),
    FAIL_ON,
    new Option('--out <file>', 'save the plan, for `apply --plan`'),
    new Option('--detailed-exitcode', 'exit with 3 when there are changes'),
    REPLACE,
    RETRY,
    SUPERSEDE,
    waiveOption(),
    ...kindOptions(),
    NOW,
  ],
  async run(context, options: PlanOptions) {
    const { selector, listMissing, failOn = [], out, detailedExitcode } = options;
    const [{ read }, { findMissing, propose }, { renderPlansAsMarkdown }] = await Promise.all([
      import('../flows/reading.ts'),
      import('../flows/proposing.ts'),
      import('../render/plan-markdown.ts'),
    ]);
    const { entries, warnings } = await read(options);
    const selected = select(entries, selector);
    const missing = listMissing ? await findMissing(context.api, entries, selector, warnings.length > 0) : [];
    assertMatched([...selected, ...missing], 'manifest', selector);

    const { outcomes, proposals, errors } = await propose(context.api, selected, queryOf(options));
    context.print([...outcomes, ...missing], (all) =>
      context.output === 'markdown' ? renderPlansAsMarkdown(all, scrub(warnings)) : renderPlans(all),
    );
    const code = report([...errors, ...failOn.flatMap((concern) => concernIn(outcomes, concern))]);

    if (out !== undefined && errors.length > 0) {
      printProgress(printable(`Nothing was saved to ${out}, as not every cluster has a plan.`));
    } else if (out !== undefined) {
      await savePlans(out, proposals);
      printProgress(printable(`\nSaved. Run exactly this plan with \`slipway apply --plan ${out}\`.`));
    }
    const hasChanges = proposals.some(({ plan }) => plan.type !== 'none');
    return worstOf([code, detailedExitcode && hasChanges ? EXIT.pending : EXIT.success]);
  },
};

function concernIn(outcomes: readonly Outcome[], concern: Concern): SlipwayError[] {
  const names = outcomes.filter(CONCERNS[concern]).map(({ name }) => name);
  return names.length > 0
    ? [new SlipwayError('refused', `The plan for ${someOf(names)} is ${concern}.`)]
    : [];
}

export const apply: CommandDefinition = {
  description: 'Create, change or upgrade clusters to match their manifests',
  isRecorded: true,
  takes() {
    const planning = [
      ...manifestsOption(),
      selectorOption(SELECTED),
      REPLACE,
      RETRY,
      SUPERSEDE,
      waiveOption(),
      ...kindOptions(),
    ];
    const saved = new Option('--plan <file>', 'run a plan saved by `plan --out`');
    return [
      ...planning,
      saved.conflicts(planning.map((each) => each.attributeName())),
      new Option(
        '--keep-going',
        'apply the others when a manifest is invalid, cannot be planned or is refused',
      ),
      NOW,
      noWaitOption(),
    ];
  },
  async run(context, options: ApplyOptions) {
    const { keepGoing } = options;
    const { outcomes, proposals, errors } = await proposalsOf(context, options);
    printProgress(`${renderPlans(scrub(outcomes))}\n`);

    const plans = proposals.map(({ plan }) => plan);
    const refusal = refusalOf(plans, keepGoing ? 'it is not applied' : 'nothing was changed');
    const obstacles = refusal ? [...errors, refusal] : errors;
    const changing = proposals.filter(({ plan }) => plan.type !== 'none' && plan.refusal === undefined);
    if (obstacles.length > 0 && !keepGoing) {
      const code = report(obstacles);
      if (!refusal) printProgress('Nothing was changed.');
      if (changing.length > 0) printProgress(`Pass --keep-going to ${summarize(changing)} all the same.`);
      return code;
    }

    if (changing.length === 0) {
      context.print([], () => (obstacles.length > 0 ? 'Nothing was applied.' : 'There is nothing to apply.'));
      return report(obstacles);
    }
    // Asking again for a change that is waiting only returns its operation.
    const taking = changing.filter(({ plan, flags }) => !plan.waiting || flags.now);
    if (taking.length > 0) await context.confirm(summarize(taking));
    const started = await startProposals(context.api, changing);
    const code = await concludeEach(context, started, 'could not be applied');
    // Last, so that what was left out is not lost above the progress of the rest.
    return worstOf([code, report(obstacles)]);
  },
};

async function proposalsOf(context: Context, options: ApplyOptions): Promise<Proposed> {
  const { file, recursive, selector, keepGoing, plan, now } = options;
  if (plan !== undefined) {
    // `--now` may be added to a saved plan, as it changes only when the plan runs.
    const proposals = (await loadPlans(plan)).map((saved) =>
      now ? { ...saved, flags: { ...saved.flags, now } } : saved,
    );
    return { outcomes: proposals.map((saved) => saved.plan), proposals, errors: [] };
  }
  if (file === undefined) {
    throw new SlipwayError(
      'invalid',
      'Say what to apply: manifests with -f PATH, or a saved plan with --plan FILE.',
    );
  }

  const [{ read, allValid }, { propose }] = await Promise.all([
    import('../flows/reading.ts'),
    import('../flows/proposing.ts'),
  ]);
  const selected = select((await read({ file, recursive })).entries, selector);
  assertMatched(selected, 'manifest', selector);
  return propose(context.api, keepGoing ? selected : allValid(selected), queryOf(options));
}

/** Prints the errors, and returns their exit code. */
function report(errors: readonly SlipwayError[]): ExitCode {
  for (const error of errors) printError(error);
  return worstOf(errors.map(exitCodeOfError));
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
