/** Puts the process's time and randomness under the seed's control, for the product and its libraries alike. */
import crypto from 'node:crypto';
import { syncBuiltinESMExports } from 'node:module';
import { LRUCache } from 'lru-cache';
import type { Chance } from './chance.ts';
import type { Scheduler, Timer } from './scheduler.ts';

export class Globals {
  readonly #undo: (() => void)[] = [];

  replace(owner: object, members: Record<string, unknown>) {
    const originals = Object.fromEntries(Object.keys(members).map((name) => [name, owner[name]]));
    this.#undo.push(() => Object.assign(owner, originals));
    Object.assign(owner, members);
    syncBuiltinESMExports();
  }

  restore() {
    for (const undo of this.#undo.splice(0).reverse()) undo();
    syncBuiltinESMExports();
  }

  /** Wait states, the machines' retries, the SDK's backoff and every timeout become events of the scheduler. */
  useClock(scheduler: Scheduler) {
    const now = () => scheduler.now;
    this.replace(globalThis, {
      setTimeout: (run: (...args: unknown[]) => unknown, milliseconds = 0, ...args: unknown[]) =>
        scheduler.after(milliseconds, () => void run(...args)),
      clearTimeout: (timer: Timer) => scheduler.cancel(timer),
      Date: new Proxy(Date, {
        construct: (real, args, target) => Reflect.construct(real, args.length > 0 ? args : [now()], target),
        get: (real, name) => (name === 'now' ? now : Reflect.get(real, name)),
      }),
    });
    this.replace(AbortSignal, {
      timeout(milliseconds: number) {
        const controller = new AbortController();
        scheduler.after(milliseconds, () => controller.abort(new DOMException('Timed out', 'TimeoutError')));
        return controller.signal;
      },
    });
  }

  useChance(chance: Chance) {
    this.replace(Math, { random: chance.next });
    this.replace(crypto, {
      randomBytes: (count: number) => chance.bytes(count),
      randomUUID: () =>
        crypto
          .createHash('md5')
          .update(String(chance.next()))
          .digest('hex')
          .replace(/(.{8})(.{4}).(.{3}).(.{3})/, '$1-$2-4$3-8$4-'),
    });
  }

  /** Drivers cache logins and lists in their modules. A run must not find what the one before it left. */
  emptyCachesAfterwards() {
    const caches = new Set<LRUCache<any, any>>();
    const set = Reflect.get(LRUCache.prototype, 'set');
    this.replace(LRUCache.prototype, {
      set(this: LRUCache<any, any>, ...args: unknown[]) {
        caches.add(this);
        return Reflect.apply(set, this, args);
      },
    });
    this.#undo.push(() => caches.forEach((cache) => cache.clear()));
  }
}
