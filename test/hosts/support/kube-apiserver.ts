import { execFile, spawn } from 'node:child_process';
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { closeSync, existsSync, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { homedir, tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { stringify } from 'yaml';

const CACHE =
  process.env.SLIPWAY_HOSTS_CACHE ||
  join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'slipway-hosts');
const POLLS_UNTIL_READY = 600;

/** The path of something that `.ci/install-hosts` installs, such as `tools/bin/helm`. */
export function installed(name: string) {
  const path = join(CACHE, name);
  if (!existsSync(path)) throw new Error(`${path} is missing. Run .ci/install-hosts as root.`);
  return path;
}

export interface KubeOptions {
  address?: string;
  /** The folder that the servers come from: `tools` has Kubernetes 1.34, and `older` 1.31. */
  release?: 'tools' | 'older';
  /** Runs kube-controller-manager too. `kube-nodes.ts` then stands in for the kubelets and the scheduler. */
  controllers?: boolean;
  /** More flags for kube-apiserver. */
  flags?: Flags;
}

type Flags = Record<string, string | number>;

/** A real Kubernetes API on its own etcd. No kubelet or scheduler runs, so no pod ever does. */
export async function startKubeApiserver({ address = '127.0.0.1', ...options }: KubeOptions = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'slipway-kube-'));
  const file = (name: string) => join(folder, name);
  const servers: Server[] = [];
  const stop = async () => {
    await Promise.all(servers.map((server) => server.stop()));
    rmSync(folder, { recursive: true, force: true });
  };
  const kubectl = async (...args: string[]) => {
    const flags = ['--kubeconfig', file('kubeconfig'), '--cache-dir', file('cache')];
    return (await promisify(execFile)(installed('tools/bin/kubectl'), [...flags, ...args])).stdout;
  };

  try {
    const [clientPort, peerPort, port] = await freePorts(['127.0.0.1', '127.0.0.1', address]);
    const [etcd, peer] = [clientPort, peerPort].map((each) => `http://127.0.0.1:${each}`);
    const url = `https://${address}:${port}`;
    const token = randomUUID();
    const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
    writeFileSync(file('accounts.key'), privateKey.export({ type: 'sec1', format: 'pem' }));
    writeFileSync(file('tokens.csv'), `${token},admin,admin,system:masters\n`);

    servers.push(
      startServer('tools/bin/etcd', folder, {
        'data-dir': file('etcd'),
        'listen-client-urls': etcd,
        'advertise-client-urls': etcd,
        'listen-peer-urls': peer,
        'initial-advertise-peer-urls': peer,
        'initial-cluster': `default=${peer}`,
      }),
    );

    const start = async ({ release = 'tools', controllers = false, flags }: KubeOptions) => {
      servers.push(
        startServer(`${release}/bin/kube-apiserver`, folder, {
          'etcd-servers': etcd,
          'bind-address': address,
          'advertise-address': address,
          'secure-port': port,
          'endpoint-reconciler-type': 'none',
          'cert-dir': folder,
          'token-auth-file': file('tokens.csv'),
          'authorization-mode': 'RBAC',
          'service-account-issuer': 'https://test.invalid',
          'service-account-key-file': file('accounts.key'),
          'service-account-signing-key-file': file('accounts.key'),
          'service-cluster-ip-range': '10.96.0.0/24',
          // It would refuse every pod, until a controller has made the default service account.
          'disable-admission-plugins': 'ServiceAccount',
          ...flags,
        }),
      );
      const kubeconfig = await whenReady(servers, async () => {
        const text = kubeconfigFor(url, readFileSync(file('apiserver.crt')), token);
        writeFileSync(file('kubeconfig'), text, { mode: 0o600 });
        await kubectl('get', '--raw=/readyz');
        await kubectl('get', 'namespace', 'default', 'kube-system');
        return text;
      });
      if (controllers) {
        servers.push(
          startServer(`${release}/bin/kube-controller-manager`, folder, {
            kubeconfig: file('kubeconfig'),
            // It would mark every node unready, as no kubelet renews a lease.
            controllers: '*,-node-lifecycle-controller',
            'leader-elect': 'false',
            'secure-port': 0,
            'kube-api-qps': 200,
          }),
        );
        await whenReady(servers, () => kubectl('get', 'serviceaccount', 'default'));
      }
      return kubeconfig;
    };

    /** Starts Kubernetes again on the same etcd and address, as an upgrade does. */
    const restart = async (changed: Omit<KubeOptions, 'address'> = options) => {
      await Promise.all(servers.splice(1).map((server) => server.stop()));
      await start(changed);
    };

    const kubeconfig = await start(options);
    return { url, token, kubeconfig, kubeconfigPath: file('kubeconfig'), kubectl, restart, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

type Server = ReturnType<typeof startServer>;

export function startServer(path: string, folder: string, flags: Flags) {
  const [name, program] = [basename(path), installed(path)];
  const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
  const logPath = join(folder, `${name}.log`);
  const log = openSync(logPath, 'w');
  // The kernel ends it if the test's process dies without a chance to.
  const child = spawn('setpriv', ['--pdeathsig=KILL', program, ...args], { stdio: ['ignore', log, log] });
  closeSync(log);
  const exited = once(child, 'exit');
  return {
    hasExited: () => child.exitCode !== null || child.signalCode !== null,
    lastWords: () => `${name}: ${readFileSync(logPath, 'utf8').slice(-2000)}`,
    stop: async () => {
      child.kill('SIGKILL');
      await exited;
    },
  };
}

async function whenReady<Result>(servers: Server[], poll: () => Promise<Result>) {
  for (let polls = 1; ; polls += 1) {
    try {
      return await poll();
    } catch (cause) {
      if (polls === POLLS_UNTIL_READY || servers.some((server) => server.hasExited())) {
        const logs = servers.map((server) => server.lastWords()).join('\n');
        throw new Error(`Kubernetes did not become ready.\n${logs}`, { cause });
      }
      await sleep(400);
    }
  }
}

/** All are held open together, so that no two are the same. */
export async function freePorts(addresses: string[]) {
  const listeners = addresses.map((address) => createServer().listen(0, address));
  await Promise.all(listeners.map((listener) => once(listener, 'listening')));
  const ports = listeners.map((listener) => (listener.address() as AddressInfo).port);
  await Promise.all(listeners.map((listener) => once(listener.close(), 'close')));
  return ports;
}

function kubeconfigFor(server: string, authority: Buffer, token: string) {
  return stringify({
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [
      { name: 'test', cluster: { server, 'certificate-authority-data': authority.toString('base64') } },
    ],
    users: [{ name: 'admin', user: { token } }],
    contexts: [{ name: 'test', context: { cluster: 'test', user: 'admin' } }],
    'current-context': 'test',
  });
}
