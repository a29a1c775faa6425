import pLimit from 'p-limit';
import type { Clock } from '../../model/clock.ts';
import { SlipwayError, TransientError } from '../../model/errors.ts';
import type { Intent, OpenOperation } from '../../store/open-operation.ts';
import type { Lease } from './lease.ts';

const SEND_WINDOW_SECONDS = 10;
/** A time scale does not speed up the write that opens the window. */
const SHORTEST_WINDOW_MS = 500;

/**
 * Vendors have no fence, and a Lambda that timed out may still be running. So an invocation sends only after
 * winning the intent, and only until `sendBy`. An intent left on the record means that the outcome is unknown.
 */
export class Sender {
  readonly #lease: Lease;
  readonly #clock: Clock;
  readonly #settleSeconds: number;
  readonly #before: OpenOperation;
  readonly #oneAtATime = pLimit(1);
  #intent: Intent | undefined;
  #mayHaveActed = false;
  #isInDoubt = false;
  #anyStartThrew = false;

  constructor(lease: Lease, clock: Clock, settleSeconds: number) {
    this.#lease = lease;
    this.#clock = clock;
    this.#settleSeconds = settleSeconds;
    this.#before = lease.record.open;
  }

  /** Whether anything that this invocation sent took effect, or may have. */
  get mayHaveActed(): boolean {
    return this.#mayHaveActed;
  }

  /** Runs one step's `start`, giving it the function to send through. */
  async during<Result>(
    start: (send: <Sent>(mutation: () => Promise<Sent>) => Promise<Sent>) => Promise<Result>,
  ): Promise<Result> {
    let hasSent = false;
    try {
      return await start(async (mutation) => {
        const sent = await this.#send(mutation);
        hasSent = true;
        return sent;
      });
    } catch (error) {
      this.#anyStartThrew = true;
      // A start that sent and then broke will be called again, and must not trust a poll that is too early.
      this.#isInDoubt ||= hasSent && error instanceof TransientError;
      throw error;
    }
  }

  /** What came of this invocation's sends, for the write that records its results. */
  outcome(): Pick<OpenOperation, 'changed' | 'intent' | 'quietAt'> {
    const { changed, intent: earlier, quietAt } = this.#before;
    const settledAt = this.#clock.after(this.#settleSeconds);
    const doubt = this.#isInDoubt &&
      this.#intent && { ...this.#intent, settledAt: Math.max(this.#intent.settledAt, settledAt) };
    return {
      changed: changed || this.#mayHaveActed,
      quietAt: this.#mayHaveActed ? settledAt : quietAt,
      // An earlier doubt ends only when every start has polled.
      intent: doubt || (this.#anyStartThrew ? earlier : undefined),
    };
  }

  async #send<Sent>(mutation: () => Promise<Sent>): Promise<Sent> {
    const { sendBy } = await this.#oneAtATime(() => this.#claim());
    if (this.#clock.now() > sendBy) {
      throw new TransientError('The table was too slow to record the intent in time.', { hadNoEffect: true });
    }
    try {
      const sent = await mutation();
      this.#mayHaveActed = true;
      return sent;
    } catch (error) {
      const wasRefused = error instanceof TransientError ? error.hadNoEffect : error instanceof SlipwayError;
      if (!wasRefused) this.#mayHaveActed = this.#isInDoubt = true;
      throw error;
    }
  }

  async #claim(): Promise<Intent> {
    const now = this.#clock.now();
    if (this.#intent && now < this.#intent.sendBy - SHORTEST_WINDOW_MS / 2) return this.#intent;
    const sendBy = Math.max(this.#clock.after(SEND_WINDOW_SECONDS), now + SHORTEST_WINDOW_MS);
    const intent = { sendBy, settledAt: this.#clock.after(this.#settleSeconds, sendBy) };
    await this.#lease.apply({ type: 'sending', intent, isFirst: !this.#intent });
    if (this.#lease.record.open.intent?.sendBy !== sendBy)
      throw new TransientError('The operation is being cancelled.', { hadNoEffect: true });
    this.#intent = intent;
    return intent;
  }
}
