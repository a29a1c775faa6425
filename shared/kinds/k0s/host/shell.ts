/** POSIX shell text. A string can reach it only through `sh`, which quotes it. */
import { posix } from 'node:path';
import { quote } from 'shlex';
import type * as z from 'zod';

export interface Script {
  readonly text: string;
}

type Part = string | number | Script | false | undefined;

/** Strings become one word each, and scripts go in as they are. A list is its items, a space apart. */
export function sh(template: TemplateStringsArray, ...values: (Part | readonly Part[])[]): Script {
  const spelled = values.map((value) => [value].flat().map(spell).filter(Boolean).join(' '));
  // Only the template's own indentation goes; a value keeps all of its text.
  return { text: template.map((piece, at) => piece.replace(/\n +/g, '\n') + (spelled[at] ?? '')).join('') };
}

function spell(part: Part): string {
  if (part === false || part === undefined) return '';
  return typeof part === 'object' ? part.text : quote(String(part));
}

export function lines(...scripts: (Script | false | undefined | readonly Script[])[]): Script {
  return { text: scripts.flat().map(spell).filter(Boolean).join('\n') || ':' };
}

/** Put it before a command. It kills, as k0s ignores SIGTERM while it waits for etcd or the API. */
export function within(seconds: number): Script {
  return sh`timeout -s KILL ${seconds}`;
}

/** Readable by root alone from its first byte, and replaced in one rename. */
export function write(path: string, content: string): Script {
  const draft = `${path}.new`;
  return sh`mkdir -p ${posix.dirname(path)}; rm -f ${draft}
    (umask 077; printf %s ${content} > ${draft}); mv -f ${draft} ${path}`;
}

const BECOME_ROOT = [
  'if [ "$(id -u)" = 0 ]; then sh "$@"',
  'elif sudo -n true </dev/null 2>/dev/null; then sudo -n -- sh "$@"',
  'elif doas -n true </dev/null 2>/dev/null; then doas -n -- sh "$@"',
  'else echo "the SSH user is not root, and has neither sudo nor doas without a password" >&2; exit 1; fi',
].join('; ');

/** The command line that runs a script as root; without one, the script on standard input. */
export function asRoot(script?: Script): string {
  return sh`sh -c ${BECOME_ROOT} slipway ${script && sh`-c ${script.text}`}`.text;
}

/** Starts a part of a script's output. */
export function section(name: string): Script {
  return sh`printf '\\n@@slipway %s\\n' ${name}`;
}

/** Whatever comes before the first section, such as a login banner, is dropped. */
export function sectionsOf(output: string): (name: string) => string {
  const parts = output.split(/\n@@slipway (.*)\n/);
  const sections = new Map<string, string>();
  for (let at = 1; at < parts.length; at += 2) sections.set(parts[at] ?? '', parts[at + 1] ?? '');
  return (name) => sections.get(name)?.trim() ?? '';
}

/** All that follows the start of a section, even what looks like the start of another. */
export function restAfter(name: string, output: string): string | undefined {
  const mark = `\n@@slipway ${name}\n`;
  const at = output.indexOf(mark);
  return at < 0 ? undefined : output.slice(at + mark.length);
}

export function linesOf(text: string): string[] {
  return text.split('\n').filter((line) => line.trim() !== '');
}

/** The JSON in a command's output. Undefined if there is none, or if it does not fit the schema. */
export function jsonIn<Value>(text: string, schema: z.ZodType<Value>): Value | undefined {
  try {
    return schema.safeParse(JSON.parse(text)).data;
  } catch {
    return undefined;
  }
}
