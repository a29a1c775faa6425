import { seeded } from '../../support/random.ts';

/** Seeded choices. Each user has a stream of its own, so that one more draw in one does not move the others. */
export class Chance {
  readonly next: () => number;

  constructor(seed: number, stream: string) {
    this.next = seeded(`${seed}/${stream}`);
  }

  happens(probability: number) {
    return this.next() < probability;
  }

  /** A whole number. Both ends are included. */
  between(lowest: number, highest: number) {
    return lowest + Math.floor(this.next() * (highest - lowest + 1));
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.between(0, items.length - 1)];
  }

  weighted<Name extends string>(weights: Partial<Record<Name, number>>): Name {
    return this.pick(repeated(weights));
  }

  /** Deals every item once before any comes again, so that a short run meets them all. */
  deck<Item>(items: readonly Item[]): () => Item {
    const left: Item[] = [];
    return () => {
      if (left.length === 0) left.push(...items);
      return left.splice(this.between(0, left.length - 1), 1)[0];
    };
  }

  bytes(count: number) {
    return Buffer.from(Array.from({ length: count }, () => this.between(0, 255)));
  }
}

export function repeated<Name extends string>(weights: Partial<Record<Name, number>>): Name[] {
  const entries = Object.entries(weights) as [Name, number][];
  return entries.flatMap(([name, weight]) => Array<Name>(weight).fill(name));
}
