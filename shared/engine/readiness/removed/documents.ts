/** Finds removed APIs in an object as someone wrote it, in a chart or in a spec. */
import * as z from 'zod';
import { qualified } from '../rule.ts';
import type { RemovedApi } from './apis.ts';

const nameSchema = z.string().catch('');
const documentSchema = z.object({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: z.object({ name: nameSchema, namespace: nameSchema }).catch({ name: '', namespace: '' }),
  items: z.array(z.unknown()).catch([]),
});

export interface Use {
  readonly api: RemovedApi;
  readonly namespace: string;
  readonly name: string;
  /** Empty, or such as `.items[2]` within a List. */
  readonly path: string;
}

export function usesIn(document: unknown, apis: readonly RemovedApi[], path: string = ''): Use[] {
  const parsed = documentSchema.safeParse(document).data;
  if (!parsed) return [];
  if (parsed.kind.endsWith('List')) {
    return parsed.items.flatMap((item, index) => usesIn(item, apis, `${path}.items[${index}]`));
  }
  const api = apis.find(({ apiVersion, kind }) => apiVersion === parsed.apiVersion && kind === parsed.kind);
  return api ? [{ api, ...parsed.metadata, path }] : [];
}

/** `CronJob shop/report`. */
export function titleOf(use: Omit<Use, 'path'>): string {
  return `${use.api.kind} ${qualified(use)}`.trim();
}
