import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, rmSync } from 'node:fs';
import { createServer } from 'node:https';
import { hostname } from 'node:os';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { stringify } from 'yaml';
import { asAdmin, createIfMissing } from './api.ts';
import { nodeConfig, RUNNING_CONFIG_PATH, type Config } from './config.ts';
import { addMember, ETCD_URL, identityFlags, peerUrl } from './etcd.ts';
import { dataPath, flag, isOn, retried, tool, write } from './invocation.ts';
import { ensureAuthority, issue, kubeconfigFor, pki, readPki } from './pki.ts';
import { serveStatus } from './status.ts';
import { checkToken, join, JOIN_PORT } from './tokens.ts';
import { keepCredentials, nodeName, pretendToBeKubelet } from './worker.ts';

const LOCAL_API = 'https://localhost:6443';
const AUTOPILOT = 'autopilot.k0sproject.io';

const components = new Map<ChildProcess, NodeJS.Signals>();
let isStopping = false;

export async function runController() {
  process.once('SIGTERM', () => void stop());
  rmSync(RUNNING_CONFIG_PATH, { force: true });
  const config = nodeConfig();
  const { spec } = config;
  const clusterConfig = { spec: { ...spec, storage: { ...spec.storage, type: config.storage } } };
  write(RUNNING_CONFIG_PATH, stringify(clusterConfig));

  const mustJoin = flag('token-file') !== undefined && !existsSync(`${config.dataFolder}/member`);
  const peers = mustJoin ? await joinCluster(config) : [];
  await writeCertificates(config);
  startEtcd(config, peers);
  startApiServer(config);
  await retried(600, () => asAdmin()('GET', '/readyz'));
  await retried(60, registerControlNode);
  serveJoins(config);
  const hasKubelet = isOn('enable-worker') || isOn('single');
  serveStatus('controller', clusterConfig, hasKubelet ? () => asAdmin()('GET', '/api/v1/nodes') : undefined);

  if (hasKubelet) {
    if (!existsSync(dataPath('kubelet.conf'))) keepCredentials(await kubeletConfig(LOCAL_API, nodeName()));
    await pretendToBeKubelet();
  }
}

async function joinCluster({ peerAddress }: Config): Promise<string[]> {
  const { key, cert, peers } = await join('controller', { name: hostname(), peerAddress });
  write(pki('ca.key'), key);
  write(pki('ca.crt'), cert);
  return peers;
}

async function writeCertificates({ spec, address, publicAddress }: Config) {
  await ensureAuthority();
  const names = ['localhost', '127.0.0.1', address, publicAddress, ...(spec.api?.sans ?? [])];
  const { key, cert } = await issue('/CN=kubernetes', names);
  write(pki('server.key'), key);
  write(pki('server.crt'), cert);
  const admin = await issue('/O=system:masters/CN=admin');
  write(pki('admin.key'), admin.key);
  write(pki('admin.crt'), admin.cert);
  write(pki('admin.conf'), await kubeconfigFor(LOCAL_API, '/O=system:masters/CN=admin'));
}

/** Kine, too, is played by an etcd, which nobody can list or join. */
function startEtcd(config: Config, peers: string[]) {
  supervise('etcd', 'SIGTERM', [
    ...identityFlags(config, peers),
    `--initial-cluster-state=${peers.length > 0 ? 'existing' : 'new'}`,
    `--listen-peer-urls=${peerUrl(config.peerAddress)}`,
    `--listen-client-urls=${ETCD_URL}`,
    `--advertise-client-urls=${ETCD_URL}`,
    '--peer-auto-tls',
  ]);
}

function startApiServer({ spec, address }: Config) {
  const options = {
    'etcd-servers': ETCD_URL,
    'advertise-address': address,
    'endpoint-reconciler-type': 'none',
    'tls-cert-file': pki('server.crt'),
    'tls-private-key-file': pki('server.key'),
    'client-ca-file': pki('ca.crt'),
    'watch-cache': false,
    'enable-priority-and-fairness': false,
    'anonymous-auth': false,
    'enable-bootstrap-token-auth': true,
    'authorization-mode': 'Node,RBAC',
    'enable-admission-plugins': 'NodeRestriction',
    'service-account-issuer': 'https://test.invalid',
    'service-account-key-file': pki('ca.crt'),
    'service-account-signing-key-file': pki('ca.key'),
    'service-cluster-ip-range': '10.96.0.0/24',
    'disable-admission-plugins': 'ServiceAccount,TaintNodesByCondition',
    ...spec.api?.extraArgs,
  };
  const args = Object.entries(options).map(([name, value]) => `--${name}=${String(value)}`);
  supervise('kube-apiserver', 'SIGKILL', args);
}

async function registerControlNode() {
  const schema = { openAPIV3Schema: { type: 'object' } };
  await createIfMissing(asAdmin(), '/apis/apiextensions.k8s.io/v1/customresourcedefinitions', {
    metadata: { name: `controlnodes.${AUTOPILOT}` },
    spec: {
      group: AUTOPILOT,
      scope: 'Cluster',
      names: { kind: 'ControlNode', plural: 'controlnodes' },
      versions: [{ name: 'v1beta2', served: true, storage: true, schema }],
    },
  });
  await createIfMissing(asAdmin(), `/apis/${AUTOPILOT}/v1beta2/controlnodes`, {
    apiVersion: `${AUTOPILOT}/v1beta2`,
    kind: 'ControlNode',
    metadata: { name: nodeName() },
  });
}

function kubeletConfig(server: string, name: string) {
  return kubeconfigFor(server, `/O=system:nodes/CN=system:node:${name}`);
}

function serveJoins({ publicAddress }: Config) {
  const admit = async (role: string, token: string, { name, peerAddress }: any) => {
    await checkToken(token, role);
    if (role === 'worker') return { kubeconfig: await kubeletConfig(`https://${publicAddress}:6443`, name) };
    return { key: readPki('ca.key'), cert: readPki('ca.crt'), peers: await addMember(name, peerAddress) };
  };
  createServer({ key: readPki('server.key'), cert: readPki('server.crt') }, (request, response) => {
    const token = request.headers.authorization?.replace('Bearer ', '') ?? '';
    json(request)
      .then((body) => admit(request.url!.slice(1), token, body))
      .then(
        (result) => response.end(JSON.stringify(result)),
        (error) => response.writeHead(401).end(error.message),
      );
  }).listen(JOIN_PORT);
}

/** As under k0s, a component that exits is started again, and the service goes on running. */
function supervise(name: string, stopSignal: NodeJS.Signals, args: string[]) {
  if (isStopping) return;
  const child = spawn('setpriv', ['--pdeathsig=KILL', tool(name), ...args], {
    stdio: 'inherit',
    env: { ...process.env, GOGC: '400' },
  });
  components.set(child, stopSignal);
  child.once('exit', () => {
    components.delete(child);
    setTimeout(() => supervise(name, stopSignal, args), 5000);
  });
}

async function stop() {
  isStopping = true;
  if (existsSync('/run/slow-to-stop')) await sleep(15_000);
  await Promise.all([...components].map(([child, signal]) => (child.kill(signal), once(child, 'exit'))));
  rmSync(RUNNING_CONFIG_PATH, { force: true });
  process.exit(0);
}
