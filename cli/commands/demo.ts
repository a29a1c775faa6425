import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Command } from 'commander';
import { homeAt } from '../../infra/local/home.ts';
import type { Operation } from '../../shared/model/operation.ts';
import { action, type Context } from '../context.ts';
import { Interrupted } from '../exit.ts';
import { shutdownRequested, startLocalService } from '../local.ts';
import { count, paint } from '../render/text.ts';
import { printProgress } from '../terminal.ts';

/** Slow enough to watch each step, and quick enough to watch them all. */
const TIME_SCALE = 20;

export function addDemo(program: Command): void {
  program
    .command('demo')
    .description("Watch the examples' whole life in a throwaway simulation")
    .action(action(demo));
}

async function demo(context: Context): Promise<void> {
  printProgress(paint('bold', 'Slipway demo'));
  printProgress(
    `This is a ${paint('yellow', 'simulation')}: real workflows, simulated vendors, and a fast clock.`,
  );

  const shutdown = shutdownRequested();
  const folder = await mkdtemp(join(tmpdir(), 'slipway-demo-'));
  try {
    context.print(await runIn(folder, shutdown), renderSummary);
  } catch (error) {
    throw error instanceof Interrupted
      ? new Interrupted('The demo was stopped. Nothing is left of it.')
      : error;
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

async function runIn(folder: string, shutdown: Promise<void>): Promise<Operation[]> {
  const { runDemo } = await import('../flows/demo.ts');
  const home = homeAt(folder);
  const service = await startLocalService({ home, port: 0, sandbox: true, timeScale: TIME_SCALE, log() {} });
  try {
    return await Promise.race([runDemo(service), shutdown.then(() => Promise.reject(new Interrupted()))]);
  } finally {
    await service.close();
  }
}

function renderSummary(operations: readonly Operation[]): string {
  return [
    '',
    paint(
      'green',
      `All ${count(operations.length, 'operation')} ended as expected, and nothing is left behind.`,
    ),
    'To drive it yourself, run `slipway serve --sandbox`, and the commands above in another terminal.',
  ].join('\n');
}
