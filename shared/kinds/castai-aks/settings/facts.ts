import type { Wanted } from '../../../model/driver.ts';
import type { Change } from '../../../model/plan.ts';
import { fromWire, toWire } from '../../support/mapping.ts';
import { clusterId, listAt } from '../api/castai.ts';
import { together } from '../session.ts';
import type { Spec } from '../spec/spec.ts';
import type { CastaiAks, Session } from '../types.ts';
import { readPolicies, type Policies } from './autoscaler.ts';
import { itemsOf, type Collection, type CollectionField, type Entry, type NamedItem } from './collection.ts';
import { differences } from './comparison.ts';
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
  const [entries, policies] = await together([readEntries(session), readPolicies(session)]);
  return { entries, policies };
}

export async function readEntries(session: Session): Promise<Entries> {
  const isUsed = (field: CollectionField): boolean =>
    itemsOf(session.spec, field).length > 0 || ownNames(session, field).length > 0;
  const read = async (field: CollectionField, isNeeded = isUsed(field)): Promise<Entry[]> =>
    isNeeded ? listEntries(session, COLLECTIONS[field]) : [];
  const [node_configurations, node_templates, workload_scaling_policies] = await together([
    read('node_configurations', isUsed('node_configurations') || wantedDefault(session.spec) !== undefined),
    read('node_templates'),
    read('workload_scaling_policies'),
  ]);
  return { node_configurations, node_templates, workload_scaling_policies };
}

export function listEntries(session: Session, collection: Collection): Promise<Entry[]> {
  return listAt(session, collection.route(clusterId(session)), collection.entry, collection.listQuery);
}

export function ownNames({ memory }: Wanted<CastaiAks>, field: CollectionField): string[] {
  return memory.entries[field] ?? [];
}

export function entryNamed(entries: Entries, field: CollectionField, name: string): Entry | undefined {
  return entries[field].find((entry) => entry.name === name);
}

export function bodyOf(
  field: CollectionField,
  { name, item }: NamedItem,
  spec: Spec,
  entries: Entries,
): Record<string, unknown> {
  const collection = COLLECTIONS[field];
  const surroundings = {
    spec,
    configurations: entries.node_configurations,
    live: entryNamed(entries, field, name),
  };
  return toWire(collection.mapping, collection.resolve?.(item, surroundings) ?? item);
}

export function entryChanges(
  field: CollectionField,
  wanted: NamedItem,
  { spec, previous }: Pick<Wanted<CastaiAks>, 'spec' | 'previous'>,
  entries: Entries,
): Change[] {
  const read = (wire: unknown): unknown => fromWire(COLLECTIONS[field].mapping, wire);
  const before = itemsOf(previous, field).find(({ name }) => name === wanted.name);
  return differences(
    read(entryNamed(entries, field, wanted.name)?.wire),
    read(bodyOf(field, wanted, spec, entries)),
    before && previous && read(bodyOf(field, before, previous, entries)),
    [field, wanted.key],
  );
}
