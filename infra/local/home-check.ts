/** Checks everything in SLIPWAY_HOME but the table, before anything in the folder is opened. Writes nothing. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { BACKUPS } from '../../shared/store/files.ts';
import { checkRecordFiles } from '../../shared/sdk/simulator/records.ts';
import { damaged } from './damage.ts';
import { BACKUP_KEY, BACKUP_KEY_REMEDY, folderSecrets, secretNamesIn } from './folder-secrets.ts';
import type { Home } from './home.ts';
import { fileNameFor, namesIn, readIfPresent } from './private-files.ts';
import { holdsNoTable } from './table-check.ts';

/** A first start makes the table, then the backup key, then the token. So each proves that those before it existed. */
export async function checkHome(home: Home, { sandbox }: { sandbox: boolean }): Promise<void> {
  const secretNames = secretNamesIn(home.secrets);
  const token = readIfPresent(home.tokenFile);

  if (holdsNoTable(home.table)) {
    const survivor = [home.secrets, home.files, home.sandbox].find((folder) => namesIn(folder).length > 0);
    if (survivor) throw damaged(home.table, `is missing or empty, though ${survivor} shows earlier use`);
  } else if (!secretNames.includes(BACKUP_KEY)) {
    const hasBackups = namesIn(home.files).some((name) => name.startsWith(fileNameFor(BACKUPS)));
    if (token !== undefined && !existsSync(home.secrets)) throw damaged(home.secrets, 'is missing');
    if (token !== undefined || hasBackups || secretNames.length > 0)
      throw damaged(join(home.secrets, BACKUP_KEY), 'is missing', BACKUP_KEY_REMEDY);
  }

  for (const name of secretNames) await folderSecrets(home.secrets).get(name);
  if (token !== undefined && !/^[ -~]+$/.test(token.trim()))
    throw damaged(home.tokenFile, 'is empty or corrupt', 'Delete it, and the next start makes a new token.');
  if (sandbox) checkRecordFiles(home.sandbox);
}
