import { ARGS, dataPath, EXECUTABLE, isOn, run, VERSION, write } from './invocation.ts';

/** k0s.sh shows it for as long as this process lives. */
export function publishStatus(role: 'controller' | 'worker', clusterConfig: object | null) {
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
  write('/run/k0s/status.json', JSON.stringify(status, null, 3));
  write('/run/k0s/pid', String(process.pid));
}

export async function readStatus() {
  return JSON.parse(await run(EXECUTABLE, 'status', '-o', 'json'));
}

export function isRunning() {
  return readStatus().then(Boolean, () => false);
}
