/** Flags are compared by what they mean, so that another spelling or order restarts nothing. */
import { split } from 'shlex';

export type InstallFlags = ReadonlyMap<string, string>;

export const KUBELET_ARGS = '--kubelet-extra-args';

const LONG_NAMES: Record<string, string> = { '-c': '--config', '-d': '--debug', '-v': '--verbose' };

/** Flags that Slipway sets, and what to write instead. */
const RESERVED: Record<string, string> = {
  '--single': 'use the role single',
  '--enable-worker': 'use the role controller+worker',
  '--no-taints': 'use `no_taints`',
  '--data-dir': 'use `data_dir`',
  '--kubelet-root-dir': 'use `kubelet_root_dir`',
  '--enable-dynamic-config': 'use `dynamic_config`',
  '--config': 'use `config`',
  '--env': 'use `environment`',
  '-e': 'use `environment`',
  '--token-file': 'leave it out',
  '--force': 'leave it out',
  '--start': 'leave it out',
};

export function flagProblem(text: string): string | undefined {
  if (!/^-\P{Cc}+$/u.test(text)) return 'must be one line that starts with a dash, such as --debug';
  try {
    const flags = parseFlags(split(text));
    // k0s copies values into the service file as they are, where these would be interpreted.
    if ([...flags.values()].some((value) => /[$%`"'\\]/.test(value)))
      return 'cannot hold $, %, a backslash or a quote inside its value; use `config` or `files`';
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
    const name = LONG_NAMES[given] ?? given;
    const next = words[index + 1];
    const takesNext = next !== undefined && (!next.startsWith('-') || name === KUBELET_ARGS);
    const value = attached ?? (takesNext ? next : 'true');
    const earlier = flags.get(name);
    const separator = name === KUBELET_ARGS ? ' ' : ',';
    flags.set(name, earlier === undefined || earlier === value ? value : earlier + separator + value);
  }
  return flags;
}

export function wordsOf(flags: InstallFlags): string[] {
  return [...flags].map(([name, value]) => `${name}=${value}`);
}

/** Equal for flags that mean the same. A join token says nothing about how a host runs. */
export function meaningOf(flags: InstallFlags): Record<string, string[]> {
  const partsOf = (name: string, value: string): string[] =>
    name === KUBELET_ARGS ? wordsOf(parseFlags(split(value.replace(/^"(.*)"$/, '$1')))) : value.split(',');
  const entries = [...flags]
    .filter(([name]) => name !== '--token-file')
    .map(([name, value]) => [name, [...new Set(partsOf(name, value))].sort()] as const);
  return Object.fromEntries(entries);
}
