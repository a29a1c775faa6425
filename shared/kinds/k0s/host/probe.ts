/** All that Slipway needs to know of a host, in one round trip. */
import * as z from 'zod';
import { unreadable } from '../../../sdk/core.ts';
import { configOf, type Config } from '../config.ts';
import { parseFlags, type InstallFlags } from '../install-flags.ts';
import { destinationOf } from '../spec/files.ts';
import { isController, labelOf, type Host, type Role } from '../spec/host.ts';
import { VERSION } from '../versions.ts';
import { listJobs, readJobs, renewLock, type Job, type Lease } from './jobs.ts';
import * as layout from './layout.ts';
import { jsonIn, lines, linesOf, section, sectionsOf, sh, type Script } from './shell.ts';

export const MANIFESTS_ANNOTATION = 'slipway.dev/manifests';

export interface HostFacts {
  readonly system: string;
  /** As k0s names it. Undefined if there is no k0s for it. */
  readonly arch: string | undefined;
  readonly hostname: string;
  readonly machineId: string;
  readonly init: layout.Init | undefined;
  readonly canDownload: boolean;
  /** How many seconds its clock is ahead of Slipway's. */
  readonly clockOffset: number;
  readonly routes: string[];
  readonly addresses: { device: string; address: string }[];

  readonly owner: string | undefined;
  readonly lockedBy: string | undefined;
  readonly jobs: Job[];
  readonly staged: string[];
  readonly uploads: string[];
  readonly hasTokens: boolean;
  readonly hasBackups: boolean;

  /** The version of the binary, which need not be that of the process. */
  readonly installed: string | undefined;
  readonly service: 'controller' | 'worker' | undefined;
  /** It has the credentials of a cluster. */
  readonly hasJoined: boolean;
  readonly running: { version: string; role: Role; flags: InstallFlags; reachesApi: boolean } | undefined;
  /** Where a worker finds the API. */
  readonly apiAddress: string | undefined;
  readonly startedAt: number;
  readonly recordedFlags: string;
  readonly config: Config | undefined;
  readonly environment: string;
  /** For each of the host's `files`: its hash, mode, user and group. */
  readonly files: string[][];

  readonly isApiReady: boolean;
  readonly clusterId: string | undefined;
  readonly manifestsDigest: string | undefined;
}

const ARCHITECTURES: Record<string, string> = {
  x86_64: 'amd64',
  amd64: 'amd64',
  aarch64: 'arm64',
  arm64: 'arm64',
  armv7l: 'arm',
  armv8l: 'arm',
};

const statusSchema = z.object({
  Version: z.string().regex(VERSION),
  Role: z.string(),
  Workloads: z.boolean().optional(),
  SingleNode: z.boolean().optional(),
  Args: z.array(z.string()).nullish(),
  WorkerToAPIConnectionStatus: z.object({ Success: z.boolean() }).nullish(),
});

const runningSchema = statusSchema.transform((status): HostFacts['running'] => {
  const controller = status.SingleNode ? 'single' : status.Workloads ? 'controller+worker' : 'controller';
  return {
    version: status.Version,
    role: status.Role === 'worker' ? 'worker' : controller,
    flags: parseFlags(status.Args ?? []),
    reachesApi: status.WorkerToAPIConnectionStatus?.Success ?? true,
  };
});

const namespaceSchema = z.object({
  metadata: z.object({ uid: z.string(), annotations: z.record(z.string(), z.string()).optional() }),
});

/** A step also renews the lock. Jobs come first: one that is listed as done has had all its effects. */
export function probe(host: Host, lease: Lease | undefined): Script {
  const show = (name: string, file: string): Script =>
    sh`if [ -f ${file} ]; then ${section(name)}; cat ${file}; fi`;
  const kubectl = sh`${layout.kubectl(host)} --request-timeout=8s`;
  const files = (host.files ?? []).map((file, index) => {
    const path = destinationOf(file);
    return sh`${section(`file ${index}`)}; sha256sum < ${path}; stat -c '%a %U %G' ${path}`;
  });
  return sh`{
    ${layout.prelude(host)}
    ${lease && sh`umask 077; ${section('lock')}; ${renewLock(lease)}`}
    ${section('jobs')}; ${listJobs}
    ${section('system')}; uname -s; uname -m; uname -n; date +%s; cat /etc/machine-id
    ${section('network')}; ip -4 route; ip -o -4 addr show scope global
    ${section('present')}
    for path in /run/systemd/system /sbin/openrc-run /usr/sbin/openrc-run ${layout.adminConfig(host)} \\
      ${layout.kubeletConfig(host)} /etc/systemd/system/k0s*.service /etc/init.d/k0s* \\
      "$kept"/k0s-* ${layout.UPLOADS}/* ${layout.TOKENS}/* ${layout.BACKUPS}/*
    do if [ -e "$path" ]; then echo "$path"; fi; done
    ${section('downloader')}; command -v curl || command -v wget
    ${show('owner', layout.OWNER_FILE)}
    ${lines(files)}
    ${isController(host) && show('config', layout.CONFIG_FILE)}
    if [ -f "$k0s" ]; then
      ${section('version')}; "$k0s" version
      ${section('status')}; timeout 10 "$k0s" status -o json
      ${!isController(host) && sh`${section('server')}; grep server: ${layout.kubeletConfig(host)}`}
      ${show('started', layout.STARTED_FILE)}
      ${show('flags', layout.FLAGS_FILE)}
      ${show('systemd', layout.environmentFile(host, 'systemd'))}
      ${show('openrc', layout.environmentFile(host, 'openrc'))}
      if [ -f ${layout.adminConfig(host)} ]; then
        ${section('ready')}
        if ${kubectl} get --raw=/readyz; then
          ${section('namespace')}; ${kubectl} get namespace kube-system -o json
        fi
      fi
    fi
    } 2>/dev/null; true`;
}

export function readProbe(host: Host, output: string, now: number): HostFacts {
  const read = sectionsOf(output);
  const [system = '', machine = '', hostname = '', time = '', machineId = ''] = linesOf(read('system'));
  const present = linesOf(read('present'));
  const has = (pattern: RegExp): boolean => present.some((path) => pattern.test(path));
  const namesAfter = (prefix: string): string[] =>
    present.filter((path) => path.includes(prefix)).map((path) => path.split(prefix).at(-1) ?? '');
  const init = has(/^\/run\/systemd\/system$/) ? 'systemd' : has(/\/openrc-run$/) ? 'openrc' : undefined;
  const namespace = jsonIn(read('namespace'), namespaceSchema)?.metadata;
  if (read('ready') === 'ok' && !namespace)
    throw unreadable(`${labelOf(host.ssh)}: Kubernetes did not say which cluster it is`);
  const links = read('network').matchAll(/^\d+: (\S+)\s+inet ([\d.]+)/gm);
  return {
    system,
    arch: ARCHITECTURES[machine],
    hostname,
    machineId,
    init,
    canDownload: read('downloader') !== '',
    clockOffset: Number(time) - now / 1000,
    routes: linesOf(read('network')).filter((line) => !/^\d+: /.test(line)),
    addresses: [...links].map(([, device = '', address = '']) => ({ device, address })),
    owner: read('owner') || undefined,
    lockedBy: read('lock') || undefined,
    jobs: readJobs(read('jobs')),
    staged: namesAfter('/.slipway/k0s-'),
    uploads: namesAfter(`${layout.UPLOADS}/`),
    hasTokens: namesAfter(`${layout.TOKENS}/`).length > 0,
    hasBackups: namesAfter(`${layout.BACKUPS}/`).length > 0,
    installed: VERSION.test(read('version')) ? read('version') : undefined,
    service: (['controller', 'worker'] as const).find((role) => has(new RegExp(`/k0s${role}(\\.service)?$`))),
    hasJoined: has(isController(host) ? /\/admin\.conf$/ : /\/(admin|kubelet)\.conf$/),
    running: jsonIn(read('status'), runningSchema),
    apiAddress: /https:\/\/\[?(.*?)\]?:\d+/.exec(read('server'))?.[1],
    startedAt: Number(read('started')),
    recordedFlags: read('flags'),
    config: configOf(read('config') || undefined),
    environment: read(init ?? 'systemd'),
    files: (host.files ?? []).map((_file, index) => read(`file ${index}`).split(/\s+-\s+|\s+/)),
    isApiReady: read('ready') === 'ok',
    clusterId: namespace?.uid,
    manifestsDigest: namespace?.annotations?.[MANIFESTS_ANNOTATION],
  };
}
