/** Writes simulators' files in the background, many to one sync, so that the disk never holds up the process. */
import { rename, rm, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { groupCommit } from '../../model/group-commit.ts';
import { syncFolder } from '../../model/sync-folder.ts';

/** By path: what to do to it before its folder is synced. */
type Change = [path: string, apply: () => Promise<void>];

const commit = groupCommit<Change>(async (changes) => {
  const latest = new Map(changes);
  await Promise.all([...latest.values()].map((apply) => apply()));
  await Promise.all([...new Set([...latest.keys()].map((path) => dirname(path)))].map(syncFolder));
});

let lastWrite: Promise<void> | undefined;

/** Replaces the file in one rename. */
export function writeSoon(file: string, content: string): void {
  enqueue(file, async () => {
    await writeFile(`${file}.new`, content, { mode: 0o600, flush: true });
    await rename(`${file}.new`, file);
  });
}

export function removeSoon(file: string): void {
  enqueue(file, () => rm(file, { force: true }));
}

/** For a folder that has just been made. */
export function syncSoon(folder: string): void {
  enqueue(folder, () => Promise.resolve());
}

/** Runs `work`, and resolves once the records that it saved are on disk. A simulator responds only after that. */
export async function durably<Result>(work: () => Result | Promise<Result>): Promise<Result> {
  const before = lastWrite;
  const result = await work();
  if (lastWrite !== before) await lastWrite;
  return result;
}

/** Resolves when no write is under way. A simulator waits for this as it closes. */
export async function writesEnded(): Promise<void> {
  await lastWrite?.catch(() => undefined);
}

function enqueue(...change: Change): void {
  // Each change gets a promise of its own, which is how `durably` sees that there was one.
  lastWrite = commit(change).then();
  lastWrite.catch(() => undefined);
}
