import { asChanges, withDifferences } from '../../../sdk/compare.ts';
import {
  formatPath,
  valueAt,
  withFallback,
  withValueAt,
  type Change,
  type Wanted,
} from '../../../sdk/core.ts';
import { awaitAll } from '../../../sdk/invocation.ts';
import { fromWire, toWire } from '../../../sdk/mapping.ts';
import { clusterId, listAt } from '../api/castai.ts';
import type { CastaiAks, Session, Spec } from '../types.ts';
import { readPolicies, type Policies } from './autoscaler.ts';
import {
  itemsOf,
  type Body,
  type Collection,
  type CollectionField,
  type Entry,
  type NamedItem,
} from './collection.ts';
import { differences, rewritten } from './comparison.ts';
import { nodeConfigurations, wantedDefault } from './node-configurations.ts';
import { nodeTemplates } from './node-templates.ts';
import { scalingPolicies } from './scaling-policies.ts';

export const COLLECTIONS: Readonly<Record<CollectionField, Collection>> = {
  node_configurations: nodeConfigurations,
  node_templates: nodeTemplates,
  workload_scaling_policies: scalingPolicies,
};

export type Entries = Readonly<Record<CollectionField, readonly Entry[]>>;

export interface SettingsFacts {
  /** Empty for a collection that the cluster's specs have never used. */
  readonly entries: Entries;
  readonly policies: Policies;
}

export async function observeSettings(session: Session): Promise<SettingsFacts> {
  const [entries, policies] = await awaitAll([readEntries(session), readPolicies(session)]);
  return { entries, policies };
}

export async function readEntries(session: Session): Promise<Entries> {
  const isUsed = (field: CollectionField): boolean =>
    itemsOf(session.spec, field).length > 0 || ownNames(session, field).length > 0;
  const read = async (field: CollectionField, isNeeded = isUsed(field)): Promise<Entry[]> =>
    isNeeded ? listEntries(session, COLLECTIONS[field]) : [];
  const [node_configurations, node_templates, workload_scaling_policies] = await awaitAll([
    read('node_configurations', isUsed('node_configurations') || wantedDefault(session.spec) !== undefined),
    read('node_templates'),
    read('workload_scaling_policies'),
  ]);
  return { node_configurations, node_templates, workload_scaling_policies };
}

export function listEntries(session: Session, collection: Collection): Promise<Entry[]> {
  return listAt(session, collection.route(clusterId(session)), collection.entry, collection.listQuery);
}

export function ownNames({ state }: Wanted<CastaiAks>, field: CollectionField): string[] {
  return state.entries[field] ?? [];
}

export function entryNamed(entries: Entries, field: CollectionField, name: string): Entry | undefined {
  return entries[field].find((entry) => entry.name === name);
}

function bodyOf(field: CollectionField, { name, item }: NamedItem, spec: Spec, entries: Entries): Body {
  const collection = COLLECTIONS[field];
  const input = { spec, configurations: entries.node_configurations, live: entryNamed(entries, field, name) };
  return toWire(collection.mapping, collection.resolve?.(item, input) ?? item);
}

interface Write {
  /** Empty if the entry is as wanted. Otherwise it lists all that `body` changes or drops. */
  readonly changes: Change[];
  readonly body: Body;
}

/** The plan and the request come from one comparison, so that the request does nothing that the plan leaves out. */
export function writeOf(
  field: CollectionField,
  item: NamedItem,
  { spec, previous }: Pick<Wanted<CastaiAks>, 'spec' | 'previous'>,
  entries: Entries,
): Write {
  const collection = COLLECTIONS[field];
  const { mapping } = collection;
  const before = itemsOf(previous, field).find(({ name }) => name === item.name);
  const live = writable(collection, entryNamed(entries, field, item.name));
  const wanted = bodyOf(field, item, spec, entries);
  const observed = fromWire(mapping, live);
  const edits = differences(mapping, {
    observed,
    wanted: fromWire(mapping, wanted),
    previous: before && previous && fromWire(mapping, bodyOf(field, before, previous, entries)),
  });
  const next = withFallback(wanted, toWire(mapping, withDifferences(observed, edits)));
  const { value, losses } = rewritten(live, toWire(mapping, observed), next);

  const path = [field, item.key];
  const removals = losses.map((loss): Change => ({
    path: formatPath([...path, ...loss.path]),
    from: loss.value,
    effect: 'in-place',
  }));
  return {
    changes: edits.length > 0 ? [...asChanges(edits, path, { byItem: true }), ...removals] : [],
    body: collection.finish?.(value as Body, wanted) ?? (value as Body),
  };
}

function writable({ readOnly }: Collection, entry: Entry | undefined): Body {
  const wire = entry?.wire ?? {};
  const present = readOnly
    .map((place) => place.split('.'))
    .filter((path) => valueAt(wire, path) !== undefined);
  return present.reduce((body, path) => withValueAt(body, path, undefined), wire);
}
