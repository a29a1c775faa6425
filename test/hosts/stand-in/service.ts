import { existsSync, realpathSync, rmSync } from 'node:fs';
import { nodeConfig } from './config.ts';
import { dataPath, EXECUTABLE, flags, isOn, run, write } from './invocation.ts';
import { isRunning } from './status.ts';

const LIST_FLAGS = ['disable-components', 'labels', 'logging', 'taints'];

// Like k0s, neither of these quotes a flag properly: what a flag holds is the caller's to check.
const SYSTEMD = {
  path: (name: string) => `/etc/systemd/system/${name}.service`,
  text: (command: string[], environment: string[]) => [
    '[Service]',
    `ExecStart=${command.map((word) => word.replaceAll(' ', '\\x20')).join(' ')}`,
    ...environment.map((entry) => `Environment="${entry}"`),
    'Restart=always',
    'RestartSec=10',
    'KillMode=process',
    '[Install]',
    'WantedBy=multi-user.target',
  ],
  enable: (name: string) => run('sh', '-ec', 'systemctl enable "$0"; systemctl daemon-reload', name),
  disable: (name: string) => run('systemctl', 'disable', name),
};

const OPENRC: typeof SYSTEMD = {
  path: (name) => `/etc/init.d/${name}`,
  text: ([program, ...args], environment) => [
    '#!/sbin/openrc-run',
    ...environment.map((entry) => `export ${entry}`),
    'supervisor=supervise-daemon',
    `command=${program}`,
    `command_args="${args.map((arg) => `'${arg}'`).join(' ')}"`,
    'output_log=/var/log/k0s.log',
    'error_log=/var/log/k0s.err',
    'depend() { need cgroups net; }',
  ],
  enable: (name) => run('rc-update', 'add', name),
  disable: (name) => run('rc-update', 'delete', name),
};

const INIT = existsSync('/run/systemd/system') ? SYSTEMD : OPENRC;

export async function install(role: 'controller' | 'worker') {
  if (process.getuid!() !== 0) throw new Error('this command must be run as root');
  if (role === 'controller') nodeConfig();
  const name = `k0s${role}`;
  if (isOn('force')) await uninstall(name);
  if (existsSync(INIT.path(name)))
    throw new Error(`failed to install ${role} service: Init already exists: ${INIT.path(name)}`);

  // k0s writes flags back in its own way: sorted, with a value each, lists merged, and every log level.
  const args = [...flags]
    .filter(([flag]) => flag !== 'force' && flag !== 'env')
    .map(([flag, values]) => `--${flag}=${LIST_FLAGS.includes(flag) ? values.join(',') : values.at(-1)}`)
    .map((arg) => arg.replace(/^--logging=(.*)/, (_whole, given) => `--logging=${allLevels(given)}`))
    .sort();
  const lines = INIT.text([realpathSync(EXECUTABLE), role, ...args], flags.get('env') ?? []);
  write(INIT.path(name), `${lines.join('\n')}\n`, INIT === OPENRC ? 0o755 : 0o644);
  await INIT.enable(name);
}

function allLevels(given: string) {
  const pairs = `containerd=info,etcd=info,kube-apiserver=1,kubelet=1,${given}`.split(',');
  return [...new Map(pairs.map((pair) => [pair.split('=')[0], pair])).values()].join(',');
}

async function uninstall(name: string) {
  if (!existsSync(INIT.path(name))) return;
  await INIT.disable(name).catch(console.error);
  rmSync(INIT.path(name));
}

export async function reset() {
  if (await isRunning()) throw new Error('k0s seems to be running, please stop k0s before reset');
  await uninstall('k0scontroller');
  await uninstall('k0sworker');
  for (const folder of [dataPath(), '/run/k0s']) rmSync(folder, { recursive: true, force: true });
}
