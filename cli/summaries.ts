/** What the commands and the dashboard both show. The page bundles this file, so it imports only types. */
import type { Cluster } from '../shared/model/cluster.ts';
import type { Operation } from '../shared/model/operation.ts';

export type Scheduled = Cluster['scheduled'][number];

export const SCHEDULED_ACTIONS: Record<Scheduled['action'], string> = {
  drift: 'drift check',
  stop: 'stop',
  start: 'start',
  warn: 'expiry warning',
  expire: 'delete',
  backup: 'backup',
};

export type Decision = NonNullable<Operation['decisions']>[number];

export const DECISIONS: Record<Decision['action'], string> = {
  approve: 'approved',
  reject: 'rejected',
  cancel: 'cancelled',
  hurry: 'hurried',
  supersede: 'superseded',
};

/** Routine drift checks and backups must not hide a stop or a delete. */
export function nextScheduled({ scheduled }: Cluster): Scheduled | undefined {
  return scheduled.find(({ action }) => action !== 'drift' && action !== 'backup') ?? scheduled[0];
}

/** The status that `waiting` takes the place of, unless that is `ready`. */
export function hiddenStatus({
  status,
  waiting,
}: Pick<Cluster, 'status' | 'waiting'>): Cluster['status'] | undefined {
  return status === 'waiting' && waiting?.meanwhile !== 'ready' ? waiting?.meanwhile : undefined;
}

export function labelTerms(labels: Cluster['labels']): string[] {
  return Object.entries(labels).map((label) => label.join('='));
}

export function changedPaths({ type, changes }: Operation): string {
  // A create changes every field, so listing them is not useful.
  return type === 'create' ? '' : changes.map(({ path }) => path).join(', ');
}

/** How often each word occurs: "2 to create, 1 unchanged". */
export function tally(words: readonly string[]): string {
  return [...new Set(words)]
    .map((word) => `${words.filter((other) => other === word).length} ${word}`)
    .join(', ');
}
