import * as z from 'zod';
import { isRecord, valueAt, withFallback, withValueAt } from '../../../sdk/core.ts';
import { maybeText } from '../../../sdk/response-fields.ts';
import { DEFAULT_TEMPLATE, nodeTemplateSchema, type NodeTemplate } from '../spec/node-template.ts';
import { mappingOf, spelled, type Body, type Collection } from './collection.ts';
import { USER_MAP } from './comparison.ts';

const asBoolean = spelled({ enabled: true, disabled: false });
const asState = spelled({ enabled: 'ENABLED', disabled: 'DISABLED' });
const BOUNDS = ['minCpu', 'maxCpu', 'minMemory', 'maxMemory', 'gpu.maxCount'];
const labelSchema = z.object({ key: z.string().min(1), value: maybeText });

const MAPPING = mappingOf(nodeTemplateSchema, {
  name: { wire: false },
  configuration_name: { wire: false },
  rebalancing_config_min_nodes: { wire: 'rebalancingConfig.minNodes' },
  custom_labels: USER_MAP,
  constraints: {
    fields: {
      spot_reliability_enabled: { wire: 'enableSpotReliability' },
      // CAST AI has only one source left, and may name either.
      spot_interruption_predictions_type: {
        codec: { write: (type) => type, read: (wire) => (wire ? 'interruption-predictions' : undefined) },
      },
      compute_optimized_state: { wire: 'computeOptimized', ...asBoolean },
      storage_optimized_state: { wire: 'storageOptimized', ...asBoolean },
      burstable_instances: { wire: 'burstable', ...asState },
      customer_specific: asState,
      custom_priority: { fields: { instance_families: { wire: 'families' } } },
    },
  },
});

export const nodeTemplates: Collection<NodeTemplate> = {
  noun: 'node template',
  schema: nodeTemplateSchema,
  mapping: MAPPING,
  entry: z.object({ template: z.looseObject({ name: z.string() }) }).transform(({ template }) => {
    const { name } = template;
    const isDefault = name === DEFAULT_TEMPLATE;
    const wire = asMeant(withoutZeroBounds(withOlderLabel(template)));
    return { id: name, name, isDefault, isPermanent: isDefault, wire };
  }),
  // A request with the older `customLabel` would have its `customLabels` ignored.
  readOnly: ['name', 'version', 'configurationName', 'customLabel'],
  finish: withoutZeroBounds,
  listQuery: { includeDefault: 'true' },
  updateMethod: 'PUT',
  route: (clusterId) => ['v1', 'kubernetes', 'clusters', clusterId, 'node-templates'],
  resolve(template, live, configurationId) {
    const configuration = template.configuration_name ?? template.configuration_id;
    const { constraints } = template;
    return {
      ...template,
      // Terraform's provider always sends it, so what CAST AI makes of its absence is unknown.
      constraints: constraints && {
        ...constraints,
        on_demand: constraints.on_demand ?? valueAt(live?.wire, ['constraints', 'onDemand']) === true,
      },
      is_default: live?.isDefault ?? false,
      // An update without it would disable the template.
      is_enabled: template.is_enabled ?? (!live || valueAt(live.wire, ['isEnabled']) === true),
      configuration_id: configuration && configurationId(configuration),
    };
  },
};

/** 0 is no limit, but CAST AI would take it literally, and find no instance. */
function withoutZeroBounds(template: Body): Body {
  return BOUNDS.map((place) => ['constraints', ...place.split('.')])
    .filter((path) => valueAt(template, path) === 0)
    .reduce((body, path) => withValueAt(body, path, null), template);
}

function withOlderLabel(template: Body): Body {
  const label = labelSchema.safeParse(template.customLabel).data;
  return label ? withFallback<Body>({ customLabels: { [label.key]: label.value } }, template) : template;
}

/** Constraints that name no architecture or operating system mean CAST AI's default. */
function asMeant(template: Body): Body {
  const { constraints } = template;
  if (!isRecord(constraints)) return template;
  const or = (list: unknown, usual: string): unknown =>
    Array.isArray(list) && list.length > 0 ? list : [usual];
  const usual = { architectures: or(constraints.architectures, 'amd64'), os: or(constraints.os, 'linux') };
  return { ...template, constraints: { ...constraints, ...usual } };
}
