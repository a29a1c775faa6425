import { EventEmitter, once } from 'node:events';
import { readFile, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import type { Log } from '../../shared/engine/runtime.ts';
import { messageOf, tryOrUndefined } from '../../shared/model/errors.ts';
import type { SlipwayEvent } from '../../shared/model/events.ts';
import { DAY_MS } from '../../shared/model/milliseconds.ts';
import { notificationOf } from '../../shared/model/notification.ts';
import { fileNameFor, makePrivateFolder, namesIn, writePrivateFile } from './private-files.ts';
import { postToWebhook, type WebhookFailure } from './webhook.ts';

const LONGEST_BACKOFF_SECONDS = 300;
/** So that one notification that always fails cannot block the others for ever. */
const GIVE_UP_AFTER_MS = 3 * DAY_MS;

/**
 * Posts the events that need a person to a webhook, oldest first. Each waits as a file until it is delivered, so the
 * webhook holds up no operation and a restart loses nothing.
 */
export class WebhookNotifier {
  readonly #url: string;
  readonly #folder: string;
  readonly #log: Log;
  readonly #arrivals = new EventEmitter();
  /** The engine may publish an event twice. */
  readonly #queued = new LRUCache<string, true>({ max: 10_000 });

  constructor(url: string, folder: string, log: Log) {
    this.#url = url;
    this.#folder = folder;
    this.#log = log;
  }

  /** Resolves once the events are on disk. */
  async queue(events: readonly SlipwayEvent[]): Promise<void> {
    for (const event of events) {
      if (!event.needsPerson || this.#queued.has(event.id)) continue;
      await makePrivateFolder(this.#folder);
      const name = `${fileNameFor(`${Date.parse(event.time)}-${event.id}`)}.json`;
      await writePrivateFile(join(this.#folder, name), JSON.stringify(event));
      this.#queued.set(event.id, true);
      this.#arrivals.emit('queued');
    }
  }

  /** Starts delivering, and returns the function that stops it. */
  start(): () => Promise<void> {
    const stop = new AbortController();
    const delivering = this.#deliverUntil(stop.signal);
    return () => {
      stop.abort();
      return delivering;
    };
  }

  async #deliverUntil(signal: AbortSignal): Promise<void> {
    let failures = 0;
    while (!signal.aborted) {
      const failure = await this.#deliverOldest(signal).catch((error: unknown): WebhookFailure => ({
        reason: messageOf(error),
      }));
      failures = failure ? failures + 1 : 0;
      if (!failure || signal.aborted) continue;

      const backoff = Math.min(2 ** (failures - 1), LONGEST_BACKOFF_SECONDS);
      const seconds = Math.ceil(Math.max(backoff, failure.retryAfterSeconds ?? 0));
      this.#log.warn(`A notification was not posted; trying again in ${seconds} s`, {
        reason: failure.reason,
      });
      await pause(seconds * 1000, undefined, { signal }).catch(() => undefined);
    }
  }

  /** Waits for a notification if there is none. Returns a failure only if it should be tried again. */
  async #deliverOldest(signal: AbortSignal): Promise<WebhookFailure | undefined> {
    const [name] = namesIn(this.#folder)
      .filter((entry) => entry.endsWith('.json'))
      .sort();
    if (name === undefined) return once(this.#arrivals, 'queued', { signal }).then(() => undefined);

    const file = join(this.#folder, name);
    const [text, { mtimeMs }] = await Promise.all([readFile(file, 'utf8'), stat(file)]);
    const notification = tryOrUndefined(() => notificationOf(JSON.parse(text)));
    signal.throwIfAborted();
    const failure = notification
      ? await postToWebhook(this.#url, notification, signal)
      : { reason: `${file} is damaged`, isFinal: true };

    if (failure) {
      const isOverdue = Date.now() - mtimeMs > GIVE_UP_AFTER_MS;
      if (signal.aborted || !(failure.isFinal || isOverdue)) return failure;
      const fields = { reason: failure.reason, notification: notification?.title };
      this.#log.error('A notification was not posted, and will not be tried again', fields);
    }
    await rm(file, { force: true });
    return undefined;
  }
}
