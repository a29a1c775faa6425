import { START, type Scheduler } from './scheduler.ts';

/** All that happened in a run, in order. Two runs of one seed have the same lines. */
export class Trace {
  readonly lines: string[] = [];
  /** How often each fault struck, each request was accepted and each outcome came about. */
  readonly tally = new Map<string, number>();
  readonly #scheduler: Scheduler;

  constructor(scheduler: Scheduler) {
    this.#scheduler = scheduler;
  }

  note(text: string) {
    this.lines.push(`${timeOf(this.#scheduler.now)} ${text}`);
  }

  /** One call or invocation. A replay shows these only when asked to. */
  detail(text: string) {
    this.note(`${DETAIL}${text}`);
  }

  count(what: string) {
    this.tally.set(what, (this.tally.get(what) ?? 0) + 1);
  }
}

export const DETAIL = '  · ';

/** Time since the run began. */
export function timeOf(instant: number) {
  return new Date(instant - START).toISOString().slice(11, 23);
}
