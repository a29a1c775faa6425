import { mkdirSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { ARGS, dataPath, EXECUTABLE, isOn, retried, run, VERSION } from './invocation.ts';

const SOCKET = '/run/k0s/status.sock';

/** `askApi` is given on a host with a kubelet. A controller's status waits for it, for up to five minutes. */
export function serveStatus(
  role: 'controller' | 'worker',
  clusterConfig: object | null,
  askApi?: () => Promise<unknown>,
) {
  const status = {
    Version: VERSION,
    Pid: process.pid,
    PPid: 0,
    Role: role,
    SysInit: '',
    StubFile: '',
    Output: '',
    Workloads: askApi !== undefined,
    SingleNode: isOn('single'),
    Args: [EXECUTABLE, ...ARGS],
    ClusterConfig: clusterConfig,
    K0sVars: { DataDir: dataPath(), AdminKubeConfigPath: dataPath('pki/admin.conf') },
  };
  const reachesApi = async () =>
    askApi !== undefined && retried(role === 'controller' ? 600 : 1, askApi).then(Boolean, () => false);
  mkdirSync('/run/k0s', { recursive: true });
  rmSync(SOCKET, { force: true });
  createServer((_request, response) => {
    void reachesApi().then((Success) =>
      response.end(JSON.stringify({ ...status, WorkerToAPIConnectionStatus: { Message: '', Success } })),
    );
  }).listen(SOCKET);
}

export async function readStatus() {
  return JSON.parse(await run(EXECUTABLE, 'status', '-o', 'json'));
}

export function isRunning() {
  return readStatus().then(Boolean, () => false);
}
