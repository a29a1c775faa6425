/** Where things are on a host. */
import { DEFAULT_CONFIG_FILE } from '../install-flags.ts';
import { dataDirOf, isController, kubeletDirOf, type Host } from '../spec/host.ts';
import { lines, sh, within, type Script } from './shell.ts';

export const TOKEN_FILE = '/etc/k0s/k0stoken';

export const STATE = '/var/lib/slipway';
/** Holds the marker of the cluster that the host belongs to. */
export const OWNER_FILE = `${STATE}/owner`;
/** The flags that Slipway last installed the service with. */
export const FLAGS_FILE = `${STATE}/flags`;
export const UPLOADS = `${STATE}/uploads`;
export const RECEIPTS = `${STATE}/receipts`;
export const UNDO = `${STATE}/undo`;
export const BACKUPS = `${STATE}/backups`;
/** Join tokens that this controller issued and has yet to invalidate. */
export const TOKENS = `${STATE}/tokens`;

/** A reboot ends the jobs, and their records go with them. */
export const JOBS = '/run/slipway/jobs';
/** What a probe has worked out about a file, for as long as the file stays the same. */
export const HASHES = '/run/slipway/hashes';
export const LOCK_FILE = '/run/slipway/lock';
export const STARTED_FILE = '/run/slipway/started';

export type Init = 'systemd' | 'openrc';

export function serviceOf(host: Host): string {
  return isController(host) ? 'k0scontroller' : 'k0sworker';
}

export function serviceFile(host: Host, init: Init | undefined): string {
  return init === 'openrc'
    ? `/etc/init.d/${serviceOf(host)}`
    : `/etc/systemd/system/${serviceOf(host)}.service`;
}

export function environmentFile(host: Host, init: Init | undefined): string {
  const service = serviceOf(host);
  return init === 'openrc' ? `/etc/conf.d/${service}` : `/etc/systemd/system/${service}.service.d/env.conf`;
}

/** Sets `$k0s` to the binary, and `$kept` to the folder of staged and earlier ones, on the same file system. */
export function prelude(host: Host): Script {
  const path =
    host.k0s_install_path ?? (host.os && (host.os === 'flatcar' ? '/opt/bin/k0s' : '/usr/local/bin/k0s'));
  return lines(
    sh`export PATH="$PATH:/usr/local/sbin:/usr/local/bin:/usr/sbin:/sbin" LC_ALL=C`,
    path
      ? sh`k0s=${path}`
      : sh`k0s=/usr/local/bin/k0s; if [ -d /usr/share/flatcar ]; then k0s=/opt/bin/k0s; fi`,
    host.use_existing_k0s && host.k0s_install_path === undefined && sh`k0s=$(command -v k0s || echo "$k0s")`,
    sh`kept="\${k0s%/*}/.slipway"`,
  );
}

export function configFileOf(host: Host): string {
  return host.config_path ?? DEFAULT_CONFIG_FILE;
}

/** Where a restore keeps a controller's earlier data. */
export function asideOf(host: Host): string {
  return `${dataDirOf(host)}/before-restore`;
}

export function kubeletCertificate(host: Host): string {
  return `${kubeletDirOf(host)}/pki/kubelet-client-current.pem`;
}

export function adminConfig(host: Host): string {
  return `${dataDirOf(host)}/pki/admin.conf`;
}

export function kubeletConfig(host: Host): string {
  return `${dataDirOf(host)}/kubelet.conf`;
}

export function kubectl(host: Host, seconds?: number): Script {
  return sh`KUBECONFIG=${adminConfig(host)} ${seconds !== undefined && within(seconds)} "$k0s" kubectl`;
}

export function dataDirFlag(host: Host): string {
  return `--data-dir=${dataDirOf(host)}`;
}
