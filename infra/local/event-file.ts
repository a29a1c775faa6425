import { open, type FileHandle } from 'node:fs/promises';
import { dirname } from 'node:path';
import { groupCommit } from '../../shared/model/group-commit.ts';
import { syncFolder } from '../../shared/model/sync-folder.ts';

const CHUNK_BYTES = 4096;

/** Returns a function that appends events as lines of JSON, and resolves once they are on disk. */
export function eventAppender(file: string): (events: readonly unknown[]) => Promise<void> {
  const commit = groupCommit<string>(async (lines) => {
    // Opened each time, as the file may be moved away.
    const handle = await open(file, 'a+', 0o600);
    try {
      const stats = await handle.stat();
      const end = await endOfLastLine(handle, stats.size);
      // Half a line, from a full disk or a power cut, would spoil the next one. Its event is sent again.
      if (end < stats.size) await handle.truncate(end);
      if (end === 0) await syncFolder(dirname(file));
      await handle.appendFile(lines.join(''));
      // A link to /dev/null cannot be synced.
      if (stats.isFile()) await handle.datasync();
    } finally {
      await handle.close();
    }
  });
  return (events) => commit(events.map((event) => `${JSON.stringify(event)}\n`).join(''));
}

async function endOfLastLine(handle: FileHandle, size: number): Promise<number> {
  for (let end = size; end > 0; end -= CHUNK_BYTES) {
    const start = Math.max(0, end - CHUNK_BYTES);
    const { buffer } = await handle.read({ buffer: Buffer.alloc(end - start), position: start });
    const newline = buffer.lastIndexOf('\n');
    if (newline >= 0) return start + newline + 1;
  }
  return 0;
}
