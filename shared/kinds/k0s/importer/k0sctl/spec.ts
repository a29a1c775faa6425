/** A k0sctl Cluster with the field names of a k0s spec. Whatever is not moved here is reported by the schema. */
import { durationFromGo, goSeconds } from '../../../../sdk/go-durations.ts';
import {
  blockOf,
  booleanOf,
  itemsOf,
  mapBlocks,
  textOf,
  type Attributes,
  type Findings,
} from '../../../../sdk/importer/contract.ts';
import { hostOf, isOn } from './host.ts';
import { toSpecNames } from './names.ts';

const DEFAULT_NAME = 'k0s-cluster';
const DURATIONS = ['grace_period', 'timeout', 'skip_wait_for_delete_timeout'];

export function specOfK0sctl(read: Attributes, findings: Findings): Attributes {
  const { apiVersion: _apiVersion, kind: _kind, metadata, spec, ...top } = blockOf(read.cluster);
  const { name, user, ...otherMetadata } = blockOf(metadata);
  const { hosts, k0s, options, ...otherSpec } = blockOf(spec);
  const { version, versionChannel: _channel, dynamicConfig, config: _config, ...otherK0s } = blockOf(k0s);

  const kept = itemsOf(hosts).filter((host, index) => {
    if (!isOn(blockOf(host).reset)) return true;
    findings.warn(
      ['hosts', index],
      'is marked `reset`, so it is left out, and later hosts move up; let k0sctl remove it first',
    );
    return false;
  });
  const converted = kept.map((host, index) =>
    mapBlocks(toSpecNames(host), (block) => hostOf(block, String(read.folder), ['hosts', index], findings)),
  );
  return {
    ...top,
    ...otherSpec,
    ...prefixed('metadata', { ...otherMetadata, user: user === 'admin' ? undefined : user }),
    ...prefixed('k0s', otherK0s),
    ...optionsOf(blockOf(options)),
    name: name || DEFAULT_NAME,
    version: textOf(version)?.replace(/^(?=\d)/, 'v') ?? (version || undefined),
    dynamic_config: dynamicConfig,
    config: read.config,
    manifests: itemsOf(read.manifests).length > 0 ? read.manifests : undefined,
    hosts: Array.isArray(hosts) ? converted : hosts,
  };
}

function optionsOf({ wait, drain, concurrency, evictTaint, ...others }: Attributes): Attributes {
  const { enabled: waits, ...otherWait } = blockOf(wait);
  const { enabled: drains, ...draining } = blockOf(toSpecNames(drain));
  const durations = DURATIONS.map((name) => [name, durationOf(draining[name])] as const);
  const { limit, workerDisruptionPercent, uploads, ...otherConcurrency } = blockOf(concurrency);
  return {
    ...prefixed('options', others),
    ...prefixed('options.wait', otherWait),
    ...prefixed('options.concurrency', {
      ...otherConcurrency,
      uploads: uploads === '5' ? undefined : uploads,
    }),
    no_wait: opposite(waits),
    no_drain: opposite(drains),
    drain: Object.keys(draining).length > 0 ? { ...draining, ...Object.fromEntries(durations) } : undefined,
    evict_taint: isOn(blockOf(evictTaint).enabled) ? toSpecNames(evictTaint) : undefined,
    concurrency: unlessZero(limit),
    worker_disruption_percent: unlessZero(workerDisruptionPercent),
  };
}

/** Go's durations may have fractions and smaller units, and a bare number is nanoseconds. */
function durationOf(value: unknown): unknown {
  const text = (textOf(value) ?? '').replace(/^\d+$/, '$&ns');
  return goSeconds(text) === undefined ? value : durationFromGo(text);
}

/** To k0sctl, 0 asks for the default. */
function unlessZero(value: unknown): unknown {
  return value === '0' ? undefined : value;
}

/** Keys that no spec has, named so that the warning about them says where they were. */
function prefixed(prefix: string, members: Attributes): Attributes {
  return Object.fromEntries(Object.entries(members).map(([key, value]) => [`${prefix}.${key}`, value]));
}

function opposite(value: unknown): unknown {
  const setting = booleanOf(value);
  return setting === undefined ? value : !setting;
}
