/** The table's keys and indexes. The construct declares the table from these. */
export const TABLE_KEYS = { partition: 'pk', sort: 'sk', expiry: 'expiresAt' } as const;

/** Both are sparse and hold keys only. Readers fetch the item itself, as an index is eventually consistent. */
export const INDEXES = {
  /** Managed clusters by name and, in partitions of their own, rollouts and the audit by time. */
  fleet: { name: 'fleet', partition: 'fleet', sort: 'name' },
  /** Clusters that the tick has to process, by due time. */
  due: { name: 'due', partition: 'due', sort: 'dueAt' },
} as const;

export type Index = (typeof INDEXES)[keyof typeof INDEXES];

/** Written on every item. Raise it, with a migration, when older code could misread an item. */
export const FORMAT = 1;

export interface Key {
  readonly pk: string;
  readonly sk: string;
}

/** The partition for everything about a cluster, except its operations' own items. */
export function clusterPartition(name: string): string {
  return `cluster#${name}`;
}

/** The attributes that put an item in the audit. */
export function auditIndexKey(at: number, id: string): { fleet: string; name: string } {
  return { fleet: 'audit', name: `${sortable(at)}#${id}` };
}

/** A number as text that sorts like the number. */
export function sortable(number: number): string {
  return String(number).padStart(15, '0');
}
