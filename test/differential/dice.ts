/** A small seeded generator (mulberry32), so that a seed replays a case. */
export class Dice {
  private state: number;

  constructor(seed: number) {
    this.state = Math.imul(seed ^ 0x5bd1e995, 0x9e3779b1);
  }

  fraction(): number {
    this.state = (this.state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(this.state ^ (this.state >>> 15), this.state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  }

  /** Both ends are included. */
  between(least: number, most: number): number {
    return least + Math.floor(this.fraction() * (most - least + 1));
  }

  chance(probability: number): boolean {
    return this.fraction() < probability;
  }

  pick<T>(items: readonly T[]): T {
    return items[this.between(0, items.length - 1)];
  }

  times<T>(least: number, most: number, draw: (at: number) => T): T[] {
    return Array.from({ length: this.between(least, most) }, (_, at) => draw(at));
  }

  /** Different items, in a random order. */
  some<T>(items: readonly T[], least: number, most: number): T[] {
    const left = [...items];
    const taken = this.times(least, most, () => left.splice(this.between(0, Math.max(left.length - 1, 0)), 1));
    return taken.flat();
  }
}
