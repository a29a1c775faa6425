import type { Page } from '../../model/routes.ts';

export interface Paging {
  readonly limit: number;
  readonly cursor?: string;
}

/** A Lambda returns at most 6 MB, and the body is escaped once more inside that. */
const PAGE_BYTES = 2.5 * 1024 * 1024;

export function firstPage<Item extends { id: string }>(all: Item[], limit: number): Page<Item> {
  const items = all.slice(0, limit);
  return { items, next: all.length > limit ? items.at(-1)?.id : undefined };
}

export function withinPageSize<Item>(page: Page<Item>, cursorOf: (item: Item) => string): Page<Item> {
  let bytes = 0;
  const overflow = page.items.findIndex(
    (item) => (bytes += Buffer.byteLength(JSON.stringify(item))) > PAGE_BYTES,
  );
  if (overflow < 0) return page;
  const items = page.items.slice(0, Math.max(1, overflow));
  return { items, next: items.map(cursorOf).at(-1) };
}
