import type { Command } from 'commander';
import { SlipwayError } from '../../shared/model/errors.ts';
import { endpointFromEnvironment } from '../api/endpoint.ts';
import { action, type Context } from '../context.ts';
import { shutdownRequested, startLoopbackServer } from '../local.ts';
import { columns, indent, paint } from '../render/text.ts';
import { portOption } from './serve.ts';

const DEFAULT_PORT = 7548;

interface Banner {
  readonly dashboard: string;
  readonly api: string;
}

export function addUi(program: Command): void {
  program
    .command('ui')
    .description('Serve the dashboard on this machine, for SLIPWAY_URL or the local service')
    .addOption(portOption(DEFAULT_PORT))
    .action(action(ui));
}

async function ui(context: Context, { port }: { port: number }): Promise<void> {
  const findEndpoint = endpointFromEnvironment();
  const { url: api } = await findEndpoint();
  const announce = (dashboard: string): void => context.print({ dashboard, api }, renderBanner);

  const { createDashboard } = await import('../dashboard/dashboard.ts');
  const { frontEnd, signInLink } = createDashboard({
    findEndpoint,
    isLocal: !process.env.SLIPWAY_URL,
    showLink: announce,
  });
  const server = await startLoopbackServer(
    port,
    (request) => frontEnd(request) ?? Promise.reject(new SlipwayError('not-found', 'There is no such page.')),
  );
  const shutdown = shutdownRequested();
  announce(signInLink(server.url));

  await shutdown;
  await server.close();
}

function renderBanner({ dashboard, api }: Banner): string {
  const facts = [
    ['Showing', api],
    ['Link', 'signs in one browser, within ten minutes'],
  ];
  return `The dashboard is at ${paint('bold', dashboard)}\n${indent(columns(facts))}`;
}
