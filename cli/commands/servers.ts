/** The commands that run the service or the dashboard on this machine. */
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Option } from 'commander';
import * as z from 'zod';
import { homeAt } from '../../infra/local/home.ts';
import { checkUrlSchema } from '../../shared/model/check-targets.ts';
import { SlipwayError } from '../../shared/model/errors.ts';
import { webhookUrlSchema } from '../../shared/model/notification.ts';
import type { Operation } from '../../shared/model/operation.ts';
import { parse } from '../../shared/model/validation.ts';
import { localEndpoint } from '../api/endpoint.ts';
import type { CommandDefinition } from '../context.ts';
import type { Dashboard } from '../dashboard/dashboard.ts';
import { Interrupted } from '../exit.ts';
import { checkUserKinds, KINDS } from '../kinds.ts';
import { shutdownRequested, startLocalService, startLoopbackServer } from '../local.ts';
import { renderLogLine } from '../render/log.ts';
import { columns, count, indent, paint } from '../render/text.ts';
import { printError, printProgress, printResult } from '../terminal.ts';
import { meeting, numberOption, repeatable } from './options.ts';

const SERVICE_PORT = 7547;
const DASHBOARD_PORT = 7548;
/** Slow enough to watch each step, and quick enough to watch them all. */
const DEMO_SCALE = 20;

const timeScaleSchema = z.number().positive().default(1);

interface ServeOptions {
  readonly port: number;
  readonly sandbox?: boolean;
  readonly checkTarget?: string[];
  readonly timeScale: number;
  readonly notify?: string;
}

export const serve: CommandDefinition = {
  description: 'Run the service and its dashboard on this machine',
  takes: () => [
    portOption().default(SERVICE_PORT),
    new Option('--sandbox', 'add simulated vendors, and a connection sandbox-<kind> to each'),
    repeatable(
      '--check-target <url>',
      "what checks may call through the sandbox's connections; repeatable",
      meeting(checkUrlSchema),
    ),
    numberOption('--time-scale <n>', 'make waits and deadlines n times shorter', timeScaleSchema),
    new Option(
      '--notify <url>',
      'post what needs a person to this Slack-compatible webhook; or set SLIPWAY_NOTIFY_URL',
    ),
  ],
  async run(context, { port, sandbox = false, checkTarget, timeScale, notify }: ServeOptions) {
    const notifyUrl = webhookUrl(notify);
    await checkUserKinds();
    const shutdown = shutdownRequested();
    const home = homeAt();
    const log = (line: string): void =>
      printProgress(context.wantsJson ? line.trimEnd() : renderLogLine(line));
    // Print sign-in links only on a terminal, as any other output may end up in a log.
    const showsLinks = process.stdout.isTTY && !context.wantsJson;

    const { createDashboard } = await import('../dashboard/dashboard.ts');
    const { frontEnd, signInLink }: Dashboard = createDashboard({
      findEndpoint: async () => localEndpoint(await starting),
      isLocal: true,
      token: async () => (await starting).token,
      showLink: showsLinks ? (link) => printResult(`Sign in to the dashboard: ${link}`) : undefined,
    });
    const starting = startLocalService({
      home,
      port,
      kinds: KINDS,
      sandbox,
      checkTargets: checkTarget,
      timeScale,
      notifyUrl,
      log,
      frontEnd,
    });
    const service = await starting;

    const { url, sandboxConnections } = service;
    const dashboard = showsLinks ? signInLink(url) : `${url}/`;
    context.print({ url, dashboard, home: home.root, timeScale, sandboxConnections }, (shown) =>
      renderBanner('Slipway is listening on', shown.url, {
        Dashboard: shown.dashboard,
        Data: shown.home,
        Sandbox:
          sandboxConnections.length > 0 &&
          `${shown.sandboxConnections.join(', ')} ${paint('yellow', '(a simulation: nothing real is created)')}`,
        Time: timeScale !== 1 && `waits and deadlines pass ${timeScale} times as fast`,
        Webhook: notifyUrl !== undefined && 'gets the events that need a person',
      }),
    );

    const failure = await Promise.race([shutdown, service.failed]);
    if (failure) throw failure;
    await service.close();
    printProgress('Stopped. Open operations continue when the service is started again.');
  },
};

/** Not checked by commander, whose error would quote the URL, which is a credential. */
function webhookUrl(option: string | undefined): string | undefined {
  if (option !== undefined) return parse(webhookUrlSchema, option, '--notify');
  return parse(
    webhookUrlSchema.optional(),
    process.env.SLIPWAY_NOTIFY_URL || undefined,
    'SLIPWAY_NOTIFY_URL',
  );
}

export const ui: CommandDefinition = {
  description: 'Serve the dashboard on this machine, for SLIPWAY_URL or the local service',
  takes: () => [portOption().default(DASHBOARD_PORT)],
  async run(context, { port }: { port: number }) {
    const { findEndpoint } = context.api;
    const endpoint = await findEndpoint();
    const api = endpoint.url;
    // Asks for an MFA code now, while the user is still at the terminal. Missing credentials can be fixed later.
    await endpoint.authorize({ method: 'GET', url: new URL(api), headers: {} }).catch((error: unknown) => {
      if (error instanceof Interrupted) throw error;
      printError(error);
    });
    const announce = (dashboard: string): void =>
      context.print({ dashboard, api }, (shown) =>
        renderBanner('The dashboard is at', shown.dashboard, {
          Showing: shown.api,
          Link: 'signs in one browser, within ten minutes',
        }),
      );

    const { createDashboard } = await import('../dashboard/dashboard.ts');
    const { frontEnd, signInLink } = createDashboard({
      findEndpoint,
      isLocal: !process.env.SLIPWAY_URL,
      showLink: announce,
    });
    const server = await startLoopbackServer(
      port,
      (request) =>
        frontEnd(request) ?? Promise.reject(new SlipwayError('not-found', 'There is no such page.')),
    );
    const shutdown = shutdownRequested();
    announce(signInLink(server.url));

    await shutdown;
    await server.close();
  },
};

function portOption(): Option {
  return numberOption('--port <n>', 'the loopback port; 0 picks a free one', z.int().min(0).max(65_535));
}

/** A fact without a value is left out. */
function renderBanner(heading: string, url: string, facts: Record<string, string | false>): string {
  const rows = Object.entries(facts).flatMap(([label, value]) => (value ? [[label, value]] : []));
  return `${heading} ${paint('bold', url)}\n${indent(columns(rows))}`;
}

export const demo: CommandDefinition = {
  description: "Watch the examples' whole life in a throwaway simulation",
  async run(context) {
    printProgress(paint('bold', 'Slipway demo'));
    printProgress(
      `This is a ${paint('yellow', 'simulation')}: real workflows, simulated vendors, and a fast clock.`,
    );

    const shutdown = shutdownRequested();
    const folder = await mkdtemp(join(tmpdir(), 'slipway-demo-'));
    try {
      const { runDemo } = await import('../flows/demo.ts');
      const options = { home: homeAt(folder), port: 0, sandbox: true, timeScale: DEMO_SCALE, log() {} };
      const service = await startLocalService(options);
      const stopped = shutdown.then(() => Promise.reject(new Interrupted()));
      const operations = await Promise.race([runDemo(service), stopped]).finally(() => service.close());
      context.print(operations, renderDemoSummary);
    } catch (error) {
      throw error instanceof Interrupted
        ? new Interrupted('The demo was stopped. Nothing is left of it.')
        : error;
    } finally {
      await rm(folder, { recursive: true, force: true });
    }
  },
};

function renderDemoSummary(operations: readonly Operation[]): string {
  const verdict = `All ${count(operations.length, 'operation')} ended as expected, and nothing is left behind.`;
  const advice =
    'To drive it yourself, run `slipway serve --sandbox`, and the commands above in another terminal.';
  return `\n${paint('green', verdict)}\n${advice}`;
}
