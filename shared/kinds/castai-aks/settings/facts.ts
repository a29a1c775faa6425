import { asChanges, withDifferences } from '../../../sdk/compare.ts';
import { SlipwayError, valueAt, withFallback, withValueAt, type Change } from '../../../sdk/core.ts';
import { awaitAll } from '../../../sdk/invocation.ts';
import { fromWire, toWire } from '../../../sdk/mapping.ts';
import { clusterId, listAt } from '../api/castai.ts';
import type { Desired, Session, Spec } from '../types.ts';
import { itemsOf, type Body, type Collection, type CollectionField, type Entry } from './collection.ts';
import { differences, rewritten } from './comparison.ts';
import { configurationId, nodeConfigurations, wantedDefault } from './node-configurations.ts';
import { nodeTemplates } from './node-templates.ts';
import { scalingPolicies } from './scaling-policies.ts';

export const COLLECTIONS: Readonly<Record<CollectionField, Collection>> = {
  node_configurations: nodeConfigurations,
  node_templates: nodeTemplates,
  workload_scaling_policies: scalingPolicies,
};

/** A collection that the cluster's specs have never used is not read, and is empty here. */
export type Entries = Readonly<Record<CollectionField, readonly Entry[]>>;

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

export function ownNames({ state }: Desired, field: CollectionField): string[] {
  return state.entries[field] ?? [];
}

export function entryNamed(entries: Entries, field: CollectionField, name: string): Entry | undefined {
  return entries[field].find((entry) => entry.name === name);
}

/**
 * The plan and the request come from one comparison, so that the request does nothing that the plan leaves out.
 * `changes` is empty if the entry is as wanted. Otherwise it lists all that `body` changes or drops.
 */
export function writeOf(
  field: CollectionField,
  name: string,
  { spec, previous }: { spec: Spec; previous?: Spec },
  entries: Entries,
): { changes: Change[]; body: Body } {
  const collection = COLLECTIONS[field];
  const { mapping } = collection;
  const entry = entryNamed(entries, field, name);
  const bodyOf = (item: object, source: Spec): Body => {
    const idOf = (keyOrId: string): string => configurationId(keyOrId, source, entries.node_configurations);
    return toWire(mapping, collection.resolve?.(item, entry, idOf) ?? item);
  };
  const [now, before] = [spec, previous].map((of) => itemsOf(of, field).find((item) => item.name === name));
  if (!now) throw new SlipwayError('internal', `The spec has no "${name}" in ${field}.`);

  const live = writable(collection, entry);
  const wanted = bodyOf(now.item, spec);
  const observed = fromWire(mapping, live);
  const edits = differences(mapping, {
    observed,
    wanted: fromWire(mapping, wanted),
    previous: before && previous && fromWire(mapping, bodyOf(before.item, previous)),
  });
  const next = withFallback(wanted, toWire(mapping, withDifferences(observed, edits)));
  const { value, losses } = rewritten(live, toWire(mapping, observed), next, [field, now.key]);
  return {
    changes: edits.length > 0 ? [...asChanges(edits, [field, now.key], { byItem: true }), ...losses] : [],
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
