import { Option, type Command } from 'commander';
import * as z from 'zod';
import { homeAt } from '../../infra/local/home.ts';
import { localEndpoint } from '../api/endpoint.ts';
import { action, type Context } from '../context.ts';
import { checkUserKinds, KINDS } from '../kinds.ts';
import { shutdownRequested, startLocalService, type LocalService } from '../local.ts';
import { renderLogLine } from '../render/log.ts';
import { columns, indent, paint } from '../render/text.ts';
import { printProgress, printResult } from '../terminal.ts';
import { numberMeeting } from './options.ts';

const DEFAULT_PORT = 7547;

interface ServeOptions {
  readonly port: number;
  readonly sandbox?: boolean;
  readonly timeScale: number;
}

interface Banner {
  readonly url: string;
  readonly dashboard: string;
  readonly home: string;
  readonly timeScale: number;
  readonly sandboxConnections: string[];
}

export function addServe(program: Command): void {
  program
    .command('serve')
    .description('Run the service and its dashboard on this machine')
    .addOption(portOption(DEFAULT_PORT))
    .option('--sandbox', 'add simulated vendors, and a connection sandbox-<kind> to each')
    .option(
      '--time-scale <n>',
      'make waits and deadlines n times shorter',
      numberMeeting(z.number().positive()),
      1,
    )
    .action(action(serve));
}

export function portOption(fallback: number): Option {
  return new Option('--port <n>', 'the loopback port; 0 picks a free one')
    .argParser(numberMeeting(z.int().min(0).max(65_535)))
    .default(fallback);
}

async function serve(context: Context, { port, sandbox = false, timeScale }: ServeOptions): Promise<void> {
  await checkUserKinds();
  const shutdown = shutdownRequested();
  const home = homeAt();
  const log = (line: string): void => printProgress(context.wantsJson ? line.trimEnd() : renderLogLine(line));
  // Print sign-in links only on a terminal, as any other output may end up in a log.
  const showsLinks = process.stdout.isTTY && !context.wantsJson;

  const { createDashboard } = await import('../dashboard/dashboard.ts');
  const { frontEnd, signInLink } = createDashboard({
    findEndpoint: async () => localEndpoint(await starting),
    isLocal: true,
    token: async () => (await starting).token,
    showLink: showsLinks ? (link) => printResult(`Sign in to the dashboard: ${link}`) : undefined,
  });
  const starting: Promise<LocalService> = startLocalService({
    home,
    port,
    kinds: KINDS,
    sandbox,
    timeScale,
    log,
    frontEnd,
  });
  const service = await starting;

  const { url, sandboxConnections } = service;
  const dashboard = showsLinks ? signInLink(url) : `${url}/`;
  context.print({ url, dashboard, home: home.root, timeScale, sandboxConnections }, renderBanner);

  const failure = await Promise.race([shutdown, service.failed]);
  if (failure) throw failure;
  await service.close();
  printProgress('Stopped. Open operations continue when the service is started again.');
}

function renderBanner({ url, dashboard, home, timeScale, sandboxConnections }: Banner): string {
  const facts = [
    ['Dashboard', dashboard],
    ['Data', home],
  ];
  if (sandboxConnections.length > 0) {
    facts.push([
      'Sandbox',
      `${sandboxConnections.join(', ')} ${paint('yellow', '(a simulation: nothing real is created)')}`,
    ]);
  }
  if (timeScale !== 1) facts.push(['Time', `waits and deadlines pass ${timeScale} times as fast`]);
  return `Slipway is listening on ${paint('bold', url)}\n${indent(columns(facts))}`;
}
