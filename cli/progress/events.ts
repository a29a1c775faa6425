/** Turns polled states into events, by dropping a line that repeats the previous one for the same subject. */
export class EventLog {
  readonly #print: (line: string) => void;
  readonly #lastLines = new Map<string, string | undefined>();

  constructor(print: (line: string) => void) {
    this.#print = print;
  }

  report(subject: string, line: string | undefined): void {
    if (line && line !== this.#lastLines.get(subject)) this.#print(line);
    this.#lastLines.set(subject, line);
  }
}
