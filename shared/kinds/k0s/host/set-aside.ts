/**
 * A restore moves each controller's data aside, and deletes it only once the restored member works. The service goes
 * with it, so that a reboot starts neither the old cluster nor an empty one. Both scripts may be run again.
 */
import { posix } from 'node:path';
import { databaseOf } from '../config.ts';
import { dataDirOf, kubeletDirOf } from '../spec/host.ts';
import type { Machine } from '../survey.ts';
import { activate } from './binary.ts';
import { start, stop } from './init.ts';
import { adminConfig, asideOf, configFileOf, environmentFile, kubeletConfig, serviceFile } from './layout.ts';
import { lines, sh, type Script } from './shell.ts';
import { pathsToUndo, undo } from './undo.ts';

interface Item {
  readonly path: string;
  readonly aside: string;
}

function itemsOf(machine: Machine, paths: Record<string, string>): Item[] {
  return Object.entries(paths).map(([name, path]) => ({ path, aside: `${asideOf(machine.host)}/${name}` }));
}

/** etcd's folder is often a disk of its own, so it is the content that moves. */
function dataOf(machine: Machine): Item[] {
  const { host, facts } = machine;
  const folder = dataDirOf(host);
  const database = databaseOf(facts.config);
  const files =
    database === undefined ? [] : ['', '-wal', '-shm'].map((end) => [`state.db${end}`, database + end]);
  return itemsOf(machine, {
    service: serviceFile(host, facts.init),
    pki: `${folder}/pki`,
    etcd: `${folder}/etcd/member`,
    db: `${folder}/db`,
    ...Object.fromEntries(files),
    manifests: `${folder}/manifests`,
    'kubelet.conf': kubeletConfig(host),
    'kubelet-pki': `${kubeletDirOf(host)}/pki`,
  });
}

/** These are copied, as the restored controller starts from them. */
function settingsOf(machine: Machine): Item[] {
  const { host, facts } = machine;
  return itemsOf(machine, { 'k0s.yaml': configFileOf(host), environment: environmentFile(host, facts.init) });
}

/** What an earlier, unfinished restore set aside is never overwritten. */
export function setAside(machine: Machine, step: string, version: string): Script {
  const { host, facts } = machine;
  const folder = asideOf(host);
  const data = dataOf(machine);
  return lines(
    stop(machine),
    sh`if [ -f ${adminConfig(host)} ] && [ -f ${folder}/step ] && [ "$(cat ${folder}/step)" != ${step} ]; then
        mv ${folder} ${`${folder}-${step}`}
      fi
      mkdir -p ${folder}; chmod 700 ${folder}; echo ${step} > ${folder}/step
      if [ -f ${folder}/whole ]; then rm -rf ${data.map(({ path }) => path)}
      else
        echo ${facts.installed ?? ''} > ${folder}/version
        ${lines(settingsOf(machine).map(({ path, aside }) => sh`if [ -f ${path} ]; then cp -p ${path} ${aside}; fi`))}
        ${lines(data.map(({ path, aside }) => move(path, aside)))}
        touch ${folder}/whole
      fi
      rmdir ${dataDirOf(host)}/etcd 2>/dev/null || :`,
    pathsToUndo(facts.undo, version).length > 0 && undo,
  );
}

/** Discards whatever was restored since, and starts the controller as it was. */
export function putBack(machine: Machine): Script {
  const { host, facts } = machine;
  const folder = asideOf(host);
  const data = dataOf(machine);
  return lines(
    stop(machine),
    sh`if [ -f ${folder}/whole ]; then rm -rf ${data.map(({ path }) => path)}; rm ${folder}/whole; fi`,
    facts.setAside?.version !== undefined && activate(machine, facts.setAside.version),
    [...settingsOf(machine), ...data.toReversed()].map(({ path, aside }) => move(aside, path)),
    sh`rm -rf ${folder}`,
    sh`if [ -f ${serviceFile(host, facts.init)} ]; then ${start(machine)}
      fi`,
  );
}

export function discardSetAside({ host }: Machine): Script {
  return sh`rm -rf ${asideOf(host)} ${asideOf(host)}-*`;
}

function move(from: string, to: string): Script {
  return sh`if [ -e ${from} ]; then mkdir -p ${posix.dirname(to)}; rm -rf ${to}; mv ${from} ${to}; fi`;
}
