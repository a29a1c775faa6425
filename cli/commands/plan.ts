import type { Command } from 'commander';
import { action, type Context } from '../context.ts';
import { EXIT, type ExitCode } from '../exit.ts';
import { propose } from '../flows/planning.ts';
import { savePlans } from '../flows/saved-plans.ts';
import { renderPlans } from '../render/plan.ts';
import { printable } from '../render/text.ts';
import { printProgress } from '../terminal.ts';
import {
  addOptions,
  kindOptions,
  manifestsAt,
  manifestsOption,
  nowOption,
  queryOf,
  replaceOption,
  retryOption,
  type Overrides,
} from './options.ts';

interface PlanOptions extends Overrides {
  readonly file: string[];
  readonly out?: string;
  readonly detailedExitcode?: boolean;
}

export function addPlan(program: Command): void {
  const command = program
    .command('plan')
    .description('Show what applying manifests would do')
    .addOption(manifestsOption().makeOptionMandatory())
    .option('--out <file>', 'save the plan, for `apply --plan`')
    .option('--detailed-exitcode', 'exit with 3 when there are changes');
  addOptions(command, [replaceOption(), retryOption(), ...kindOptions(), nowOption()]);
  command.action(action(plan));
}

async function plan(context: Context, options: PlanOptions): Promise<ExitCode> {
  const { file, out, detailedExitcode } = options;
  const proposals = await propose(context.api, await manifestsAt(file), queryOf(options));
  const plans = proposals.map((proposal) => proposal.plan);
  context.print(plans, renderPlans);

  if (out !== undefined) {
    await savePlans(out, proposals);
    printProgress(printable(`\nSaved. Run exactly this plan with \`slipway apply --plan ${out}\`.`));
  }
  return detailedExitcode && plans.some(({ type }) => type !== 'none') ? EXIT.pending : EXIT.success;
}
