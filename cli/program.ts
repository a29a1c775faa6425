import type { Command } from 'commander';
import { addApply } from './commands/apply.ts';
import { addApprove } from './commands/approve.ts';
import { addBackup } from './commands/backup.ts';
import { addCancel } from './commands/cancel.ts';
import { addClusterVerbs } from './commands/cluster-verbs.ts';
import { addConnection } from './commands/connection.ts';
import { addConvert } from './commands/convert.ts';
import { addDemo } from './commands/demo.ts';
import { addDoctor } from './commands/doctor.ts';
import { addDrift } from './commands/drift.ts';
import { addExport } from './commands/export.ts';
import { addGet } from './commands/get.ts';
import { addHistory } from './commands/history.ts';
import { addImport } from './commands/import.ts';
import { addInit } from './commands/init.ts';
import { addKubeconfig } from './commands/kubeconfig.ts';
import { addPlan } from './commands/plan.ts';
import { addQueries } from './commands/queries.ts';
import { addRetry } from './commands/retry.ts';
import { addRollout } from './commands/rollout.ts';
import { addSandbox } from './commands/sandbox.ts';
import { addSchema } from './commands/schema.ts';
import { addServe } from './commands/serve.ts';
import { addUi } from './commands/ui.ts';
import { addValidate } from './commands/validate.ts';
import { addWait } from './commands/wait.ts';
import { emptyProgram } from './shell.ts';

/** Every command, in the order and under the headings of `slipway --help`. */
const COMMAND_GROUPS: Record<string, ((program: Command) => void)[]> = {
  'Get started:': [addDemo, addServe, addConnection, addInit, addDoctor],
  'Work with manifests:': [addValidate, addPlan, addApply, addRollout, addSchema],
  'Move in and out:': [addConvert, addImport, addExport],
  'Inspect clusters:': [addGet, addHistory, addWait, addDrift, addKubeconfig, addUi],
  'Act on a cluster:': [addApprove, addCancel, addRetry, addBackup, addClusterVerbs, addQueries],
  'Other:': [addSandbox],
};

export function buildProgram(): Command {
  const program = emptyProgram();
  for (const [heading, commands] of Object.entries(COMMAND_GROUPS)) {
    program.commandsGroup(heading);
    for (const add of commands) add(program);
  }
  return program.helpCommand('help [command]', 'Show how a command is used');
}
