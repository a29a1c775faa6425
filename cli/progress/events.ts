/** Turns states that are seen again and again into events: never the same line twice in a row for one subject. */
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
