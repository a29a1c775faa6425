import { isVendorsKey, MARKER_LABEL } from '../spec/spec.ts';
import { mapStrings } from '../../../sdk/core.ts';
import { importOfResource } from '../../../sdk/importer/terraform.ts';
import {
  blockOf,
  isMapping,
  itemsOf,
  mapBlocks,
  textOf,
  Unknown,
  type Attributes,
  type Importer,
} from '../../../sdk/importer/contract.ts';

const TYPE = 'tanzu-mission-control_akscluster';

export const importer: Importer = {
  resourceTypes: [TYPE],
  computed: ['.id', '.kubeconfig', '.meta.uid', '.meta.resource_version'],
  unset: { os_disk_size_gb: 0 },
  idOutput: 'uid',
  export: importOfResource(TYPE, 'uid', ['Delete each attribute that is empty.']),

  draft(attributes, { source }) {
    const isState = source.format === 'state';
    const spec = flattened(isState ? blockOf(withoutVendorsOwn(attributes)) : attributes);
    return {
      name: attributes.name,
      id: textOf(attributes.id) ?? textOf(blockOf(attributes.meta).uid),
      spec: {
        ...spec,
        // The provider's name for 30 minutes.
        ready_wait_timeout: spec.ready_wait_timeout === 'default' ? undefined : spec.ready_wait_timeout,
        nodepool: mapBlocks(spec.nodepool, (pool) =>
          isState ? asWritten(flattened(pool)) : flattened(pool),
        ),
      },
      connection: { api_token: '' },
    };
  },
};

/** The members of the inner `spec` block move up beside their parent's. */
function flattened({ spec, ...outer }: Attributes): Attributes {
  return spec instanceof Unknown ? { ...outer, spec } : { ...outer, ...blockOf(spec) };
}

/** State has Azure's own taint on a spot pool, and the price as a 32-bit float: 0.11999999731779099 for 0.12. */
function asWritten({ taints, spot_max_price: price, ...pool }: Attributes): Attributes {
  return {
    ...pool,
    taints: itemsOf(taints).filter((taint) => !isVendorsKey(textOf(blockOf(taint).key) ?? '')),
    spot_max_price: typeof price === 'number' ? shortestFloat(price) : price,
  };
}

function shortestFloat(value: number): number {
  const roundings = Array.from({ length: 9 }, (_item, index) => Number(value.toPrecision(index + 1)));
  return roundings.find((rounded) => Math.fround(rounded) === Math.fround(value)) ?? value;
}

/** Leaves out the labels and tags that nobody wrote, and the service's value for a choice not made. */
function withoutVendorsOwn(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutVendorsOwn);
  if (!isMapping(value)) return mapStrings(value, (text) => (/^[A-Z_]+_UNSPECIFIED$/.test(text) ? '' : text));
  const entries = Object.entries(value).filter(([key]) => !isVendorsKey(key) && key !== MARKER_LABEL);
  return Object.fromEntries(entries.map(([key, item]) => [key, withoutVendorsOwn(item)]));
}
