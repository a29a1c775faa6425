/** Which parts of a spec an upgrade moves: the version, and all that reaches a host in the same restart. */
import { sameJson } from '../../../sdk/core.ts';
import { labelOf, type Host } from '../spec/host.ts';
import type { Spec } from '../spec/spec.ts';

const BINARY = [
  'k0s_download_url',
  'k0s_binary_path',
  'k0s_sha256',
  'upload_binary',
  'use_existing_k0s',
] as const;
const HOST_SETUP = ['files', 'install_flags', 'environment', 'private_address', 'private_interface'] as const;
const CLUSTER_SETUP = ['config', 'dynamic_config'] as const;

export function upgradedSpec(previous: Spec, desired: Spec, from?: Spec): Spec {
  const hosts = previous.hosts.map((host) => {
    const next = sameHost(desired, host) ?? host;
    return { ...host, ...moved(next, BINARY), ...moved(next, HOST_SETUP, from && sameHost(from, host)) };
  });
  return { ...previous, ...moved(desired, CLUSTER_SETUP, from), version: desired.version, hosts };
}

/** The new setup is written for the last version, so it waits for the last hop. A file whose URL has `%v` fits each. */
export function specAtHop(previous: Spec, desired: Spec, version: string): Spec {
  const hosts = desired.hosts.map((host) => {
    const earlier = sameHost(previous, host) ?? host;
    const fitsEach = host.files?.some(({ src }) => src?.includes('%v'));
    return { ...host, ...moved(earlier, HOST_SETUP), ...(fitsEach && { files: host.files }) };
  });
  return { ...desired, ...moved(previous, CLUSTER_SETUP), version, hosts };
}

function sameHost({ hosts }: Spec, { ssh }: Host): Host | undefined {
  return hosts.find((other) => labelOf(other.ssh) === labelOf(ssh));
}

/** These fields of `to`, less those that `from` has too. */
function moved<Whole>(to: Whole, fields: readonly (keyof Whole)[], from?: Whole): Partial<Whole> {
  const changed = fields.filter((field) => !from || !sameJson(from[field], to[field]));
  return Object.fromEntries(changed.map((field) => [field, to[field]])) as Partial<Whole>;
}
