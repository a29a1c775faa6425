import type { Command } from 'commander';
import { action, type Context } from '../context.ts';
import { EXIT, type ExitCode } from '../exit.ts';
import type { Check } from '../flows/checkup.ts';
import { markOf } from '../render/status.ts';
import { columns, oneLine } from '../render/text.ts';

export function addDoctor(program: Command): void {
  program
    .command('doctor')
    .description('Check the service, each connection and Helm, changing nothing')
    .action(action(doctor));
}

async function doctor(context: Context): Promise<ExitCode> {
  const { checkEverything } = await import('../flows/checkup.ts');
  const checks = await checkEverything(context.api);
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
