/** The virtual clock. One event runs at a time, and time jumps to the next once the process has come to rest. */
import { setImmediate as atRest } from 'node:timers/promises';
import type { Chance } from './chance.ts';

export const START = Date.UTC(2030, 0, 7, 12);

export interface Timer {
  readonly at: number;
  readonly run: () => unknown;
}

export class Scheduler {
  now = START;
  readonly #chance: Chance;
  /** Soonest first. */
  readonly #timers: Timer[] = [];
  readonly #watchers = new Set<(label: string) => boolean>();

  constructor(chance: Chance) {
    this.#chance = chance;
  }

  after(milliseconds: number, run: () => unknown): Timer {
    const timer = { at: this.now + Math.ceil(milliseconds), run };
    this.#timers.splice(this.#timers.findLastIndex(({ at }) => at <= timer.at) + 1, 0, timer);
    return timer;
  }

  cancel(timer: Timer) {
    const index = this.#timers.indexOf(timer);
    if (index >= 0) this.#timers.splice(index, 1);
  }

  sleep(seconds: number) {
    return new Promise<void>((resolve) => this.after(seconds * 1000, resolve));
  }

  /** Parks a call for a seeded time, in which anyone else may run. Nobody else runs while it is served. */
  park<Result>(label: string, serve: () => Promise<Result>, extraMilliseconds = 0): Promise<Result> {
    const isAwaited = [...this.#watchers].filter((watcher) => watcher(label)).length > 0;
    const isSlow = this.#chance.happens(isAwaited ? 0.7 : 0.02);
    const delay = this.#chance.between(1, isSlow ? 1000 : 30) + extraMilliseconds;
    return new Promise((resolve, reject) => this.after(delay, () => serve().then(resolve, reject)));
  }

  /**
   * Resolves while the `count`th matching call from now is parked, or after `seconds`. Actors that only slept
   * would nearly always find Slipway in a Wait state, and race with nothing.
   */
  duringCall(pattern: RegExp, count: number, seconds: number) {
    return new Promise<void>((resolve) => {
      let left = count;
      const wake = () => {
        this.#watchers.delete(watcher);
        resolve();
      };
      const watcher = (label: string) => {
        if (pattern.test(label)) left -= 1;
        if (left === 0) wake();
        return left === 0;
      };
      this.#watchers.add(watcher);
      this.after(seconds * 1000, wake);
    });
  }

  /** Runs events until `story` ends. `betweenEvents` sees a world that stands still. */
  async run(story: Promise<void>, betweenEvents: () => Promise<void>) {
    const state = { hasEnded: false };
    const end = () => void (state.hasEnded = true);
    story.then(end, end);
    await atRest();
    while (!state.hasEnded) {
      const timer = this.#timers.shift()!;
      this.now = timer.at;
      await timer.run();
      await atRest();
      await betweenEvents();
    }
    return story;
  }
}
