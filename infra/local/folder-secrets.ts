/** What Secrets Manager does on AWS: one private file for each secret, with a checksum as its first line. */
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { syncFolder } from '../../shared/model/sync-folder.ts';
import type { SecretStore } from '../../shared/store/secrets.ts';
import { checkedContent, damaged, hadChecksum, withChecksum } from './damage.ts';
import { fileNameFor, makePrivateFolder, namesIn, readIfPresent, writePrivateFile } from './private-files.ts';

export const BACKUP_KEY = 'backup-key';
export const BACKUP_KEY_REMEDY =
  'Restore it from a copy. Without one, the backups made so far cannot be read: ' +
  'write a new key to the file, such as the output of `openssl rand -hex 32`.';

/** Temporary files, and other files that `put` cannot have named, are left out. */
export function secretNamesIn(folder: string): string[] {
  return namesIn(folder)
    .filter((file) => /^([a-z\d_-]|%[0-7][\da-fA-F])+$/.test(file))
    .map(decodeURIComponent);
}

export function folderSecrets(folder: string): SecretStore {
  const fileOf = (name: string): string => join(folder, fileNameFor(name));
  return {
    async get(name): Promise<string | undefined> {
      const file = fileOf(name);
      const text = readIfPresent(file);
      if (text === undefined) return undefined;
      const value = hadChecksum(text) ? checkedContent(text) : plausibleContent(name, text);
      if (value === undefined) throw damaged(file, text === '' ? 'is empty' : 'is corrupt', remedyFor(name));
      return value;
    },

    async put(name, value): Promise<void> {
      await makePrivateFolder(folder);
      await writePrivateFile(fileOf(name), withChecksum(value));
    },

    async delete(name): Promise<void> {
      await makePrivateFolder(folder);
      await rm(fileOf(name), { force: true });
      await syncFolder(folder);
    },
  };
}

/** Earlier releases wrote the value without a checksum, so only its format can be checked. */
function plausibleContent(name: string, text: string): string | undefined {
  if (name === BACKUP_KEY) return /^[\da-f]{64}$/.exec(text.trim())?.[0];
  if (text.includes('\0') || text.includes('\uFFFD')) return undefined;
  try {
    if (/^(connections|clusters)\/[^/]+$/.test(name)) JSON.parse(text);
    return text;
  } catch {
    return undefined;
  }
}

function remedyFor(name: string): string {
  if (name === BACKUP_KEY) return BACKUP_KEY_REMEDY;
  const [type, connection, , secret] = name.split('/');
  const otherwise =
    type !== 'connections'
      ? 'and Slipway goes on without the credentials that it kept for that cluster'
      : secret === undefined
        ? `start again, and run \`slipway connection set ${connection} -f FILE\``
        : `start again, and give the connection "${connection}" its secret ${secret} again`;
  return `Restore it from a copy. Without one, delete it, ${otherwise}.`;
}
