/** The scripts that install, restart and reset k0s. Each may be run again from the start. */
import { posix } from 'node:path';
import { stringify } from 'yaml';
import { configForRestore, databaseOf, type Config } from '../config.ts';
import { wordsOf } from '../install-flags.ts';
import { destinationOf, type HostFile } from '../spec/files.ts';
import { isUrl } from '../spec/uploads.ts';
import { dataDirOf, runsPods, type Host } from '../spec/host.ts';
import type { Machine } from '../survey.ts';
import { activate, download, verifyHash } from './binary.ts';
import * as layout from './layout.ts';
import { flagsDigest, receiptOf, type Setup } from './setup.ts';
import { lines, linesOf, sh, type Script } from './shell.ts';

export type Occasion = keyof NonNullable<Host['hooks']>;

export function hooks(host: Host, when: 'before' | 'after', ...occasions: Occasion[]): Script[] {
  const { user } = host.ssh;
  return occasions
    .flatMap((occasion) => (host.hooks?.[occasion]?.[when] ?? []).map((command) => ({ occasion, command })))
    .map(({ occasion, command }) => {
      const run = user === 'root' ? sh`(cd; sh -c ${command})` : sh`su - ${user} -c ${command}`;
      return sh`${run} || { echo ${`A hook of ${occasion}.${when} failed.`}; exit 1; }`;
    });
}

/** The host appeared free. It checks that again, as its disk may not have been mounted then. */
export function claim(host: Host, marker: string): Script {
  return lines(
    sh`if [ -f ${layout.adminConfig(host)} ] || [ -f ${layout.kubeletConfig(host)} ]; then
        if ! ${isOwnedBy(marker)}; then echo "It has a k0s that is not part of this cluster."; exit 1; fi
      fi`,
    write(layout.OWNER_FILE, `${marker}\n`),
  );
}

function isOwnedBy(owner: string): Script {
  return sh`[ "$(cat ${layout.OWNER_FILE} 2>/dev/null)" = ${owner} ]`;
}

/** Readable by root alone from its first byte, and replaced in one rename. */
function write(path: string, content: string): Script {
  const draft = `${path}.new`;
  return sh`mkdir -p ${posix.dirname(path)}; rm -f ${draft}
    (umask 077; printf %s ${content} > ${draft}); mv -f ${draft} ${path}`;
}

function stop({ host, facts }: Machine): Script {
  const service = layout.serviceOf(host);
  return facts.init === 'openrc'
    ? stopUnderOpenrc(service)
    : sh`if [ -f ${`/etc/systemd/system/${service}.service`} ]; then systemctl stop ${service}; fi`;
}

/** OpenRC reports success after 5 s, even if k0s still runs. This gives it 90 s and then kills it, as systemd does. */
function stopUnderOpenrc(service: string): Script {
  return sh`if [ -f ${`/etc/init.d/${service}`} ]; then
      pid=$(cat ${`/run/openrc/options/${service}/child_pid`} 2>/dev/null || echo none)
      rc-service ${service} stop || rc-service ${service} zap
      waited=0
      while [ $waited -lt 95 ] && grep -q k0s "/proc/$pid/cmdline" 2>/dev/null; do
        if [ $waited = 90 ]; then kill -9 "$pid" || :; fi
        sleep 1; waited=$((waited + 1))
      done
    fi`;
}

function start({ host, facts }: Machine): Script {
  const service = layout.serviceOf(host);
  return lines(
    sh`date +%s > ${layout.STARTED_FILE}`,
    facts.init === 'openrc'
      ? sh`rc-service ${service} start`
      : sh`systemctl daemon-reload; systemctl reset-failed ${service} 2>/dev/null || :; systemctl start ${service}`,
  );
}

export function serviceLog({ host, facts }: Machine, count: number = 6): Script {
  const service = layout.serviceOf(host);
  return facts.init === 'openrc'
    ? sh`cat /var/log/k0s.log /var/log/k0s.err ${`/var/log/${service}.log`} ${`/var/log/${service}.err`} 2>/dev/null | tail -n ${count}`
    : sh`journalctl -u ${service} -n ${count} --no-pager -o cat 2>&1 || :`;
}

/** Changes the version and nothing else, so that going back is as simple. */
export function swapBinary(machine: Machine, version: string): Script {
  const before = hooks(machine.host, 'before', 'apply', 'upgrade');
  return lines(before, stop(machine), activate(machine, version), start(machine));
}

/** How a host comes by the cluster's data, unless it has it or begins the cluster. */
export interface Entry {
  readonly token?: string;
  /** A backup on the host, to take the place of the data that it has. */
  readonly archive?: string;
}

/**
 * Sets a host up, for the first time or again. What can be refused is checked while k0s still runs, and
 * nothing is replaced until it has stopped: a host that is running is running what its files say.
 */
export function install(machine: Machine, version: string, setup: Setup, { token, archive }: Entry): Script {
  const { host, facts } = machine;
  const candidate = `${layout.CONFIG_FILE}.candidate`;
  const binary = facts.installed === version ? sh`"$k0s"` : sh`"$kept"/${`k0s-${version}`}`;
  const flags = [...wordsOf(setup.flags), token !== undefined && `--token-file=${layout.TOKEN_FILE}`];
  const unused = `${layout.STATE}/restored.yaml`;
  return lines(
    facts.hasJoined ? hooks(host, 'before', 'apply') : hooks(host, 'before', 'apply', 'install'),
    setup.files.map((file) => prepareFile(host, file)),
    setup.config && write(candidate, stringify(setup.config, { version: '1.1' })),
    setup.config && sh`${binary} config validate --config ${candidate} || { rm -f ${candidate}; exit 1; }`,
    archive === undefined
      ? stop(machine)
      : lines(adaptArchive(archive, host, setup.config ?? {}), wipe(machine)),
    activate(machine, version),
    setup.config &&
      sh`if [ -f ${layout.CONFIG_FILE} ]; then cp -p ${layout.CONFIG_FILE} ${`${layout.CONFIG_FILE}.old`}; fi
        mv -f ${candidate} ${layout.CONFIG_FILE}`,
    archive !== undefined &&
      sh`"$k0s" restore ${layout.dataDirFlag(host)} --config-out ${unused} ${archive}; rm -f ${unused}`,
    setup.files.map(placeFile),
    setup.apiAddress !== undefined && repoint(machine, setup.apiAddress),
    token !== undefined && write(layout.TOKEN_FILE, token),
    sh`"$k0s" install ${host.role === 'worker' ? 'worker' : 'controller'} --force ${flags}`,
    writeEnvironment(machine, setup.environment),
    write(layout.FLAGS_FILE, flagsDigest(setup.flags)),
    sh`rm -f ${layout.UPLOADS}/[0-9a-f]*`,
    start(machine),
  );
}

/** `k0s restore` takes the etcd address and the datastore from the archive, which may be another host's. */
function adaptArchive(archive: string, host: Host, config: Config): Script {
  const folder = `${layout.STATE}/unpacked`;
  const explicit = configForRestore(config, host.role === 'single', dataDirOf(host));
  return lines(
    sh`rm -rf ${folder}; mkdir -p ${folder}; chmod 700 ${folder}; tar -xzf ${archive} -C ${folder}`,
    write(`${folder}/k0s.yaml`, stringify(explicit, { version: '1.1' })),
    sh`(cd ${folder}; tar -czf ${`${archive}.new`} *); mv -f ${`${archive}.new`} ${archive}; rm -rf ${folder}`,
  );
}

function repoint({ host }: Machine, address: string): Script {
  const edit = `s|server: https://.*:|server: https://${address.includes(':') ? `[${address}]` : address}:|`;
  return sh`sed -i ${edit} ${layout.kubeletConfig(host)}`;
}

function draftOf(file: HostFile): string {
  return `${layout.UPLOADS}/draft-${receiptOf(file)}`;
}

function prepareFile(host: Host, file: HostFile): Script {
  const draft = draftOf(file);
  if (file.data !== undefined) return write(draft, file.data);
  if (!isUrl(file.src)) return sh`ln -f ${`${layout.UPLOADS}/${file.sha256}`} ${draft}`;
  return lines(
    sh`mkdir -p ${layout.UPLOADS}; chmod 700 ${layout.UPLOADS}`,
    download(host, file.src, sh`${draft}`),
    file.sha256 !== undefined && verifyHash(sh`${draft}`, file.sha256, file.src),
  );
}

function placeFile(file: HostFile): Script {
  const path = destinationOf(file);
  const [folder, beside] = [posix.dirname(path), `${path}.slipway`];
  const owner = [file.user, file.group].join(':').replace(/:$/, '');
  return lines(
    sh`if [ ! -d ${folder} ]; then mkdir -p ${folder}; chmod ${file.dir_perm ?? '755'} ${folder}; fi
      (umask 077; cat ${draftOf(file)} > ${beside}); rm -f ${draftOf(file)}`,
    owner !== '' && sh`chown ${owner} ${beside}`,
    sh`chmod ${file.perm ?? '644'} ${beside}; mv -f ${beside} ${path}`,
    isUrl(file.src) && sh`touch ${`${layout.UPLOADS}/${receiptOf(file)}`}`,
  );
}

function writeEnvironment({ host, facts }: Machine, environment: Record<string, string>): Script {
  const path = layout.environmentFile(host, facts.init);
  const pairs = Object.entries(environment).map(([name, value]) => `${name}=${value}`);
  // Other settings in the file, such as limits, are not the manifest's to remove.
  const others = linesOf(facts.environment).filter((line) => !/^(Environment=|export )/.test(line));
  if (pairs.length === 0 && others.every((line) => line === '[Service]')) return sh`rm -f ${path}`;
  const isInService = others.findLast((line) => line.startsWith('[')) === '[Service]';
  const content =
    facts.init === 'openrc'
      ? pairs.map((pair) => sh`export ${pair}`.text)
      : [
          ...(isInService ? [] : ['[Service]']),
          ...pairs.map((pair) => `Environment="${pair.replace(/["\\]/g, '\\$&').replaceAll('%', '%%')}"`),
        ];
  return write(path, `${[...others, ...content].join('\n')}\n`);
}

/** Destroys the host's part of the cluster, and leaves its binaries and configuration. */
export function wipe(machine: Machine): Script {
  const { host, facts } = machine;
  const given = (host.install_flags ?? []).flatMap(
    (flag) => /--cri-socket[= ]["']?([^"'\s]+)/.exec(flag)?.[1] ?? [],
  );
  const flags = [
    layout.dataDirFlag(host),
    runsPods(host) && host.kubelet_root_dir !== undefined && `--kubelet-root-dir=${host.kubelet_root_dir}`,
    ...given.map((socket) => `--cri-socket=${socket}`),
  ];
  const hasData = facts.service !== undefined || facts.hasJoined;
  return lines(
    stop(machine),
    hasData && sh`"$k0s" reset ${flags}`,
    removeDatabase(machine),
    sh`rm -rf ${layout.TOKENS}`,
  );
}

/** `k0s reset` misses a database outside the data directory. Its old log would corrupt a restored one. */
function removeDatabase({ facts }: Machine): Script {
  const path = databaseOf(facts.config);
  if (path === undefined) return lines();
  return sh`rm -f ${[path, `${path}-wal`, `${path}-shm`]}; rmdir /var/lib/k0s/db /var/lib/k0s 2>/dev/null || :`;
}

export function reset(machine: Machine): Script {
  const { host, facts } = machine;
  const files = [layout.CONFIG_FILE, `${layout.CONFIG_FILE}.old`, layout.TOKEN_FILE];
  return lines(
    hooks(host, 'before', 'reset'),
    wipe(machine),
    sh`rm -rf ${files} ${layout.environmentFile(host, facts.init)} "$k0s" "$kept"`,
    facts.init === 'systemd' &&
      sh`rmdir ${posix.dirname(layout.environmentFile(host, 'systemd'))} 2>/dev/null || :; systemctl daemon-reload`,
    hooks(host, 'after', 'reset'),
    sh`rm -rf ${layout.STATE} ${layout.LOCK_FILE}`,
  );
}

/** For a host that shows nothing to reset. It is left alone unless it names this owner when the job runs. */
export function resetIfOwned(machine: Machine, owner: string): Script {
  return sh`if ${isOwnedBy(owner)}; then
      ${reset(machine)}
    fi
    rm -f ${layout.LOCK_FILE}`;
}
