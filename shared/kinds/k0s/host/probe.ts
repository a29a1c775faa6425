/** All that Slipway needs to know of a host, in one round trip. */
import { X509Certificate } from 'node:crypto';
import * as z from 'zod';
import { tryOrUndefined, unreadable } from '../../../sdk/core.ts';
import { configOf, type Config } from '../config.ts';
import { isController, labelOf, runsPods, type Host } from '../spec/host.ts';
import { VERSION } from '../versions.ts';
import { probeFiles, readFiles, type FileFacts } from './files.ts';
import { environmentIn } from './init.ts';
import { listJobs, readJobs, renewLock, type Job, type Lease } from './jobs.ts';
import * as layout from './layout.ts';
import { probeProcess, readProcess, type Running } from './process.ts';
import { findApi, getFromApi, installedVersion } from './reading.ts';
import { jsonIn, linesOf, section, sectionsOf, sh, type Script } from './shell.ts';
import { probeUndo, readUndo, type Undo } from './undo.ts';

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
  readonly routes: Record<4 | 6, string[]>;
  readonly addresses: { device: string; address: string }[];

  readonly owner: string | undefined;
  readonly lockedBy: string | undefined;
  readonly jobs: Job[];
  readonly staged: string[];
  readonly uploads: string[];
  /** How many bytes of each unfinished upload have arrived. */
  readonly partialUploads: ReadonlyMap<string, number>;
  readonly undo: Undo | undefined;
  /** A restore has moved its data aside, from under this version. */
  readonly setAside: { version: string | undefined } | undefined;
  readonly hasTokens: boolean;
  readonly hasBackups: boolean;

  /** The version of the binary, which need not be that of the process. */
  readonly installed: string | undefined;
  readonly service: 'controller' | 'worker' | undefined;
  /** It has the credentials of a cluster. */
  readonly hasJoined: boolean;
  readonly running: Running | undefined;
  /** The service has a process that does not report its status yet, since this time by the host's clock. */
  readonly starting: (Running & { since: number }) | undefined;
  /** The name in the kubelet's certificate, the only one under which it can be a node. */
  readonly nodeName: string | undefined;
  /** Where a worker finds the API. */
  readonly apiAddress: string | undefined;
  readonly startedAt: number;
  readonly recordedFlags: string;
  readonly config: Config | undefined;
  /** The text of the service's environment file, and the variables that it and the service itself set. */
  readonly environment: string;
  readonly variables: Record<string, string>;
  /** For each of the host's `files`. */
  readonly files: FileFacts[];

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

const namespaceSchema = z.object({
  metadata: z.object({ uid: z.string(), annotations: z.record(z.string(), z.string()).optional() }),
});

/**
 * A step also renews the lock. Jobs come first: one that is listed as done has had all its effects.
 * Every call of k0s is bounded, and together they stay within the time that a command has.
 */
export function probe(host: Host, lease: Lease | undefined): Script {
  const show = (name: string, file: string): Script =>
    sh`if [ -f ${file} ]; then ${section(name)}; cat ${file}; fi`;
  const services = [layout.serviceFile(host, 'systemd'), layout.serviceFile(host, 'openrc')];
  return sh`{
    ${layout.prelude(host)}
    umask 077
    ${lease && sh`${section('lock')}; ${renewLock(lease)}`}
    ${section('jobs')}; ${listJobs}
    ${section('system')}; uname -s; uname -m; uname -n; date +%s; cat /etc/machine-id
    ${section('routes 4')}; ip -4 route
    ${section('routes 6')}; ip -6 route
    ${section('addresses')}; ip -o addr show scope global
    ${section('present')}
    for path in /run/systemd/system /sbin/openrc-run /usr/sbin/openrc-run ${layout.adminConfig(host)} \\
      ${layout.kubeletConfig(host)} /etc/systemd/system/k0s*.service /etc/init.d/k0s* ${layout.asideOf(host)} \\
      "$kept"/k0s-* ${layout.UPLOADS}/* ${layout.TOKENS}/* ${layout.BACKUPS}/*
    do if [ -e "$path" ]; then echo "$path"; fi; done
    ${section('parts')}
    for path in ${layout.UPLOADS}/*.part; do if [ -f "$path" ]; then stat -c '%s %n' "$path"; fi; done
    ${section('downloader')}; command -v curl || command -v wget
    ${show('owner', layout.OWNER_FILE)}
    ${show('aside', `${layout.asideOf(host)}/version`)}
    ${section('undo')}; ${probeUndo}
    ${probeFiles(host)}
    ${isController(host) && show('config', layout.configFileOf(host))}
    ${runsPods(host) && sh`${section('certificate')}; sed -n '/BEGIN CERT/,/END CERT/p' ${layout.kubeletCertificate(host)}`}
    if [ -f "$k0s" ]; then
      ${section('version')}; ${installedVersion}
      ${probeProcess(host)}
      ${!isController(host) && sh`${section('server')}; grep server: ${layout.kubeletConfig(host)}`}
      ${show('started', layout.STARTED_FILE)}
      ${show('flags', layout.FLAGS_FILE)}
      ${section('service')}; cat ${services}
      ${show('systemd', layout.environmentFile(host, 'systemd'))}
      ${show('openrc', layout.environmentFile(host, 'openrc'))}
      if [ -f ${layout.adminConfig(host)} ]; then
        ${findApi(host)}
        ${section('ready')}
        if ${getFromApi(host, '/readyz', 6)}; then
          ${section('namespace')}; ${getFromApi(host, '/api/v1/namespaces/kube-system', 6)}
        fi
      fi
    fi
    } 2>/dev/null; true`;
}

function nodeNameIn(certificate: string): string | undefined {
  const subject = tryOrUndefined(() => new X509Certificate(certificate).subject);
  return /^CN=system:node:(.+)$/m.exec(subject ?? '')?.[1];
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
  // Temporary IPv6 addresses last a day.
  const links = read('addresses').matchAll(
    /^\d+: (\S+)\s+inet6? ([\da-f.:]+)(?!.* (temporary|deprecated|dadfailed))/gm,
  );
  const parts = read('parts').matchAll(/^(\d+) .*\/(.+)\.part$/gm);
  const environment = read(init ?? 'systemd');
  return {
    system,
    arch: ARCHITECTURES[machine],
    hostname,
    machineId,
    init,
    canDownload: read('downloader') !== '',
    clockOffset: Number(time) - now / 1000,
    routes: { 4: linesOf(read('routes 4')), 6: linesOf(read('routes 6')) },
    addresses: [...links].map(([, device = '', address = '']) => ({ device, address })),
    owner: read('owner') || undefined,
    lockedBy: read('lock') || undefined,
    jobs: readJobs(read('jobs')),
    staged: namesAfter('/.slipway/k0s-'),
    uploads: namesAfter(`${layout.UPLOADS}/`),
    partialUploads: new Map([...parts].map(([, size, name = '']) => [name, Number(size)])),
    undo: readUndo(read('undo')),
    setAside: present.includes(layout.asideOf(host)) ? { version: read('aside') || undefined } : undefined,
    hasTokens: namesAfter(`${layout.TOKENS}/`).length > 0,
    hasBackups: namesAfter(`${layout.BACKUPS}/`).length > 0,
    installed: VERSION.test(read('version')) ? read('version') : undefined,
    service: (['controller', 'worker'] as const).find((role) => has(new RegExp(`/k0s${role}(\\.service)?$`))),
    hasJoined: has(isController(host) ? /\/admin\.conf$/ : /\/(admin|kubelet)\.conf$/),
    ...readProcess(host, read, Number(time)),
    nodeName: nodeNameIn(read('certificate')),
    apiAddress: /https:\/\/\[?(.*?)\]?:\d+/.exec(read('server'))?.[1],
    startedAt: Number(read('started')),
    recordedFlags: read('flags'),
    config: configOf(read('config') || undefined),
    environment,
    variables: environmentIn(`${read('service')}\n${environment}`),
    files: readFiles(host, read),
    isApiReady: read('ready') === 'ok',
    clusterId: namespace?.uid,
    manifestsDigest: namespace?.annotations?.[MANIFESTS_ANNOTATION],
  };
}
