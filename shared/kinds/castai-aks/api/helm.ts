/** The Helm program, version 3 or 4. It only ever changes things: what is installed is read from Kubernetes. */
import pLimit from 'p-limit';
import { SlipwayError, TransientError, unreadable, type ToolResult } from '../../../sdk/core.ts';
import type { Starting } from '../ensuring.ts';
import { oncePerSession } from '../session.ts';
import type { Values } from '../spec/helm-values.ts';
import type { Session } from '../types.ts';
import { requireAccess, writeKubeconfig } from './kubeconfig.ts';

export interface Release {
  readonly name: string;
  readonly chart: string;
  readonly namespace: string;
}

/** Helm is never given `--wait`, but it always waits for a chart's hooks. */
const HOOK_TIMEOUT = '--timeout=120s';
const RUN_SECONDS = 180;
/** Each process holds the repository's whole index in state. */
const processes = oncePerSession(() => pLimit(4));

const PASSING_TROUBLE =
  /cluster unreachable|connection (refused|reset)|i\/o timeout|handshake timeout|no such host|\bEOF\b|too many requests|service unavailable|bad gateway|gateway timeout|etcdserver:|unable to handle the request|another operation .* in progress/i;

/** Helm got a page, half a reply or a rejected login, from the cluster or from the chart repository. */
const UNREADABLE_REPLY =
  /\bunauthorized\b|provide credentials|<(!doctype )?html|invalid character '<'|couldn't get version\/kind|unexpected end of JSON|an error on the server|could not find the requested resource|not a valid chart repository|failed to fetch/i;

/** Also the check that there is a Helm to run. */
export const helmMajor = oncePerSession(readHelmMajor);

export async function readHelmMajor(session: Pick<Session, 'runTool'>): Promise<number> {
  const { exitCode, stdout } = await session.runTool('helm', {
    args: ['version', '--short'],
    timeoutSeconds: 30,
  });
  if (exitCode === null) throw new TransientError('`helm version` was stopped before it answered.');
  const major = Number(/^v(\d+)\./.exec(stdout)?.[1]);
  if (exitCode === 0 && Number.isNaN(major)) throw unreadable('`helm version` printed no version.');
  if (major === 3 || major === 4) return major;
  throw new SlipwayError(
    'refused',
    'Slipway needs Helm 3 or 4. Install one, or set SLIPWAY_HELM to its path.',
  );
}

export async function assertChartExists(
  session: Session,
  { chart }: Release,
  version: string | undefined,
): Promise<void> {
  const args = ['show', 'chart', chart, ...source(session, version)];
  const result = await processes(session)(() =>
    session.runTool('helm', { args, timeoutSeconds: RUN_SECONDS }),
  );
  const complaint = complaintOf('show', result);
  if (complaint !== undefined)
    throw new SlipwayError('refused', `Chart ${chart} cannot be had. ${complaint}`);
}

export async function upgradeOrInstall(
  context: Starting,
  release: Release,
  version: string | undefined,
  values: Values,
): Promise<void> {
  const flags = ['--install', '--create-namespace', '--cleanup-on-fail', '--reset-values', '--values=-'];
  const args = [release.chart, ...source(context, version), ...flags, ...(await clientSide(context))];
  await change(context, 'upgrade', release, args, JSON.stringify(values));
}

export async function rollBack(context: Starting, release: Release, revision: number): Promise<void> {
  await change(context, 'rollback', release, [
    String(revision),
    '--cleanup-on-fail',
    ...(await clientSide(context)),
  ]);
}

export function uninstall(context: Starting, release: Release, { hooks }: { hooks: boolean }): Promise<void> {
  return change(context, 'uninstall', release, hooks ? [] : ['--no-hooks']);
}

function source({ connection }: Session, version: string | undefined): string[] {
  return [
    `--repo=${connection.chart_repository}`,
    ...(version === undefined ? [] : [`--version=${version}`]),
  ];
}

/** Helm 4 applies on the server, which refuses to change a field, such as `replicas`, that CAST AI has set since. */
async function clientSide(session: Session): Promise<string[]> {
  return (await helmMajor(session)) >= 4 ? ['--server-side=false'] : [];
}

async function change(
  context: Starting,
  verb: string,
  release: Release,
  rest: string[],
  stdin?: string,
): Promise<void> {
  const files = { kubeconfig: writeKubeconfig(await requireAccess(context)) };
  const args = [
    verb,
    release.name,
    ...rest,
    `--namespace=${release.namespace}`,
    '--kubeconfig=kubeconfig',
    HOOK_TIMEOUT,
  ];
  const run = async (): Promise<string | undefined> =>
    complaintOf(verb, await context.runTool('helm', { args, stdin, files, timeoutSeconds: RUN_SECONDS }));
  const complaint = await processes(context)(() => context.send(run));
  // Thrown outside `send`, since a Helm that fails may well have changed something.
  if (complaint !== undefined) throw new SlipwayError('vendor', complaint);
}

/** Why Helm failed, if it did. Throws for a failure that may pass. */
function complaintOf(verb: string, { exitCode, stderr }: ToolResult): string | undefined {
  if (exitCode === 0) return undefined;
  if (exitCode === null) throw new TransientError(`\`helm ${verb}\` was stopped before it finished.`);
  // It is quoted whole, warnings and all: a cut could fall inside a secret, which would then get past masking.
  const complaint = `\`helm ${verb}\` failed: ${stderr.replace(/\n$/, '')}`;
  if (PASSING_TROUBLE.test(stderr)) throw new TransientError(complaint);
  if (UNREADABLE_REPLY.test(stderr) || stderr.trim() === '') throw unreadable(complaint);
  return complaint;
}
