/** The scripts that install, restart and reset k0s. Each may be run again from the start. */
import { posix } from 'node:path';
import { stringify } from 'yaml';
import { configForRestore, databaseOf, type Config } from '../config.ts';
import { givenFlags, wordsOf } from '../install-flags.ts';
import { dataDirOf, isController, runsPods, type Host } from '../spec/host.ts';
import type { Machine } from '../survey.ts';
import { activate, binaryOf } from './binary.ts';
import { pathsOf, placeFile, prepareFile } from './files.ts';
import { start, stop, writeEnvironment } from './init.ts';
import * as layout from './layout.ts';
import { discardSetAside } from './set-aside.ts';
import { flagsDigest, type Setup } from './setup.ts';
import { lines, sh, write, type Script } from './shell.ts';
import { keepForUndo, undo } from './undo.ts';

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

/** Why a host is set up, where that is not just a change of its settings. */
export interface Entry {
  /** It joins the cluster with this. */
  readonly token?: string;
  /** A backup on the host, to take the place of the data that was set aside. */
  readonly archive?: string;
  /** Its version changes, up or down. */
  readonly changesVersion?: boolean;
  /** For an upgrade, the version that was last committed. What it replaces is kept for a rollback. */
  readonly upgradeFrom?: string;
}

/** All that can be done, and refused, while k0s still runs: downloads, and k0s's own check of the config. */
export function prepare(machine: Machine, version: string, setup: Setup): Script {
  const { host } = machine;
  const [path, candidate] = [layout.configFileOf(host), candidateOf(host)];
  const gates = setup.flags.get('--feature-gates');
  const validate = (file: string): Script =>
    sh`${binaryOf(machine, version)} config validate --config ${file} ${gates !== undefined && `--feature-gates=${gates}`}`;
  const keepsConfig = isController(host) && !setup.config && !setup.undone.includes(path);
  return lines(
    setup.files.map((file) => prepareFile(host, file)),
    setup.config && write(candidate, stringify(setup.config, { version: '1.1' })),
    setup.config && sh`${validate(candidate)} || { rm -f ${candidate}; exit 1; }`,
    keepsConfig && machine.facts.installed !== version && validate(path),
  );
}

function candidateOf(host: Host): string {
  return `${layout.configFileOf(host)}.candidate`;
}

/**
 * Sets a host up, for the first time or again, with one restart. Nothing is replaced until k0s has stopped: a host
 * that is running is running what its files say.
 */
export function install(machine: Machine, version: string, setup: Setup, entry: Entry): Script {
  const { host, facts } = machine;
  const { token, archive, changesVersion, upgradeFrom } = entry;
  const config = layout.configFileOf(host);
  const unused = `${layout.STATE}/restored.yaml`;
  const replaced = [...(setup.config ? [config] : []), ...setup.files.flatMap(pathsOf)];
  return lines(
    hooks(host, 'before', 'apply'),
    !facts.hasJoined && archive === undefined && lines(hooks(host, 'before', 'install')),
    changesVersion && lines(hooks(host, 'before', 'upgrade')),
    prepare(machine, version, setup),
    archive !== undefined && adaptArchive(archive, host, setup.config ?? {}),
    stop(machine),
    upgradeFrom !== undefined && keepForUndo(replaced, upgradeFrom, version),
    setup.undone.length > 0 && undo,
    setup.config &&
      sh`if [ -f ${config} ]; then cp -p ${config} ${`${config}.old`}; fi; mv -f ${candidateOf(host)} ${config}`,
    archive !== undefined &&
      sh`${binaryOf(machine, version)} restore ${layout.dataDirFlag(host)} --config-out ${unused} ${archive}; rm -f ${unused}`,
    setup.files.map(placeFile),
    activate(machine, version),
    setup.apiAddress !== undefined && repoint(machine, setup.apiAddress),
    token !== undefined && lines(write(layout.TOKEN_FILE, token), facts.setAside && discardSetAside(machine)),
    !(changesVersion && setup.hasService) && installService(machine, setup, token !== undefined),
    sh`rm -f ${layout.UPLOADS}/[0-9a-f]*`,
    start(machine),
  );
}

/** Once a host has joined it gets no token: k0s 1.35.1 refuses the comment that k0sctl leaves in a spent one's place. */
function installService(machine: Machine, { flags, environment }: Setup, isJoining: boolean): Script {
  const role = isController(machine.host) ? 'controller' : 'worker';
  return lines(
    sh`"$k0s" install ${role} --force ${wordsOf(flags)} ${isJoining && `--token-file=${layout.TOKEN_FILE}`}`,
    writeEnvironment(machine, environment),
    write(layout.FLAGS_FILE, flagsDigest(flags)),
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

/** Destroys the host's part of the cluster, and leaves its binaries and configuration. */
export function wipe(machine: Machine): Script {
  const { host, facts } = machine;
  const socket = givenFlags(host).get('--cri-socket');
  const flags = [
    layout.dataDirFlag(host),
    runsPods(host) && host.kubelet_root_dir !== undefined && `--kubelet-root-dir=${host.kubelet_root_dir}`,
    socket !== undefined && `--cri-socket=${socket}`,
  ];
  const hasData = facts.service !== undefined || facts.hasJoined || facts.setAside !== undefined;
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
  const config = layout.configFileOf(host);
  const files = [config, `${config}.old`, candidateOf(host), layout.TOKEN_FILE];
  return lines(
    hooks(host, 'before', 'reset'),
    wipe(machine),
    sh`rm -rf ${files} ${layout.environmentFile(host, facts.init)} ${!host.use_existing_k0s && sh`"$k0s"`} "$kept"`,
    facts.init === 'systemd' &&
      sh`rmdir ${posix.dirname(layout.environmentFile(host, 'systemd'))} 2>/dev/null || :; systemctl daemon-reload`,
    hooks(host, 'after', 'reset'),
    sh`rm -rf ${layout.STATE} ${layout.HASHES} ${layout.LOCK_FILE}`,
  );
}

/** For a host that shows nothing to reset. It is left alone unless it names this owner when the job runs. */
export function resetIfOwned(machine: Machine, owner: string): Script {
  return sh`if ${isOwnedBy(owner)}; then
      ${reset(machine)}
    fi
    rm -f ${layout.LOCK_FILE}`;
}
