/** Two searches whose time is linear in the text, however many strings they search for. */

const MULTIPLIER = 0x01_00_01_93;

/** Finds the substrings of at least `width` characters that a text shares with any of a set of strings. */
export class SharedStretches {
  readonly #width: number;
  readonly #all: string;
  /** For each place in `#all`, the index of its string. */
  readonly #owners: Int32Array;
  /** An open-addressing hash table. Each slot holds a window's position in `#all` plus one, or 0 if it is free. */
  readonly #slots: Int32Array;

  constructor(strings: readonly string[], width: number) {
    this.#width = width;
    this.#all = strings.join('');
    this.#owners = new Int32Array(this.#all.length);
    this.#slots = new Int32Array(2 ** bitsFor(this.#all.length));
    let offset = 0;
    strings.forEach((string, index) => {
      this.#owners.fill(index, offset, offset + string.length);
      this.#eachWindow(string, (at, slot) => void (this.#slots[slot] ||= offset + at + 1));
      offset += string.length;
    });
  }

  /** `owner` is the index of the string that the stretch's middle belongs to. */
  find(text: string): { start: number; end: number; owner: number }[] {
    const runs: { start: number; end: number; places: number[] }[] = [];
    this.#eachWindow(text, (at, slot) => {
      const place = (this.#slots[slot] ?? 0) - 1;
      if (place < 0) return;
      let run = runs.at(-1);
      if (!run || at >= run.end) runs.push((run = { start: at, end: at, places: [] }));
      run.end = at + this.#width;
      run.places.push(place);
    });
    return runs.map(({ start, end, places }) => ({
      start,
      end,
      owner: this.#owners[places[places.length >> 1] ?? 0] ?? 0,
    }));
  }

  /** Gives each window's slot: the one that holds an equal window, or else a free one. */
  #eachWindow(text: string, visit: (at: number, slot: number) => void): void {
    const [width, slots] = [this.#width, this.#slots];
    const shift = Math.clz32(slots.length - 1);
    let leaving = 1;
    for (let power = 0; power < width; power += 1) leaving = Math.imul(leaving, MULTIPLIER);
    let hash = 0;
    for (let end = 0; end < text.length; end += 1) {
      const at = end + 1 - width;
      hash = (Math.imul(hash, MULTIPLIER) + text.charCodeAt(end)) | 0;
      if (at > 0) hash = (hash - Math.imul(leaving, text.charCodeAt(at - 1))) | 0;
      if (at < 0) continue;
      let slot = spread(hash) >>> shift;
      while (slots[slot] && !this.#isAt((slots[slot] ?? 0) - 1, text, at)) slot = (slot + 1) % slots.length;
      visit(at, slot);
    }
  }

  #isAt(place: number, text: string, at: number): boolean {
    for (let index = 0; index < this.#width; index += 1)
      if (this.#all.charCodeAt(place + index) !== text.charCodeAt(at + index)) return false;
    return true;
  }
}

const [GOES_ON, ENDS] = [1, 2];

/** Finds every occurrence of a set of short strings. */
export class ShortStrings<Value> {
  readonly #values = new Map<string, Value[]>();
  /**
   * Indexed by the hash of every prefix of every string, so that most positions are ruled out after a few characters.
   */
  readonly #flags: Uint8Array;
  readonly #longest: number;

  constructor(entries: readonly (readonly [string, Value])[]) {
    this.#longest = entries.reduce((longest, [string]) => Math.max(longest, string.length), 0);
    this.#flags = new Uint8Array(2 ** bitsFor(entries.length * this.#longest));
    const shift = Math.clz32(this.#flags.length - 1);
    for (const [string, value] of entries) {
      const values = this.#values.get(string) ?? [];
      this.#values.set(string, values);
      values.push(value);
      for (let at = 0, hash = 1; at < string.length; at += 1) {
        hash = spread(hash + string.charCodeAt(at));
        const slot = hash >>> shift;
        this.#flags[slot] = (this.#flags[slot] ?? 0) | (at + 1 < string.length ? GOES_ON : ENDS);
      }
    }
  }

  /** `isWanted` lets the caller skip the lookup of an occurrence that it does not need. */
  find(
    text: string,
    visit: (start: number, end: number, values: Value[]) => void,
    isWanted: (start: number, end: number) => boolean = () => true,
  ): void {
    const shift = Math.clz32(this.#flags.length - 1);
    for (let start = 0; start < text.length; start += 1) {
      const last = Math.min(text.length, start + this.#longest);
      for (let end = start + 1, hash = 1; end <= last; end += 1) {
        hash = spread(hash + text.charCodeAt(end - 1));
        const flags = this.#flags[hash >>> shift] ?? 0;
        const values = flags & ENDS && isWanted(start, end) && this.#values.get(text.slice(start, end));
        if (values) visit(start, end, values);
        if (!(flags & GOES_ON)) break;
      }
    }
  }
}

/** The number of index bits that keeps a hash table at most a quarter full. */
function bitsFor(entries: number): number {
  return 34 - Math.clz32(entries + 256);
}

function spread(hash: number): number {
  return Math.imul(hash ^ (hash >>> 15), 0x9e_37_79_b1);
}
