/**
 * A stand-in for Helm, so that the sandbox needs none. It renders no chart. Like Helm, it works through the
 * server in the kubeconfig that it is given, so its calls are logged and meet the same faults as any other.
 */
import http from 'node:http';
import { text } from 'node:stream/consumers';
import { parseArgs } from 'node:util';
import * as z from 'zod';
import { messageOf, type Tool, type ToolCall, type ToolResult } from '../../../sdk/core.ts';
import { Rejection, type Routes } from '../../../sdk/simulator/index.ts';
import { apiServerRoutes } from './kubernetes.ts';
import { fieldsOf, reply } from './replies.ts';
import { documentSchema, type Kubernetes, type Release, type Revision, type World } from './world.ts';

const LATEST_VERSION = '1.0.0';
const REVISIONS_KEPT = 10;
/** The statuses of the stand-in's own routes, which no fault uses. */
const DONE = 201;
const REFUSED = 422;

const STRING_FLAGS = ['repo', 'version', 'values', 'namespace', 'kubeconfig', 'timeout', 'server-side'];
const BOOLEAN_FLAGS = ['short', 'install', 'create-namespace', 'cleanup-on-fail', 'reset-values', 'no-hooks'];
const FLAGS = Object.fromEntries<{ type: 'string' | 'boolean' }>([
  ...STRING_FLAGS.map((name) => [name, { type: 'string' }] as const),
  ...BOOLEAN_FLAGS.map((name) => [name, { type: 'boolean' }] as const),
]);

const flagsSchema = z.object({
  repo: z.string().optional(),
  version: z.string().default(LATEST_VERSION),
  namespace: z.string().default('default'),
  kubeconfig: z.string().default(''),
  values: z.literal('-').optional(),
});
const kubeconfigSchema = z.object({
  clusters: z.tuple([z.object({ cluster: z.object({ server: z.string() }) })]),
  users: z.tuple([z.object({ user: z.strictObject({ token: z.string() }) })]),
});

export function helmStandIn(world: World, origin: string): Tool {
  return (call) =>
    run(world, origin, call).then(
      (stdout): ToolResult => ({ exitCode: 0, stdout, stderr: '' }),
      (error: unknown) => ({
        exitCode: 1,
        stdout: '',
        stderr: `Error: ${messageOf(error)} (simulated Helm)\n`,
      }),
    );
}

async function run(world: World, origin: string, { args, stdin, files }: ToolCall): Promise<string> {
  const parsed = parseArgs({ args: [...args], options: FLAGS, allowPositionals: true });
  const [verb = '', name = '', subject = ''] = parsed.positionals;
  const { repo, version, namespace, kubeconfig, values } = flagsSchema.parse(parsed.values);
  if (verb === 'version') return 'v4.0.0+slipway-sandbox-stand-in\n';
  if (verb === 'show' || verb === 'upgrade') {
    const exists = repo === `${origin}/charts` && !world.withdrawnCharts.has(`${subject}@${version}`);
    if (!exists) throw new Error(`chart "${subject}" version "${version}" not found in ${repo} repository`);
    if (verb === 'show') return `name: ${subject}\nversion: ${version}\n`;
  }

  const { clusters, users } = kubeconfigSchema.parse(JSON.parse(files?.[kubeconfig] ?? '{}'));
  const { server } = clusters[0].cluster;
  if (!server.startsWith(`${origin}/`)) throw new Error('the stand-in works on simulated clusters only');
  const body =
    verb === 'upgrade'
      ? { chart: subject, version, values: documentSchema.parse(JSON.parse(values ? (stdin ?? '') : '{}')) }
      : { revision: Number(subject) };
  return post(`${server}/helm-stand-in/${namespace}/${name}/${verb}`, users[0].user.token, body);
}

async function post(url: string, token: string, body: object): Promise<string> {
  const response = await new Promise<http.IncomingMessage>((resolve, reject) => {
    http
      .request(url, { method: 'POST', headers: { authorization: `Bearer ${token}` } }, resolve)
      .on('error', () => reject(new Error('Kubernetes cluster unreachable: unexpected EOF')))
      .end(JSON.stringify(body));
  });
  const output = await text(response);
  if (response.statusCode === REFUSED) throw new Error(output);
  // Helm reports a response from anything but the API server this way, and a rejected login too.
  if (response.statusCode !== DONE) throw new Error(`Kubernetes cluster unreachable: ${output}`);
  return output;
}

export function helmRoutes(world: World): Routes {
  const route = 'POST /helm-stand-in/:namespace/:release';
  return apiServerRoutes(world, {
    [`${route}/upgrade`]: (request, cluster, namespace, name) => {
      const content = fieldsOf(request, { chart: z.string(), version: z.string(), values: documentSchema });
      const release = findRelease(cluster, namespace, name);
      if (release?.revisions.at(-1)?.status.startsWith('pending-'))
        refuse('UPGRADE FAILED: another operation (install/upgrade/rollback) is in progress');
      const stalls = Boolean(release && world.faults.take('fail-upgrade'));
      const isBroken = cluster.releases.some(({ breaksApplication }) => breaksApplication);
      const breaks = release && !stalls && !isBroken && world.faults.take('break-application');
      const deployed = addRevision(world, cluster, { name, namespace }, content, stalls);
      if (breaks) deployed.breaksApplication = true;
      return reply('Release deployed.', DONE);
    },
    [`${route}/rollback`]: (request, cluster, namespace, name) => {
      const { revision } = fieldsOf(request, { revision: z.int() });
      const revisions = findRelease(cluster, namespace, name)?.revisions ?? [];
      const target =
        revisions.find(({ number }) => number === revision) ?? refuse(`release has no ${revision} version`);
      addRevision(world, cluster, { name, namespace }, target, Boolean(world.faults.take('fail-rollback')));
      return reply('Rollback was a success.', DONE);
    },
    [`${route}/uninstall`]: (_request, cluster, namespace, name) => {
      const release = findRelease(cluster, namespace, name) ?? refuse('uninstall: release: not found');
      cluster.releases = cluster.releases.filter((other) => other !== release);
      return reply('Release uninstalled.', DONE);
    },
  });
}

export function addRevision(
  { clock, seconds }: World,
  cluster: Kubernetes,
  { name, namespace }: Pick<Release, 'name' | 'namespace'>,
  { chart, version, values }: Pick<Revision, 'chart' | 'version' | 'values'>,
  stalls: boolean = false,
): Release {
  const before = findRelease(cluster, namespace, name);
  const earlier = (before?.revisions ?? []).map((revision) =>
    revision.status === 'deployed' ? { ...revision, status: 'superseded' } : revision,
  );
  const number = (earlier.at(-1)?.number ?? 0) + 1;
  const revision = { number, status: 'deployed', chart, version, values, at: clock.now() };
  const rollout = {
    generation: (before?.rollout.generation ?? 0) + 1,
    endsAt: clock.after(stalls ? seconds.stall : seconds.rollout),
    stalls,
    annotations: before?.rollout.annotations ?? {},
  };
  const revisions = [...earlier, revision].slice(-REVISIONS_KEPT);
  cluster.namespaces[namespace] ??= {};
  const release = { name, namespace, revisions, rollout, crashes: before?.crashes };
  cluster.releases = [...cluster.releases.filter((other) => other !== before), release];
  return release;
}

function findRelease(cluster: Kubernetes, namespace: string, name: string): Release | undefined {
  return cluster.releases.find((release) => release.namespace === namespace && release.name === name);
}

function refuse(message: string): never {
  throw new Rejection(reply(message, REFUSED));
}
