import { cpSync, existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { CONFIG_PATH, configFrom, nodeConfig } from './config.ts';
import { etcdctl, identityFlags } from './etcd.ts';
import { dataPath, flag, run } from './invocation.ts';
import { isRunning, readStatus } from './status.ts';

export async function backUp() {
  const target = flag('save-path') ?? '';
  if (!existsSync(target)) throw new Error(`the save-path directory (${target}) does not exist`);
  const { Role } = await readStatus();
  if (Role !== 'controller')
    throw new Error(`backup command must be run on the controller node, have \`${Role}\``);

  const folder = mkdtempSync('/tmp/k0s-backup');
  await etcdctl('snapshot', 'save', `${folder}/${nodeConfig().storage}.db`);
  cpSync(dataPath('pki'), `${folder}/pki`, { recursive: true });
  if (existsSync(dataPath('images'))) cpSync(dataPath('images'), `${folder}/images`, { recursive: true });
  cpSync(CONFIG_PATH, `${folder}/k0s.yaml`);
  const time = new Date().toISOString().replaceAll(/[:.]/g, '_');
  await run('tar', '-czf', `${target}/k0s_backup_${time}.tar.gz`, '-C', folder, ...readdirSync(folder));
  rmSync(folder, { recursive: true });
}

export async function restore(archive: string) {
  if (await isRunning())
    throw new Error('k0s seems to be running! k0s must be down during the restore operation.');
  const folder = mkdtempSync('/tmp/k0s-backup');
  await run('tar', '-xzf', archive, '-C', folder);
  // Like k0s, it believes the archive about this host's address and its datastore.
  const config = configFrom(`${folder}/k0s.yaml`);
  await etcdctl('snapshot', 'restore', `${folder}/${config.storage}.db`, ...identityFlags(config));
  cpSync(`${folder}/pki`, dataPath('pki'), { recursive: true });
  cpSync(`${folder}/k0s.yaml`, flag('config-out') ?? 'k0s_restored.yaml');
  rmSync(folder, { recursive: true });
}
