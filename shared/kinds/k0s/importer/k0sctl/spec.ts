/** A k0sctl Cluster with the field names of a k0s spec. Whatever is not moved here is reported by the schema. */
import { isAbsolute, join } from 'node:path';
import type { Path } from '../../../../sdk/core.ts';
import {
  blockOf,
  booleanOf,
  isMapping,
  itemsOf,
  mapBlocks,
  textOf,
  type Attributes,
  type Findings,
} from '../../../../sdk/importer/contract.ts';
import { toSpecNames } from './names.ts';

const DEFAULT_NAME = 'k0s-cluster';

export function specOfK0sctl(read: Attributes, findings: Findings): Attributes {
  const { apiVersion: _apiVersion, kind: _kind, metadata, spec, ...top } = blockOf(read.cluster);
  const { name, user, ...otherMetadata } = blockOf(metadata);
  const { hosts, k0s, options, ...otherSpec } = blockOf(spec);
  const { version, versionChannel: _channel, dynamicConfig, config: _config, ...otherK0s } = blockOf(k0s);
  if (version === undefined || version === null || version === '')
    findings.unresolved(
      ['version'],
      'is not in the file; give the version that `k0s version` prints on a controller',
    );

  const kept = itemsOf(hosts).filter((host, index) => {
    if (!isOn(blockOf(host).reset)) return true;
    findings.warn(['hosts', index], 'is marked `reset`, so it is left out; let k0sctl remove it first');
    return false;
  });
  const convert = (host: unknown, index: number): unknown =>
    mapBlocks(toSpecNames(host), (block) => hostOf(block, String(read.folder), ['hosts', index], findings));
  return {
    ...top,
    ...otherSpec,
    ...prefixed('metadata', { ...otherMetadata, user: user === 'admin' ? undefined : user }),
    ...prefixed('k0s', otherK0s),
    ...optionsOf(blockOf(options)),
    name: name || DEFAULT_NAME,
    version: textOf(version)?.replace(/^(?=\d)/, 'v') ?? version,
    dynamic_config: dynamicConfig,
    config: read.config,
    manifests: itemsOf(read.manifests).length > 0 ? read.manifests : undefined,
    hosts: Array.isArray(hosts) ? kept.map(convert) : hosts,
  };
}

function optionsOf({ wait, drain, concurrency, evictTaint, ...others }: Attributes): Attributes {
  const { enabled: waits, ...otherWait } = blockOf(wait);
  const { enabled: drains, ...draining } = blockOf(toSpecNames(drain));
  const { limit, workerDisruptionPercent, uploads, ...otherConcurrency } = blockOf(concurrency);
  return {
    ...prefixed('options', {
      ...others,
      evictTaint: isOn(blockOf(evictTaint).enabled) ? evictTaint : undefined,
    }),
    ...prefixed('options.wait', otherWait),
    ...prefixed('options.concurrency', {
      ...otherConcurrency,
      uploads: uploads === '5' ? undefined : uploads,
    }),
    no_wait: opposite(waits),
    no_drain: opposite(drains),
    drain: Object.keys(draining).length > 0 ? draining : undefined,
    concurrency: limit,
    worker_disruption_percent: workerDisruptionPercent,
  };
}

function hostOf(written: Attributes, folder: string, path: Path, findings: Findings): Attributes {
  const { open_ssh, localhost, winrm, win_rm, reset: _reset, ...host } = written;
  if (isOn(blockOf(localhost).enabled) || (winrm ?? win_rm))
    findings.unresolved(
      [...path, 'ssh'],
      'is required: Slipway reaches hosts over SSH, not as localhost or by WinRM',
    );
  if (isMapping(open_ssh)) {
    findings.warn(
      [...path, 'openSSH'],
      'became `ssh`. Slipway reads no ssh_config and uses no agent, so check the address, port, user and key',
    );
  }
  // k0sctl finds files from its own file's folder, and these paths will be read from the manifest's.
  const local = (source: unknown): unknown =>
    typeof source !== 'string' || isAbsolute(source) || /^(\w+:\/\/|~)/.test(source)
      ? source
      : join(folder, source);
  const { options, ...ssh } = blockOf(open_ssh);
  return withFlagsLifted({
    ...host,
    ssh: isMapping(open_ssh) ? { ...ssh, ...prefixed('options', blockOf(options)) } : host.ssh,
    upload_binary: isOn(host.upload_binary) && host.k0s_binary_path === undefined ? true : undefined,
    use_existing_k0s: isOn(host.use_existing_k0s) || undefined,
    files: mapBlocks(host.files, (file) => ({ ...file, src: local(file.src) })),
  });
}

/** In k0sctl these flags override the host's fields. A spec has only the fields. */
function withFlagsLifted(host: Attributes): Attributes {
  if (!Array.isArray(host.install_flags)) return host;
  const lifted = { ...host };
  const flags = host.install_flags.filter((flag: unknown) => {
    const [, name, value = 'true'] = /^--([\w-]+)(?:[= ]+["']?(.*?)["']?)?$/.exec(textOf(flag) ?? '') ?? [];
    if (name === 'data-dir') lifted.data_dir = value;
    else if (name === 'kubelet-root-dir') lifted.kubelet_root_dir = value;
    else if (name === 'no-taints') lifted.no_taints = value === 'true';
    else if (name === 'single' && value === 'true') lifted.role = 'single';
    else if (name === 'enable-worker' && value === 'true')
      lifted.role = lifted.role === 'controller' ? 'controller+worker' : lifted.role;
    else return true;
    return false;
  });
  return { ...lifted, install_flags: flags.length > 0 ? flags : undefined };
}

/** Keys that no spec has, named so that the warning about them says where they were. */
function prefixed(prefix: string, members: Attributes): Attributes {
  return Object.fromEntries(Object.entries(members).map(([key, value]) => [`${prefix}.${key}`, value]));
}

function isOn(value: unknown): boolean {
  return booleanOf(value) === true;
}

function opposite(value: unknown): unknown {
  const setting = booleanOf(value);
  return setting === undefined ? value : !setting;
}
