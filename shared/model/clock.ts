/**
 * Time inside an operation. Durations are in nominal seconds, and a time scale of N makes them pass N times faster.
 * The sandbox and the demo use that to speed things up.
 */
export class Clock {
  readonly timeScale: number;
  /** Milliseconds since the epoch. */
  readonly now: () => number;

  constructor(timeScale: number = 1, now: () => number = Date.now) {
    this.timeScale = timeScale;
    this.now = now;
  }

  after(seconds: number, start: number = this.now()): number {
    return Math.ceil(start + (seconds * 1000) / this.timeScale);
  }

  secondsSince(instant: number): number {
    return ((this.now() - instant) * this.timeScale) / 1000;
  }

  secondsUntil(instant: number): number {
    return -this.secondsSince(instant);
  }
}

export function isoTime(instant: number): string {
  return new Date(instant).toISOString();
}

/** The date in UTC, such as `2027-01-31`. */
export function isoDay(instant: number): string {
  return isoTime(instant).slice(0, 'YYYY-MM-DD'.length);
}
