import type { Command } from 'commander';
import * as z from 'zod';
import { homeAt } from '../../infra/local/home.ts';
import { action, type Context } from '../context.ts';
import { shutdownRequested, startLocalService } from '../local.ts';
import { renderLogLine } from '../render/log.ts';
import { columns, indent, paint } from '../render/text.ts';
import { printProgress } from '../terminal.ts';
import { numberMeeting } from './options.ts';

const DEFAULT_PORT = 7547;

interface ServeOptions {
  readonly port: number;
  readonly sandbox?: boolean;
  readonly timeScale: number;
}

interface Banner {
  readonly url: string;
  readonly home: string;
  readonly timeScale: number;
  readonly sandboxConnections: string[];
}

export function addServe(program: Command): void {
  program
    .command('serve')
    .description('Run the service on this machine')
    .option(
      '--port <n>',
      'the loopback port; 0 picks a free one',
      numberMeeting(z.int().min(0).max(65_535)),
      DEFAULT_PORT,
    )
    .option('--sandbox', 'add simulated vendors, and a connection sandbox-<kind> to each')
    .option(
      '--time-scale <n>',
      'make waits and deadlines n times shorter',
      numberMeeting(z.number().positive()),
      1,
    )
    .action(action(serve));
}

async function serve(context: Context, { port, sandbox = false, timeScale }: ServeOptions): Promise<void> {
  const shutdown = shutdownRequested();
  const home = homeAt();
  const log = (line: string): void => printProgress(context.wantsJson ? line.trimEnd() : renderLogLine(line));
  const service = await startLocalService({ home, port, sandbox, timeScale, log });

  const sandboxConnections = Object.keys(service.simulators).map((kind) => `sandbox-${kind}`);
  context.print({ url: service.url, home: home.root, timeScale, sandboxConnections }, renderBanner);

  await shutdown;
  await service.close();
  printProgress('Stopped. Open operations continue when the service is started again.');
}

function renderBanner({ url, home, timeScale, sandboxConnections }: Banner): string {
  const facts = [['Data', home]];
  if (sandboxConnections.length > 0) {
    facts.push([
      'Sandbox',
      `${sandboxConnections.join(', ')} ${paint('yellow', '(a simulation: nothing real is created)')}`,
    ]);
  }
  if (timeScale !== 1) facts.push(['Time', `waits and deadlines pass ${timeScale} times as fast`]);
  return `Slipway is listening on ${paint('bold', url)}\n${indent(columns(facts))}`;
}
