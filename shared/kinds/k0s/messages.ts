/** How hosts are named in messages, and the errors that a survey of them can lead to. */
import { TransientError, unreadable } from '../../sdk/core.ts';
import { READING } from './host/files.ts';
import { labelsOf, type Target } from './spec/host.ts';
import { leaderOf, type Machine, type Survey, type Unreachable } from './survey.ts';

const LONG_QUOTE = 1000;

/** For messages: the first 20 items, and a count of the rest. */
export function shortList(items: readonly string[], separator: string = ', '): string {
  const shown = items.slice(0, 20).join(separator);
  return items.length > 20 ? `${shown} and ${items.length - 20} more` : shown;
}

export function listLabels(targets: readonly Target[]): string {
  return shortList(labelsOf(targets));
}

export function describeUnreachable(unreachable: readonly Unreachable[]): string {
  const messages = unreachable.map(({ error }) => error);
  const errors = shortList(messages, '; ');
  const skip = unreachable.find(({ hasReplied }) => !hasReplied)?.label;
  const advice = skip === undefined ? '' : ` For a host that is gone for good, pass --skip-host ${skip}.`;
  // The engine cuts a long message at its end, so the advice comes before a long quote.
  return errors.length > LONG_QUOTE
    ? `Cannot reach ${listLabels(unreachable)}.${advice} ${errors}`
    : `Cannot reach ${errors}${errors.endsWith('.') ? '' : '.'}${advice}`;
}

export function assertReached(unreachable: readonly Unreachable[]): void {
  if (unreachable.length === 0) return;
  const message = describeUnreachable(unreachable);
  throw unreachable.every(({ hasReplied }) => hasReplied) ? unreadable(message) : new TransientError(message);
}

export function requireLeader({ machines, unreachable }: Survey, avoid: readonly string[] = []): Machine {
  const leader = leaderOf(machines, avoid);
  if (leader) return leader;
  assertReached(unreachable);
  throw new TransientError('No controller is ready.');
}

/** Whether a file differs cannot be told until the host has read it. */
export function assertFilesRead(machines: readonly Machine[]): void {
  const reading = machines.filter(({ facts }) => facts.files.some(({ hash }) => hash === READING));
  if (reading.length === 0) return;
  const message = `${listLabels(reading)} is still reading a large file, to compare it with the manifest.`;
  throw new TransientError(message, { hadNoEffect: true, retryAfterSeconds: 5 });
}

export function ownBinaryProblem({ host, facts }: Machine, version: string): string | false {
  if (!host.use_existing_k0s || facts.installed === version) return false;
  const found = facts.installed === undefined ? 'no k0s was found on it' : `its k0s is ${facts.installed}`;
  return `has use_existing_k0s, and ${found}. Put ${version} there.`;
}

/** Throws this kind's not-found, which the engine believes only once it has lasted. */
export function assertNoneBlank(blank: readonly Machine[], advice: string = ''): void {
  if (blank.length === 0) return;
  const message = `Nothing of the cluster was found on ${listLabels(blank)}. ${advice}`.trim();
  throw new TransientError(message, { hadNoEffect: true, reply: 'not-found' });
}
