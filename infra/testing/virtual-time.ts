import { valueAt } from '../../shared/model/json.ts';

/** Time that passes only when a machine waits, or a test says so. */
export class VirtualTime {
  #now = Date.UTC(2030, 0, 7, 12);
  #intentsBeingWritten = 0;
  #postponedSeconds = 0;

  /** Milliseconds since the epoch. */
  readonly now = (): number => this.#now;

  pass(seconds: number): void {
    this.#now += seconds * 1000;
  }

  passUntil(instant: number): void {
    this.#now = Math.max(this.#now, instant);
  }

  /**
   * Advances the shared clock for a machine's Wait. A machine that has recorded an intent has ten seconds to send its
   * call, so another machine's Wait is postponed until then.
   */
  wait(seconds: number): void {
    this.#postponedSeconds += seconds;
    if (this.#intentsBeingWritten > 0) return;
    this.pass(this.#postponedSeconds);
    this.#postponedSeconds = 0;
  }

  /** Makes a call to the table. If it records an intent, Waits are postponed until its caller has resumed. */
  async aroundTableCall(input: unknown, call: () => Promise<unknown>): Promise<unknown> {
    if (!valueAt(input, ['Item', 'open', 'M', 'intent', 'M'])) return call();
    this.#intentsBeingWritten += 1;
    return call().finally(() =>
      setImmediate(() => {
        this.#intentsBeingWritten -= 1;
        this.wait(0);
      }),
    );
  }
}
