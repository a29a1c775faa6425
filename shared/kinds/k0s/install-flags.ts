/** Flags are compared by what they mean, so that another spelling or order restarts nothing. */
import { split } from 'shlex';
import { goSeconds } from '../../sdk/go-durations.ts';

export type InstallFlags = ReadonlyMap<string, string>;

export const KUBELET_ARGS = '--kubelet-extra-args';
export const DEFAULT_DATA_DIR = '/var/lib/k0s';
export const DEFAULT_CONFIG_FILE = '/etc/k0s/k0s.yaml';

const LONG_NAMES: Record<string, string> = {
  '-c': '--config',
  '-d': '--debug',
  '-e': '--env',
  '-l': '--logging',
  '-v': '--verbose',
};

/** Flags that Slipway sets, and what to write instead. */
const RESERVED: Record<string, string> = {
  '--single': 'use the role single',
  '--enable-worker': 'use the role controller+worker',
  '--no-taints': 'use `no_taints`',
  '--data-dir': 'use `data_dir`',
  '--kubelet-root-dir': 'use `kubelet_root_dir`',
  '--enable-dynamic-config': 'use `dynamic_config`',
  '--config': 'use `config`, or `config_path`',
  '--env': 'use `environment`',
  '--token-file': 'leave it out',
  '--force': 'leave it out',
  '--start': 'leave it out',
};

/** These are read only when a host first joins, so a restart would do nothing for a change in them. */
const READ_AT_JOIN = new Set([
  '--token-file',
  '--labels',
  '--taints',
  '--no-taints',
  '--node-labels',
  '--register-with-taints',
]);

/** What k0s does without the flag, or without that part of it. `k0s install` writes some of these out. */
const DEFAULTS: Record<string, RegExp> = {
  '--data-dir': new RegExp(`^${DEFAULT_DATA_DIR}$`),
  '--config': new RegExp(`^${DEFAULT_CONFIG_FILE}$`),
  '--logging': /^((etcd|containerd)=info|(kube|konnectivity)[\w-]*=1)$/,
  '--feature-gates': /=false$/,
};

export function flagProblem(text: string): string | undefined {
  if (!/^-\P{Cc}+$/u.test(text)) return 'must be one line that starts with a dash, such as --debug';
  try {
    const flags = parseFlags(split(text));
    // k0s copies values into the service file as they are, where these would be interpreted.
    if ([...flags.values()].some((value) => /[$`"'\\]|%[%a-z\d]/i.test(value)))
      return 'cannot hold $, a backslash or a quote inside its value, nor % before a letter, a digit or %; use `config` or `files`';
    const reserved = [...flags.keys()].find((name) => Object.hasOwn(RESERVED, name));
    return reserved && `Slipway sets ${reserved} itself; ${RESERVED[reserved]}`;
  } catch {
    return 'has a quote that is not closed';
  }
}

/** `--a=b`, `--a b` and a bare `--a`. A repeated flag adds to its list, as it does for k0s. */
export function parseFlags(words: readonly string[]): Map<string, string> {
  const flags = new Map<string, string>();
  for (const [index, word] of words.entries()) {
    const [, given, attached] = /^(--?[\w.-]+)(?:=(.*))?$/s.exec(word) ?? [];
    if (given === undefined || (words[index - 1] === KUBELET_ARGS && index > 0)) continue;
    const name = longNameOf(given);
    const next = words[index + 1];
    const takesNext = next !== undefined && (!next.startsWith('-') || name === KUBELET_ARGS);
    const value = attached ?? (takesNext ? next : 'true');
    const earlier = flags.get(name);
    const separator = name === KUBELET_ARGS ? ' ' : ',';
    flags.set(name, earlier === undefined || earlier === value ? value : earlier + separator + value);
  }
  return flags;
}

export function longNameOf(name: string): string {
  return LONG_NAMES[name] ?? name;
}

/** The flags of a host's entry. */
export function givenFlags({ install_flags = [] }: { install_flags?: string[] }): Map<string, string> {
  return parseFlags(install_flags.flatMap(split));
}

export function kubeletArgsOf(flags: InstallFlags | undefined): Map<string, string> {
  return parseFlags(split(flags?.get(KUBELET_ARGS)?.replace(/^"(.*)"$/, '$1') ?? ''));
}

export function wordsOf(flags: InstallFlags): string[] {
  return [...flags].map(([name, value]) => `${name}=${value}`);
}

/** Equal for flags on which k0s runs the same. `implied` are the arguments that the kubelet would choose by itself. */
export function meaningOf(flags: InstallFlags, implied: InstallFlags = new Map()): Record<string, string[]> {
  const own = [...flags]
    .filter(([name, value]) => name !== KUBELET_ARGS && value !== 'false')
    .map(([name, value]) => [name, partsOf(name, value)] as const);
  const kubelet = [...new Map([...implied, ...kubeletArgsOf(flags)])]
    .filter(([name]) => !READ_AT_JOIN.has(name))
    .map(([name, value]) => `${name}=${name === '--hostname-override' ? value.toLowerCase() : value}`);
  return Object.fromEntries(
    [...own, [KUBELET_ARGS, kubelet] as const]
      .filter(([name, parts]) => !READ_AT_JOIN.has(name) && parts.length > 0)
      .map(([name, parts]) => [name, [...new Set(parts)].sort()]),
  );
}

function partsOf(name: string, value: string): string[] {
  const parts = value.split(',').map((part) => part.replace(/(?<=.)\/$/, ''));
  return parts
    .filter((part) => !DEFAULTS[name]?.test(part))
    .map((part) => goSeconds(part)?.toString() ?? part);
}
