import { messageOf, SlipwayError } from '../../shared/model/errors.ts';
import { writeSynced, type DynaliteStore, type Write } from './dynalite.ts';
import { GroupCommit } from './group-commit.ts';
import type { LogLengthsWriter } from './log-lengths.ts';

/**
 * Writes to a table in a folder, and acknowledges only what is on disk. The first error is final: LevelDB
 * would append after the half-written record, and the next start could read none of that.
 */
export class TableWriter {
  readonly #commits: GroupCommit<Write>;
  readonly #lengths: LogLengthsWriter;
  #failure: SlipwayError | undefined;
  #isClosed = false;

  constructor(store: DynaliteStore, lengths: LogLengthsWriter, onFailure?: (error: SlipwayError) => void) {
    this.#lengths = lengths;
    this.#commits = new GroupCommit(async (writes) => {
      if (this.#failure) throw this.#failure;
      try {
        await writeSynced(store, writes);
        await lengths.record();
      } catch (error) {
        this.#failure = cannotWrite(store.db.location, error);
        onFailure?.(this.#failure);
        throw this.#failure;
      }
    });
  }

  get failure(): SlipwayError | undefined {
    return this.#failure;
  }

  write(write: Write): Promise<void> {
    if (this.#isClosed) return Promise.reject(new SlipwayError('unavailable', 'The service is stopping.'));
    return this.#commits.add(write);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#commits.settled();
    await this.#lengths.close();
  }
}

export function cannotWrite(folder: string, cause: unknown): SlipwayError {
  return new SlipwayError(
    'unavailable',
    `Slipway has stopped, as it cannot write to ${folder} (${messageOf(cause)}). ` +
      'Free some space or repair the disk, and run `slipway serve` again. Open operations will continue.',
  );
}
