/** Writes a k0s cluster as a k0sctl.yaml. */
import { mapStrings, secondsOf, SECRET_REFERENCE } from '../../../../sdk/core.ts';
import {
  blockOf,
  itemsOf,
  mapBlocks,
  type Attributes,
  type Cluster,
} from '../../../../sdk/importer/contract.ts';
import { toYaml } from '../../../../sdk/importer/yaml.ts';
import { documentsOf } from '../../config.ts';
import type { Host } from '../../spec/host.ts';
import { configAsRunning, hostAsRunning, runsWithOf } from './as-running.ts';
import { toK0sctlNames } from './names.ts';
import { API_VERSION } from './read.ts';

export function writeK0sctl(source: Cluster, warn: (message: string) => void): string {
  const { name, spec } = source;
  const hosts = itemsOf(spec.hosts) as Host[];
  const cluster = {
    apiVersion: API_VERSION,
    kind: 'Cluster',
    metadata: { name: spec.name ?? name },
    spec: {
      hosts: toK0sctlNames(
        hosts.map((host) => hostOf(hostAsRunning(host, runsWithOf(source, host), warn), warn)),
      ),
      k0s: {
        version: spec.version,
        dynamicConfig: spec.dynamic_config,
        config: configAsRunning(source, hosts, warn),
      },
      options: {
        wait: { enabled: spec.no_wait !== true },
        drain: {
          enabled: spec.no_drain !== true,
          ...blockOf(toK0sctlNames(mapStrings(spec.drain, inGoUnits))),
        },
        concurrency: { limit: spec.concurrency, workerDisruptionPercent: spec.worker_disruption_percent },
        evictTaint: toK0sctlNames(spec.evict_taint),
      },
    },
  };
  if (spec.wait_timeout !== undefined && spec.wait_timeout !== '5m')
    warn('wait_timeout is left out: k0sctl has none');
  warn(
    'k0sctl reads keys from files: check the keyPath of each host, and add a bastion that the connection has',
  );

  const variables = new Map<string, string>();
  const text = [cluster, ...itemsOf(spec.manifests).flatMap(documentsOf)]
    .map(toYaml)
    .join('---\n')
    // k0sctl expands variables everywhere, so a `$` that is meant for a host has to be doubled.
    .replace(new RegExp(`${SECRET_REFERENCE.source}|\\$`, 'g'), (_whole, secret?: string) => {
      if (secret === undefined) return '$$';
      const variable = secret.replace(/\W/g, '_').toUpperCase();
      variables.set(variable, secret);
      return `\${${variable}}`;
    });
  for (const [variable, secret] of variables)
    warn(`set ${variable} to the secret ${secret} before you run k0sctl`);
  return text.trimEnd();
}

function hostOf({ k0s_sha256, ...host }: Attributes, warn: (message: string) => void): Attributes {
  if (k0s_sha256 !== undefined) warn('k0s_sha256 is left out: k0sctl verifies no binary');
  if (itemsOf(host.files).length > 0)
    warn(
      'k0sctl goes over `files` at every run, and restarts a host that has a download or a file of another date',
    );
  return {
    ...host,
    upload_binary: host.k0s_binary_path === undefined ? host.upload_binary : true,
    files: mapBlocks(host.files, (file) => ({ ...file, sha256: undefined })),
  };
}

/** Go's durations have no days. */
function inGoUnits(text: string): string {
  return /^\d+d[\dhms]*$/.test(text) ? `${secondsOf(text)}s` : text;
}
