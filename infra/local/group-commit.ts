import { setImmediate } from 'node:timers/promises';

/** Runs one write at a time. What arrives meanwhile goes into the next, so that many callers share one sync. */
export class GroupCommit<Item> {
  readonly #write: (items: Item[]) => Promise<void>;
  #next: { readonly items: Item[]; readonly written: Promise<void> } | undefined;
  #last: Promise<unknown> = Promise.resolve();

  constructor(write: (items: Item[]) => Promise<void>) {
    this.#write = write;
  }

  /** Resolves once the item is written, and rejects if its group's write fails. */
  add(item: Item): Promise<void> {
    if (!this.#next) {
      const items: Item[] = [];
      const written = this.#last.then(async () => {
        await setImmediate();
        this.#next = undefined;
        await this.#write(items);
      });
      this.#next = { items, written };
      this.#last = written.catch(() => undefined);
    }
    this.#next.items.push(item);
    return this.#next.written;
  }

  /** Resolves when all that was added so far has been written, or has failed. */
  async settled(): Promise<void> {
    await this.#last;
  }
}
