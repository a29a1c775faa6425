import { installedTool, toolVariable } from '../../functions/tools.ts';
import { shorten, SlipwayError } from '../../shared/model/errors.ts';
import type { RequiredTool } from '../../shared/model/kind.ts';
import { ROUTES } from '../../shared/model/routes.ts';
import { concurrently, type Api } from '../api/client.ts';
import { markOf } from '../render/status.ts';
import { columns, oneLine } from '../render/text.ts';

interface Check {
  readonly subject: string;
  readonly status: 'ok' | 'warning' | 'failed';
  readonly message: string;
}

const TOOL_SECONDS = 10;

export async function checkEverything(api: Api, tools: readonly RequiredTool[]): Promise<Check[]> {
  // An AWS deployment has its own programs, so this machine's are not checked.
  const localTools = process.env.SLIPWAY_URL ? [] : tools;
  const checks = await Promise.all([checkService(api), ...localTools.map(checkTool)]);
  return checks.flat();
}

export function renderChecks(checks: readonly Check[]): string {
  return columns(
    checks.map(({ subject, status, message }) => [
      `${markOf(status === 'ok' ? 'done' : status)} ${subject}`,
      oneLine(message),
    ]),
  );
}

async function checkService(api: Api): Promise<Check[]> {
  try {
    const { url } = await api.findEndpoint();
    const connections = await api.list(ROUTES.listConnections, {});
    const service: Check = { subject: 'service', status: 'ok', message: `It is running at ${url}.` };
    if (connections.length === 0) {
      const message = 'There are none yet. Start one with `slipway init KIND --connection`.';
      return [service, { subject: 'connections', status: 'warning', message }];
    }
    const checks = await concurrently(connections, ({ name }) => {
      const subject = `connection ${name}`;
      return api.call(ROUTES.checkConnection, { name }).then(
        ({ checked }): Check => ({ subject, status: 'ok', message: checked }),
        (error: unknown) => failureOf(subject, error),
      );
    });
    return [service, ...checks];
  } catch (error) {
    return [failureOf('service', error)];
  }
}

/** Never a failure: the kind may be unused, and a connection that needs the program fails its own check. */
async function checkTool({ name, title, purpose, versionArgs }: RequiredTool): Promise<Check> {
  const variable = toolVariable(name);
  const program = process.env[variable];
  const call = { args: versionArgs, timeoutSeconds: TOOL_SECONDS };
  const result = await installedTool(name)(call, new AbortController().signal).catch((error: unknown) => {
    if (!(error instanceof SlipwayError)) throw error;
  });
  if (result?.exitCode === 0) {
    const message = `${shorten(result.stdout.trim(), 100)}, ${program ? `at ${program}` : 'on PATH'}.`;
    return { subject: name, status: 'ok', message };
  }

  const missing = program ? `${variable} is ${program}, which cannot be run.` : 'There is none on PATH.';
  const problem = result
    ? `\`${name} ${versionArgs[0]}\` failed (${shorten(result.stderr.trim(), 200) || 'no message'}).`
    : missing;
  const advice = `Kinds that ${purpose} need it: install ${title} or set ${variable}, and restart the service.`;
  return { subject: name, status: 'warning', message: `${problem} ${advice}` };
}

function failureOf(subject: string, error: unknown): Check {
  if (!(error instanceof SlipwayError)) throw error;
  return { subject, status: 'failed', message: error.message };
}
