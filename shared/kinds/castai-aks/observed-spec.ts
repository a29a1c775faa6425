/** What exists, as a spec. What cannot be read back, or might hold a secret, stays as the manifest has it. */
import { lastDeployed } from '../../sdk/helm/history.ts';
import { fromWire } from '../../sdk/mapping.ts';
import { proxyAt } from './identity/credentials.ts';
import { AGENT, belongsToCastai, wantedComponents } from './releases/catalogue.ts';
import { pinnedVersion } from './releases/target.ts';
import { policyChanges, settingsIn } from './settings/autoscaler.ts';
import { itemsOf, type CollectionField } from './settings/collection.ts';
import { asSpec } from './settings/comparison.ts';
import { COLLECTIONS, entryNamed, writeOf, type Entries } from './settings/facts.ts';
import { configurationId, wantedDefault } from './settings/node-configurations.ts';
import { autoscalerSchema } from './spec/autoscaler.ts';
import type { Spec } from './spec/spec.ts';
import type { Facts } from './types.ts';

export function observedSpec(spec: Spec, { cluster, helm, settings }: Facts): Spec {
  const { entries, policies } = settings;
  const versions = wantedComponents(spec).flatMap((component): [string, unknown][] => {
    const installed = lastDeployed(helm.histories.get(component) ?? []);
    // Otherwise the manifest's version would be shown as running.
    if (!installed && component === AGENT) return [['agent_version', undefined]];
    if (!installed) return component.switch ? [[component.switch, false]] : [];
    const isPinned = pinnedVersion(component, spec) !== undefined && !belongsToCastai(component, spec);
    return isPinned ? [[`${component.key}_version`, installed.version]] : [];
  });
  const hasOtherPolicies = policyChanges(policies, spec.autoscaler_settings).length > 0;
  return {
    ...spec,
    ...proxyAt(cluster),
    ...Object.fromEntries(versions),
    ...observedDefault(spec, entries),
    autoscaler_settings: hasOtherPolicies
      ? asSpec(autoscalerSchema, settingsIn(policies))
      : spec.autoscaler_settings,
    node_configurations: observedItems('node_configurations', spec, entries),
    node_templates: observedItems('node_templates', spec, entries),
    workload_scaling_policies: observedItems('workload_scaling_policies', spec, entries),
  };
}

function observedDefault(spec: Spec, { node_configurations: live }: Entries): Partial<Spec> {
  const wanted = wantedDefault(spec);
  const id = live.find(({ isDefault }) => isDefault)?.id;
  if (wanted === undefined || configurationId(wanted, spec, live) === id) return {};
  return { default_node_configuration_name: undefined, default_node_configuration: id };
}

function observedItems<Field extends CollectionField>(
  field: Field,
  spec: Spec,
  entries: Entries,
): Spec[Field] {
  const { schema, mapping } = COLLECTIONS[field];
  const items = itemsOf(spec, field).flatMap((wanted) => {
    const live = entryNamed(entries, field, wanted.name);
    if (!live) return [];
    const isAsWanted = writeOf(field, wanted, { spec, previous: undefined }, entries).changes.length === 0;
    const found = isAsWanted
      ? undefined
      : asSpec(schema, { ...fromWire(mapping, live.wire), name: wanted.item.name });
    return [[wanted.key, found ?? wanted.item]];
  });
  return Object.fromEntries(items) as Spec[Field];
}
