import pLimit from 'p-limit';
import { installedTool } from '../../functions/tools.ts';
import { shorten, SlipwayError } from '../../shared/model/errors.ts';
import { ROUTES } from '../../shared/model/routes.ts';
import { CONCURRENT_REQUESTS, type Api } from '../api/client.ts';

export interface Check {
  readonly subject: string;
  readonly status: 'ok' | 'warning' | 'failed';
  readonly message: string;
}

const HELM_SECONDS = 10;

export async function checkEverything(api: Api): Promise<Check[]> {
  // An AWS deployment brings its own Helm, so this machine's says nothing about it.
  const checks = await Promise.all([checkService(api), process.env.SLIPWAY_URL ? [] : checkHelm()]);
  return checks.flat();
}

async function checkService(api: Api): Promise<Check[]> {
  try {
    const { url } = await api.findEndpoint();
    const connections = await api.list(ROUTES.listConnections, {});
    const service: Check = { subject: 'service', status: 'ok', message: `It answers at ${url}.` };
    if (connections.length === 0) {
      const message = 'There are none yet. Start one with `slipway init KIND --connection`.';
      return [service, { subject: 'connections', status: 'warning', message }];
    }
    const checks = await pLimit(CONCURRENT_REQUESTS).map(connections, ({ name }) =>
      checkConnection(api, name),
    );
    return [service, ...checks];
  } catch (error) {
    return [failureOf('service', error)];
  }
}

function checkConnection(api: Api, name: string): Promise<Check> {
  const subject = `connection ${name}`;
  return api.call(ROUTES.checkConnection, { name }).then(
    ({ checked }) => ({ subject, status: 'ok', message: checked }),
    (error: unknown) => failureOf(subject, error),
  );
}

/** Never a failure: most kinds do without Helm, and a connection that needs it fails its own check. */
async function checkHelm(): Promise<Check> {
  const program = process.env.SLIPWAY_HELM;
  const call = { args: ['version', '--short'], timeoutSeconds: HELM_SECONDS };
  const result = await installedTool('helm')(call, new AbortController().signal).catch((error: unknown) => {
    if (!(error instanceof SlipwayError)) throw error;
  });
  if (result?.exitCode === 0) {
    const message = `${shorten(result.stdout.trim(), 100)}, ${program ? `at ${program}` : 'on PATH'}.`;
    return { subject: 'helm', status: 'ok', message };
  }

  const missing = program ? `SLIPWAY_HELM is ${program}, which cannot be run.` : 'There is none on PATH.';
  const problem = result
    ? `\`helm version\` failed (${shorten(result.stderr.trim(), 200) || 'no message'}).`
    : missing;
  const advice =
    'Kinds that install charts need it: install Helm or set SLIPWAY_HELM, and restart the service.';
  return { subject: 'helm', status: 'warning', message: `${problem} ${advice}` };
}

function failureOf(subject: string, error: unknown): Check {
  if (!(error instanceof SlipwayError)) throw error;
  return { subject, status: 'failed', message: error.message };
}
