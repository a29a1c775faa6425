import { setImmediate } from 'node:timers/promises';

/**
 * Runs one write at a time. What arrives meanwhile goes into the next, so that many callers share one sync. The
 * returned function resolves once its item is written, and rejects if its group's write fails.
 */
export function groupCommit<Item>(write: (items: Item[]) => Promise<void>): (item: Item) => Promise<void> {
  const waiting: Item[] = [];
  let written = Promise.resolve();
  async function writeWaiting(): Promise<void> {
    await setImmediate();
    await write(waiting.splice(0));
  }
  return (item) => {
    if (waiting.length === 0) written = written.then(writeWaiting, writeWaiting);
    waiting.push(item);
    return written;
  };
}
