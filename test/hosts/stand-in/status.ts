import { once } from 'node:events';
import { mkdirSync, rmSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { json } from 'node:stream/consumers';
import { ARGS, dataPath, EXECUTABLE, isOn, VERSION } from './invocation.ts';

const SOCKET = '/run/k0s/status.sock';

export async function serveStatus(role: 'controller' | 'worker', clusterConfig: object | null) {
  const runsWorkloads = role === 'worker' || isOn('enable-worker') || isOn('single');
  const status = {
    Version: VERSION,
    Pid: process.pid,
    PPid: 0,
    Role: role,
    SysInit: '',
    StubFile: '',
    Output: '',
    Workloads: runsWorkloads,
    SingleNode: isOn('single'),
    Args: [EXECUTABLE, ...ARGS],
    WorkerToAPIConnectionStatus: { Message: '', Success: runsWorkloads },
    ClusterConfig: clusterConfig,
    K0sVars: { DataDir: dataPath(), AdminKubeConfigPath: dataPath('pki/admin.conf') },
  };
  mkdirSync('/run/k0s', { recursive: true });
  rmSync(SOCKET, { force: true });
  const server = createServer((socket) => socket.on('error', () => {}).end(JSON.stringify(status)));
  await once(server.listen(SOCKET), 'listening');
}

export async function readStatus(): Promise<any> {
  try {
    return await json(connect(SOCKET));
  } catch {
    throw new Error(`status: can't get "status" via "${SOCKET}": connect: no such file or directory`);
  }
}

export function isRunning() {
  return readStatus().then(Boolean, () => false);
}
