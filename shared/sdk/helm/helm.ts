/**
 * Runs the Helm program, version 3 or 4, which the kind must list in `requires.tools`. Helm only submits changes:
 * read what is installed with `readHistory`, and wait for it with `readiness`.
 */
import pLimit from 'p-limit';
import type { DriverTypes, StartContext } from '../../model/driver.ts';
import { SlipwayError, TransientError, unreadable } from '../../model/errors.ts';
import type { ToolCall } from '../../model/services.ts';
import { oncePerInvocation } from '../invocation.ts';
import { writeKubeconfig, type KubeAccess } from '../kubernetes/kubeconfig.ts';
import type { HelmValues } from './values.ts';

type ToolContext = Pick<StartContext<DriverTypes>, 'runTool' | 'signal'>;
type ChangeContext = ToolContext & Pick<StartContext<DriverTypes>, 'send'>;
type Input = Pick<ToolCall, 'stdin' | 'files'>;

export interface Release {
  readonly name: string;
  readonly namespace: string;
}

export interface Chart {
  readonly repository: string;
  readonly name: string;
  /** Undefined is the latest. */
  readonly version: string | undefined;
}

/** Helm is never given `--wait`, but it always waits for a chart's hooks. */
const HOOK_TIMEOUT = '--timeout=120s';
const RUN_SECONDS = 180;
/** Each process holds the repository's whole index in memory. */
const processes = oncePerInvocation(() => pLimit(4));

const TRANSIENT_ERROR =
  /cluster unreachable|connection (refused|reset)|i\/o timeout|handshake timeout|no such host|\bEOF\b|too many requests|service unavailable|bad gateway|gateway timeout|etcdserver:|unable to handle the request|another operation .* in progress/i;

/** Helm got an HTML page, a partial response or a rejected login, from the cluster or the chart repository. */
const UNREADABLE_RESPONSE =
  /\bunauthorized\b|provide credentials|<(!doctype )?html|invalid character '<'|couldn't get version\/kind|unexpected end of JSON|an error on the server|could not find the requested resource|not a valid chart repository|failed to fetch/i;

/** Returns 3 or 4, and throws if there is no such Helm to run. It runs Helm once per invocation. */
export const helmMajorVersion = oncePerInvocation(async (context: ToolContext): Promise<number> => {
  const { exitCode, stdout } = await context.runTool('helm', {
    args: ['version', '--short'],
    timeoutSeconds: 30,
  });
  if (exitCode === null) throw new TransientError('`helm version` was stopped before it finished.');
  const major = Number(/^v(\d+)\./.exec(stdout)?.[1]);
  if (exitCode === 0 && Number.isNaN(major)) throw unreadable('`helm version` printed no version.');
  if (major === 3 || major === 4) return major;
  throw new SlipwayError(
    'refused',
    'Slipway needs Helm 3 or 4. Install one, or set SLIPWAY_HELM to its path.',
  );
});

/** Throws a refusal if the repository does not have the chart. */
export async function assertChartExists(context: ToolContext, chart: Chart): Promise<void> {
  const failure = await processes(context)(() => run(context, ['show', 'chart', ...chartArgs(chart)]));
  if (failure !== undefined)
    throw new SlipwayError('refused', `Chart ${chart.name} cannot be had. ${failure}`);
}

/** Changes the releases of one cluster. Each method calls `context.send` itself. */
export class Helm {
  readonly #context: ChangeContext;
  readonly #access: () => Promise<KubeAccess>;

  constructor(context: ChangeContext, access: () => Promise<KubeAccess>) {
    this.#context = context;
    this.#access = access;
  }

  /** `values` replace all earlier ones. They reach Helm on its standard input, so they may hold secrets. */
  async upgradeOrInstall(release: Release, chart: Chart, values: HelmValues): Promise<void> {
    const flags = ['--install', '--create-namespace', '--cleanup-on-fail', '--reset-values', '--values=-'];
    const args = [...chartArgs(chart), ...flags, ...(await this.#clientSide())];
    await this.#change('upgrade', release, args, JSON.stringify(values));
  }

  async rollBack(release: Release, revision: number): Promise<void> {
    const args = [String(revision), '--cleanup-on-fail', ...(await this.#clientSide())];
    await this.#change('rollback', release, args);
  }

  uninstall(release: Release, { hooks }: { hooks: boolean }): Promise<void> {
    return this.#change('uninstall', release, hooks ? [] : ['--no-hooks']);
  }

  /**
   * Helm 4 uses server-side apply, which refuses to change a field, such as `replicas`, that another client has set.
   */
  async #clientSide(): Promise<string[]> {
    return (await helmMajorVersion(this.#context)) >= 4 ? ['--server-side=false'] : [];
  }

  async #change(verb: string, { name, namespace }: Release, rest: string[], stdin?: string): Promise<void> {
    const context = this.#context;
    const files = { kubeconfig: writeKubeconfig(await this.#access()) };
    const args = [verb, name, ...rest, `--namespace=${namespace}`, '--kubeconfig=kubeconfig', HOOK_TIMEOUT];
    const failure = await processes(context)(() => context.send(() => run(context, args, { stdin, files })));
    // Thrown outside `send`, since a Helm that fails may well have changed something.
    if (failure !== undefined) throw new SlipwayError('vendor', failure);
  }
}

function chartArgs({ repository, name, version }: Chart): string[] {
  return [name, `--repo=${repository}`, ...(version === undefined ? [] : [`--version=${version}`])];
}

/** Returns why Helm failed, if it did. Throws for a transient failure. */
async function run(context: ToolContext, args: string[], input?: Input): Promise<string | undefined> {
  const [verb] = args;
  const { exitCode, stderr } = await context.runTool('helm', { args, ...input, timeoutSeconds: RUN_SECONDS });
  if (exitCode === 0) return undefined;
  if (exitCode === null) throw new TransientError(`\`helm ${verb}\` was stopped before it finished.`);
  // Quoted in full, with warnings: truncation could split a secret, which masking might then miss.
  const failure = `\`helm ${verb}\` failed: ${stderr.replace(/\n$/, '')}`;
  if (TRANSIENT_ERROR.test(stderr)) throw new TransientError(failure);
  if (UNREADABLE_RESPONSE.test(stderr) || stderr.trim() === '') throw unreadable(failure);
  return failure;
}
