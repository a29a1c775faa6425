import { open } from 'node:fs/promises';

/** Creating, renaming or removing a file survives a power cut only after its folder is synced. */
export async function syncFolder(folder: string): Promise<void> {
  // Windows cannot sync a folder.
  if (process.platform === 'win32') return;
  const handle = await open(folder, 'r');
  await handle.sync().finally(() => handle.close());
}
