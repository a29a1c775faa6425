import type { Command } from 'commander';
import { toolsOf } from '../../shared/model/kind.ts';
import { action, type Context } from '../context.ts';
import { EXIT, type ExitCode } from '../exit.ts';
import type { Check } from '../flows/checkup.ts';
import { KINDS } from '../kinds.ts';
import { markOf } from '../render/status.ts';
import { columns, oneLine } from '../render/text.ts';

export function addDoctor(program: Command): void {
  const subjects = ['the service', 'each connection', ...toolsOf(KINDS).map(({ title }) => title)];
  program
    .command('doctor')
    .description(`Check ${subjects.slice(0, -1).join(', ')} and ${subjects.at(-1)}, changing nothing`)
    .action(action(doctor));
}

async function doctor(context: Context): Promise<ExitCode> {
  const { checkEverything } = await import('../flows/checkup.ts');
  const checks = await checkEverything(context.api, toolsOf(KINDS));
  context.print(checks, renderChecks);
  return checks.some(({ status }) => status === 'failed') ? EXIT.failure : EXIT.success;
}

function renderChecks(checks: readonly Check[]): string {
  return columns(
    checks.map(({ subject, status, message }) => [
      `${markOf(status === 'ok' ? 'done' : status)} ${subject}`,
      oneLine(message),
    ]),
  );
}
