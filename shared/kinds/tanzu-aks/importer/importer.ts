import { isVendorsKey, MARKER_LABEL } from '../spec/spec.ts';
import { durationFromGo } from '../../../sdk/go-durations.ts';
import { importOfResource } from '../../../sdk/importer/terraform.ts';
import {
  blockOf,
  isMapping,
  mapBlocks,
  textOf,
  Unknown,
  type Attributes,
  type Findings,
  type Importer,
} from '../../../sdk/importer/contract.ts';

const TYPE = 'tanzu-mission-control_akscluster';

export const importer: Importer = {
  resourceTypes: [TYPE],
  computed: ['.id', '.kubeconfig', '.meta.uid', '.meta.resource_version'],
  // The API cannot tell 0 from nothing.
  unsent: { os_disk_size_gb: 0, max_pods: 0, spot_max_price: 0, min_count: 0 },
  idOutput: 'uid',
  export: importOfResource(TYPE, 'uid', ['Delete each attribute that is empty.']),

  draft(attributes, { findings }) {
    const spec = flattened(blockOf(withoutVendorsOwn(attributes)));
    return {
      name: attributes.name,
      id: textOf(attributes.id) ?? textOf(blockOf(attributes.meta).uid),
      spec: {
        ...spec,
        ready_wait_timeout: waitOf(spec.ready_wait_timeout, findings),
        nodepool: mapBlocks(spec.nodepool, (pool) => asWritten(flattened(pool))),
      },
      connection: { api_token: '' },
    };
  },
};

/** The members of the inner `spec` block move up beside their parent's. */
function flattened({ spec, ...outer }: Attributes): Attributes {
  return spec instanceof Unknown ? { ...outer, spec } : { ...outer, ...blockOf(spec) };
}

/** The provider waits 30 minutes, as Slipway does, for `default` and for whatever it cannot read. */
function waitOf(timeout: unknown, findings: Findings): unknown {
  if (typeof timeout !== 'string') return timeout;
  const duration = durationFromGo(timeout);
  if (duration === undefined && !['default', ''].includes(timeout))
    findings.warn(['ready_wait_timeout'], 'is not a duration above zero, so it is left out');
  return duration;
}

/**
 * State has Azure's own taint on a spot pool, and the price as a 32-bit float: 0.11999999731779099 for 0.12. The
 * provider also takes spot settings on a regular pool, where they do nothing.
 */
function asWritten({ taints, spot_max_price: price, ...pool }: Attributes): Attributes {
  const isRegular = ['REGULAR', '', null, undefined].some((none) => none === pool.scale_set_priority);
  return {
    ...pool,
    taints: mapBlocks(taints, (taint) => (isVendorsKey(textOf(taint.key) ?? '') ? null : taint)),
    spot_max_price: typeof price === 'number' ? shortestFloat(price) : price,
    ...(isRegular && { spot_max_price: null, scale_set_eviction_policy: null }),
  };
}

function shortestFloat(value: number): number {
  const roundings = Array.from({ length: 9 }, (_item, index) => Number(value.toPrecision(index + 1)));
  return roundings.find((rounded) => Math.fround(rounded) === Math.fround(value)) ?? value;
}

/** Leaves out the labels and tags that nobody wrote, and the service's value for a choice not made. */
function withoutVendorsOwn(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutVendorsOwn);
  if (!isMapping(value)) return /^[A-Z_]+_UNSPECIFIED$/.test(textOf(value) ?? '') ? '' : value;
  const entries = Object.entries(value).filter(([key]) => !isVendorsKey(key) && key !== MARKER_LABEL);
  return Object.fromEntries(entries.map(([key, item]) => [key, withoutVendorsOwn(item)]));
}
