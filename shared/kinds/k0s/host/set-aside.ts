/**
 * A restore sets each controller's data aside, and deletes it only once the restored member works. The service goes
 * with it, so that a reboot starts neither the old cluster nor an empty one. Both scripts may be run again: they copy,
 * and remove the source only once the copy is whole, as a move between disks can be cut short halfway.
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

function dataOf(machine: Machine): Item[] {
  const { host, facts } = machine;
  const folder = dataDirOf(host);
  const database = databaseOf(facts.config);
  const files =
    database === undefined
      ? []
      : ['', '-wal', '-shm'].map((end) => [`state.db${end}`, database + end] as const);
  return itemsOf(machine, {
    service: serviceFile(host, facts.init),
    pki: `${folder}/pki`,
    db: `${folder}/db`,
    ...Object.fromEntries(files),
    manifests: `${folder}/manifests`,
    'kubelet.conf': kubeletConfig(host),
    'kubelet-pki': `${kubeletDirOf(host)}/pki`,
  });
}

/** These also stay in place, as the restored controller starts from them. */
function settingsOf(machine: Machine): Item[] {
  const { host, facts } = machine;
  return itemsOf(machine, { 'k0s.yaml': configFileOf(host), environment: environmentFile(host, facts.init) });
}

/** What an earlier, unfinished restore set aside is never overwritten. */
export function setAside(machine: Machine, step: string, version: string): Script {
  const { host, facts } = machine;
  const folder = asideOf(host);
  return lines(
    stop(machine),
    sh`if [ -f ${adminConfig(host)} ] && [ -f ${folder}/step ] && [ "$(cat ${folder}/step)" != ${step} ]; then
        mv ${folder} ${`${folder}-${step}`}
      fi
      mkdir -p ${folder}; chmod 700 ${folder}; echo ${step} > ${folder}/step
      if [ ! -f ${folder}/whole ]; then
        echo ${facts.installed ?? ''} > ${folder}/version
        ${lines([...settingsOf(machine), ...dataOf(machine)].map(({ path, aside }) => copy(path, aside)))}
        rm -rf ${folder}/etcd; ${copyContent(etcdOf(machine), `${folder}/etcd`)}
        sync -f ${folder}; touch ${folder}/whole; sync -f ${folder}
      fi`,
    removeData(machine),
    pathsToUndo(facts.undo, version).length > 0 && undo,
  );
}

/** Something may have been written to it, in a time when Slipway was not looking. */
export function keepRestored(machine: Machine): Script {
  const folder = asideOf(machine.host);
  const kept = `${dataDirOf(machine.host)}/abandoned-restore`;
  return lines(
    stop(machine),
    sh`if [ -f ${folder}/whole ] && [ -f ${adminConfig(machine.host)} ] && [ ! -f ${folder}/kept ]; then
        rm -rf ${kept}; mkdir -p ${kept}; chmod 700 ${kept}
        ${lines(dataOf(machine).map(({ path, aside }) => copy(path, `${kept}/${posix.basename(aside)}`)))}
        ${copyContent(etcdOf(machine), `${kept}/etcd`)}
        sync -f ${kept}; touch ${folder}/kept
      fi`,
  );
}

/** Discards whatever was restored since, and starts the controller as it was. */
export function putBack(machine: Machine): Script {
  const { host, facts } = machine;
  const folder = asideOf(host);
  return lines(
    stop(machine),
    facts.setAside?.version !== undefined && activate(machine, facts.setAside.version),
    sh`if [ -f ${folder}/whole ]; then
        ${removeData(machine)}
        ${copyContent(`${folder}/etcd`, etcdOf(machine))}
        ${lines([...settingsOf(machine), ...dataOf(machine).toReversed()].map(({ path, aside }) => copy(aside, path)))}
        sync -f ${folder}; rm ${folder}/whole; sync -f ${folder}
      fi`,
    sh`rm -rf ${folder}`,
    sh`if [ -f ${serviceFile(host, facts.init)} ]; then ${start(machine)}
      fi`,
  );
}

export function discardSetAside({ host }: Machine): Script {
  return sh`rm -rf ${asideOf(host)} ${asideOf(host)}-*`;
}

/** It is often a disk of its own, so only its content can be removed. k0s restores into none but an empty one. */
function etcdOf({ host }: Machine): string {
  return `${dataDirOf(host)}/etcd`;
}

function removeData(machine: Machine): Script {
  const etcd = etcdOf(machine);
  return sh`rm -rf ${dataOf(machine).map(({ path }) => path)} ${etcd}/*; rmdir ${etcd} 2>/dev/null || :`;
}

function copy(from: string, to: string): Script {
  return sh`if [ -e ${from} ]; then mkdir -p ${posix.dirname(to)}; rm -rf ${to}; cp -Rp ${from} ${to}; fi`;
}

function copyContent(from: string, to: string): Script {
  return sh`if [ -d ${from} ]; then cp -Rp ${from}/. ${to}; sync -f ${to}; fi`;
}
