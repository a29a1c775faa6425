import { execFile } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';

/** k0s.sh passes its version and its own path. */
export const [VERSION, EXECUTABLE, ...ARGS] = process.argv.slice(2);

const WORKER_FLAGS = [
  'cri-socket',
  'enable-cloud-provider',
  'kubelet-extra-args',
  'kubelet-root-dir',
  'labels',
  'logging',
  'profile',
  'taints',
  'token-file',
];
export const DAEMON_FLAGS = {
  worker: WORKER_FLAGS,
  controller: [
    ...WORKER_FLAGS,
    'config',
    'disable-components',
    'enable-dynamic-config',
    'enable-worker',
    'feature-gates',
    'no-taints',
    'single',
  ],
};
const SWITCHES = [
  'debug',
  'enable-dynamic-config',
  'enable-cloud-provider',
  'enable-worker',
  'force',
  'no-taints',
  'single',
  'wait',
];
const SHORT_FLAGS = { '-c': '--config', '-d': '--debug', '-e': '--env', '-o': '--out' };

export const words: string[] = [];
export const flags = new Map<string, string[]>();

/** Fills `words` and `flags`, and returns the flags' names. */
export function parseCommandLine(args: string[]) {
  const rest = [...args];
  while (rest.length > 0) {
    const arg = rest.shift()!;
    const [, name, value] = /^--([^=]+)(?:=(.*))?$/s.exec(SHORT_FLAGS[arg] ?? arg) ?? [];
    if (name === undefined) words.push(arg);
    else
      flags.set(name, [
        ...(flags.get(name) ?? []),
        value ?? (SWITCHES.includes(name) ? 'true' : rest.shift()),
      ]);
  }
  return [...flags.keys()];
}

export const flag = (name: string) => flags.get(name)?.at(-1);
export const isOn = (name: string) => flag(name) === 'true';
export const dataPath = (path = '') => join(flag('data-dir') ?? '/var/lib/k0s', path);
export const tool = (name: string) => `/opt/lab/tools/bin/${name}`;

export async function run(program: string, ...args: string[]) {
  try {
    return (await promisify(execFile)(program, args, { maxBuffer: 2 ** 26 })).stdout;
  } catch (error: any) {
    throw new Error(error.stderr?.trim() || error.message);
  }
}

export function write(path: string, content: string, mode = 0o600) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content, { mode });
}

export async function retried<Result>(tries: number, attempt: () => Promise<Result>) {
  for (let left = tries; ; left -= 1) {
    try {
      return await attempt();
    } catch (error) {
      if (left === 1) throw error;
      await sleep(500);
    }
  }
}
