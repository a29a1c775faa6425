/** These steps never run side by side: writes to templates and to policies collide at CAST AI. */
import { formatPath, SlipwayError, type Change } from '../../../sdk/core.ts';
import { step, type CastaiStep, type Part } from '../actions.ts';
import type { Existing, Input } from '../types.ts';
import { assertMayWrite } from './actions.ts';
import { policyChanges } from './autoscaler.ts';
import { COLLECTION_FIELDS, itemsOf, type CollectionField } from './collection.ts';
import { COLLECTIONS, entryNamed, ownNames, writeOf, type Entries } from './facts.ts';
import { configurationId, wantedDefault } from './node-configurations.ts';

const NO_ENTRIES: Entries = { node_configurations: [], node_templates: [], workload_scaling_policies: [] };

export function planSettings(input: Input): Part {
  const entries = input.observed?.facts.entries ?? NO_ENTRIES;
  assertDefaultSurvives(input, entries);
  // A configuration comes before the templates that use it, and goes after them.
  const edits = [
    ...puts(input, 'node_configurations', entries),
    ...defaultEdit(input, entries),
    ...policiesEdit(input),
    ...puts(input, 'node_templates', entries),
    ...puts(input, 'workload_scaling_policies', entries),
    ...COLLECTION_FIELDS.toReversed().flatMap((field) => removals(input, field, entries)),
  ];
  return { steps: edits.flatMap((edit) => edit.steps), changes: edits.flatMap((edit) => edit.changes) };
}

export function removeSettings(input: Existing): CastaiStep[] {
  const { entries, policies } = input.observed.facts;
  const removeAll = (field: CollectionField): CastaiStep[] =>
    entries[field]
      .filter(({ name, isPermanent }) => !isPermanent && ownNames(input, field).includes(name))
      .map(({ name }) => removal(field, name, 'Delete'));
  const disable = step('disable-autoscaler', 'autoscaler', 'Turn the autoscaler off');
  return [
    ...(policies.enabled === true ? [{ ...disable, disruptive: true }] : []),
    ...removeAll('node_templates'),
    ...removeAll('workload_scaling_policies'),
    ...removeAll('node_configurations'),
  ];
}

function puts(input: Input, field: CollectionField, entries: Entries): Part[] {
  return itemsOf(input.spec, field).flatMap(({ key, name, item }) => {
    const live = entryNamed(entries, field, name);
    if (live) assertMayWrite(input, field, live);
    const changes: Change[] = live
      ? writeOf(field, name, input, entries).changes
      : [{ path: formatPath([field, key]), to: item, effect: 'in-place' }];
    if (changes.length === 0 && ownNames(input, field).includes(name)) return [];
    const title = `${live ? 'Change' : 'Set up'} ${COLLECTIONS[field].noun} ${name}`;
    return [{ steps: [step('put-entry', `${field}/${name}`, title, { field, name })], changes }];
  });
}

function removals(input: Input, field: CollectionField, entries: Entries): Part[] {
  if (!input.observed) return [];
  const wanted = itemsOf(input.spec, field).map(({ name }) => name);
  return ownNames(input, field)
    .filter((name) => !wanted.includes(name))
    .map((name) => {
      const live = entryNamed(entries, field, name);
      const isDeleted = live && (field === 'node_configurations' || !live.isPermanent);
      const effect = isDeleted ? 'delete' : 'in-place';
      const changes: Change[] = [{ path: formatPath([field, name]), from: { name }, effect }];
      return { steps: [removal(field, name, isDeleted ? 'Delete' : 'Stop managing')], changes };
    });
}

function removal(field: CollectionField, name: string, verb: 'Delete' | 'Stop managing'): CastaiStep {
  const title = `${verb} ${COLLECTIONS[field].noun} ${name}`;
  const destructive = verb === 'Delete';
  return { ...step('remove-entry', `${field}/${name}`, title, { field, name }), destructive };
}

function defaultEdit({ spec }: Input, { node_configurations: live }: Entries): Part[] {
  const wanted = wantedDefault(spec);
  const current = live.find(({ isDefault }) => isDefault);
  if (wanted === undefined || configurationId(wanted, spec, live) === current?.id) return [];
  const path = spec.default_node_configuration_name
    ? 'default_node_configuration_name'
    : 'default_node_configuration';
  const title = `Make ${wanted} the default node configuration`;
  const change: Change = { path, from: current?.name, to: wanted, effect: 'in-place' };
  return [{ steps: [step('set-default-configuration', wanted, title)], changes: [change] }];
}

function policiesEdit({ spec, observed }: Input): Part[] {
  const changes = observed ? policyChanges(observed.facts.policies, spec.autoscaler_settings) : [];
  if (observed ? changes.length === 0 : !spec.autoscaler_settings) return [];
  return [{ steps: [step('set-policies', 'autoscaler', "Set the autoscaler's policies")], changes }];
}

function assertDefaultSurvives(input: Input, entries: Entries): void {
  const name = entries.node_configurations.find(({ isDefault }) => isDefault)?.name;
  const isDropped =
    ownNames(input, 'node_configurations').some((own) => own === name) &&
    !itemsOf(input.spec, 'node_configurations').some((item) => item.name === name);
  if (!isDropped || defaultEdit(input, entries).length > 0) return;
  throw new SlipwayError(
    'refused',
    `Node configuration "${name}" is the default, which CAST AI cannot delete. Keep it, or name another in default_node_configuration_name.`,
  );
}
