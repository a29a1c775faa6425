// A stand-in for the `k0s` executable, which runs on the lab's hosts. It keeps k0s's command line, files
// and services, and runs a real etcd and kube-apiserver on each controller. Its kubelet is a pretence.
import { existsSync, readFileSync } from 'node:fs';
import { stringify } from 'yaml';
import { backUp, restore } from './backup.ts';
import { configFrom, DEFAULT_CONFIG, nodeConfig, validate } from './config.ts';
import { runController } from './controller.ts';
import { leave, members } from './etcd.ts';
import { ARGS, DAEMON_FLAGS, dataPath, flag, parseCommandLine, words } from './invocation.ts';
import { install, reset } from './service.ts';
import { createToken, invalidateToken } from './tokens.ts';
import { runWorker } from './worker.ts';

const INSTALL_FLAGS = ['force', 'env'];

/** Each command's flags besides --data-dir and --debug, and what it prints. */
const COMMANDS: Record<string, [flags: string[], run: () => unknown]> = {
  controller: [DAEMON_FLAGS.controller, runController],
  worker: [DAEMON_FLAGS.worker, runWorker],
  'install controller': [[...DAEMON_FLAGS.controller, ...INSTALL_FLAGS], () => install('controller')],
  'install worker': [[...DAEMON_FLAGS.worker, ...INSTALL_FLAGS], () => install('worker')],
  reset: [['config', 'cri-socket', 'kubelet-root-dir'], reset],
  'config create': [[], () => stringify(DEFAULT_CONFIG)],
  'config validate': [['config', 'feature-gates'], () => validate(configFrom(flag('config') ?? ''))],
  'token create': [['role', 'expiry', 'wait'], createToken],
  'token invalidate': [[], () => invalidateToken(words[2])],
  'kubeconfig admin': [[], adminKubeconfig],
  'etcd member-list': [[], async () => JSON.stringify({ members: await members() })],
  'etcd leave': [['peer-address'], () => leave(flag('peer-address'))],
  backup: [['save-path'], backUp],
  restore: [['config-out'], () => restore(words[1])],
};

function adminKubeconfig() {
  const path = dataPath('pki/admin.conf');
  if (!existsSync(path))
    throw new Error(
      `admin config "${path}" not found, check if the control plane is initialized on this node`,
    );
  return readFileSync(path, 'utf8').replace('localhost', nodeConfig().publicAddress);
}

async function main() {
  const given = parseCommandLine(ARGS);
  const command = COMMANDS[words.slice(0, 2).join(' ')] ?? COMMANDS[words[0]];
  if (!command) throw new Error(`unknown command "${words.join(' ')}" for "k0s"`);
  const [flags, run] = command;
  const unknown = given.find((name) => ![...flags, 'data-dir', 'debug'].includes(name));
  if (unknown) throw new Error(`unknown flag: --${unknown}`);
  const output = await run();
  if (typeof output === 'string') console.log(output.trimEnd());
}

main().catch((error) => {
  console.error(`Error: ${error.message}`);
  process.exit(1);
});
