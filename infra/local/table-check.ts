/** Checks the table's folder before LevelDB opens it, as LevelDB discards what it cannot read. Writes nothing. */
import { readFileSync } from 'node:fs';
import { truncate } from 'node:fs/promises';
import { join } from 'node:path';
import { damaged } from './damage.ts';
import { isValidTable, liveFiles, readLog, type Log } from './leveldb-format.ts';
import { isLog, LOG_LENGTHS_FILE, readLogLengths } from './log-lengths.ts';
import { ifPresent, namesIn } from './private-files.ts';

export const CLEAN_STOP_FILE = 'clean-stop';

export type Repair = () => Promise<void>;

/** True also for what a first start leaves when it is killed before it can store anything. */
export function holdsNoTable(folder: string): boolean {
  return !namesIn(folder).some(
    (name) =>
      ['CURRENT', CLEAN_STOP_FILE, LOG_LENGTHS_FILE].includes(name) ||
      /^\d+\.(log|ldb)$|^MANIFEST-(?!000001$)/.test(name),
  );
}

/** Throws if the folder is damaged. Returns a repair if the MANIFEST ends in a torn write that nothing depends on. */
export function checkTable(folder: string): Repair | undefined {
  if (holdsNoTable(folder)) return undefined;
  try {
    return checkFiles(folder);
  } catch {
    // We do not hold the lock yet, so a running service may have replaced a file meanwhile.
    return checkFiles(folder);
  }
}

function checkFiles(folder: string): Repair | undefined {
  const acknowledged = readLogLengths(folder);
  const currentFile = join(folder, 'CURRENT');
  const manifestName = /^(MANIFEST-\d+)\n$/.exec(read(currentFile).toString())?.[1];
  if (!manifestName) throw damaged(currentFile, 'is corrupt');

  const manifestFile = join(folder, manifestName);
  const manifestData = read(manifestFile, 'is missing, though CURRENT names it');
  const manifest = readLog(manifestData);
  const { firstLog, tables } = liveFiles(manifest.records);
  if (manifest.hasGap || firstLog === undefined) throw corrupt(manifestFile, manifest);
  // A MANIFEST that has lost its end still lists files that were deleted since.
  const missing = `is missing, or ${manifestName} has lost its end`;

  for (const [number, bytes] of tables) {
    const file = join(folder, numbered(number, 'ldb'));
    const data = read(file, missing);
    if (data.length !== bytes) throw damaged(file, `has ${data.length} bytes, and should have ${bytes}`);
    if (!isValidTable(data)) throw damaged(file, 'is corrupt');
  }

  const names = namesIn(folder);
  const logs = new Set([...names.filter(isLog), ...Object.keys(acknowledged ?? {})]);
  if (firstLog > 0) logs.add(numbered(firstLog, 'log'));
  for (const name of logs) {
    if (Number.parseInt(name, 10) < firstLog) continue;
    const file = join(folder, name);
    const data = read(file, missing);
    const log = readLog(data);
    // Earlier releases recorded no lengths, but a clean stop leaves no torn write.
    const needed = acknowledged?.[name] ?? (names.includes(CLEAN_STOP_FILE) ? data.length : 0);
    if (data.length < needed)
      throw damaged(file, `has ${data.length} bytes, and should have at least ${needed}`);
    if (log.hasGap || log.validBytes < needed) throw corrupt(file, log);
  }

  if (manifest.validBytes >= manifestData.length) return undefined;
  return () => truncate(manifestFile, manifest.validBytes);
}

function read(file: string, problemIfAbsent: string = 'is missing'): Buffer {
  const data = ifPresent(() => readFileSync(file));
  if (!data) throw damaged(file, problemIfAbsent);
  return data;
}

function corrupt(file: string, { validBytes }: Log): Error {
  return damaged(file, `is corrupt or cut short after byte ${validBytes}`);
}

function numbered(number: number, extension: string): string {
  return `${String(number).padStart(6, '0')}.${extension}`;
}
