/**
 * The lengths of LevelDB's logs at the last acknowledged write, kept in a file beside them. Only this distinguishes a
 * truncated log from one whose last write was torn.
 */
import { readdirSync, statSync, writeSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { syncFolder } from '../../shared/model/sync-folder.ts';
import { checkedContent, damaged, withChecksum } from './damage.ts';
import { readIfPresent, writePrivateFile } from './private-files.ts';

export const LOG_LENGTHS_FILE = 'acknowledged';
/** It is overwritten in place, and a disk writes one sector whole or not at all. */
const SECTOR_BYTES = 512;
const CONTENT_BYTES = SECTOR_BYTES - withChecksum('').length;

const lengthsSchema = z.record(z.string(), z.int());
export type LogLengths = z.infer<typeof lengthsSchema>;

export function isLog(name: string): boolean {
  return /^\d+\.log$/.test(name);
}

/** Undefined for a folder that only an earlier release has written. */
export function readLogLengths(folder: string): LogLengths | undefined {
  const file = join(folder, LOG_LENGTHS_FILE);
  const text = readIfPresent(file);
  if (text === undefined) return undefined;
  const content = checkedContent(text);
  if (content !== undefined) return lengthsSchema.parse(JSON.parse(content));
  throw damaged(
    file,
    'is corrupt',
    'Restore SLIPWAY_HOME from a copy, or delete this file. ' +
      'It holds no data, but without it the next start cannot tell whether the last writes are missing.',
  );
}

/** Call `record` after a synced write, and before the next begins. */
export async function openLogLengths(
  folder: string,
): Promise<Record<'record' | 'close', () => Promise<void>>> {
  const file = join(folder, LOG_LENGTHS_FILE);
  await writePrivateFile(file, sectorOf(measure(folder)));
  const handle = await open(file, 'r+');
  let syncedNames = '';

  async function record(): Promise<void> {
    const lengths = measure(folder);
    const names = Object.keys(lengths).join();
    // LevelDB begins a new log without syncing its folder, so a power cut could take the whole file.
    if (names !== syncedNames) await syncFolder(folder);
    syncedNames = names;
    if (writeSync(handle.fd, sectorOf(lengths), 0) !== SECTOR_BYTES)
      throw new Error(`${LOG_LENGTHS_FILE} was not written whole`);
    await handle.datasync();
  }
  return { record, close: () => handle.close() };
}

function measure(folder: string): LogLengths {
  const lengths: LogLengths = {};
  for (const name of readdirSync(folder).filter(isLog)) {
    // LevelDB deletes an old log on a thread of its own.
    const stats = statSync(join(folder, name), { throwIfNoEntry: false });
    if (stats) lengths[name] = stats.size;
  }
  if (Object.keys(lengths).length === 0) throw new Error('its log has been removed');
  return lengths;
}

function sectorOf(lengths: LogLengths): string {
  return withChecksum(JSON.stringify(lengths).padEnd(CONTENT_BYTES));
}
