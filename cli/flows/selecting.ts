/** What `--selector` picks. */
import type { Cluster } from '../../shared/model/cluster.ts';
import { SlipwayError } from '../../shared/model/errors.ts';
import { ROUTES } from '../../shared/model/routes.ts';
import { parseSelector } from '../../shared/model/selector.ts';
import type { Api } from '../api/client.ts';

/** All, without a selector. An item whose labels are unknown may be meant, so it stays. */
export function select<Item extends { readonly labels?: Cluster['labels'] }>(
  items: readonly Item[],
  selector: string | undefined,
): Item[] {
  if (selector === undefined) return [...items];
  const selects = parseSelector(selector);
  return items.filter(({ labels }) => labels === undefined || selects?.(labels));
}

export async function selectClusters(api: Api, selector: string | undefined): Promise<Cluster[]> {
  return select(await api.list(ROUTES.listClusters, {}), selector);
}

/** A mistyped selector must not pass for a job that found nothing wrong. */
export function assertMatched(matches: readonly unknown[], noun: string, selector: string | undefined): void {
  if (matches.length === 0 && selector !== undefined)
    throw new SlipwayError('invalid', `No ${noun} matches "${selector}".`);
}

export function assertNotBoth(name: string | undefined, selector: string | undefined): void {
  if (name !== undefined && selector !== undefined)
    throw new SlipwayError('invalid', "Give a cluster's name or --selector, not both.");
}
