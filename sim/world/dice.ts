import type { Random } from '../../src/base/host.ts';

/** A seeded source of choices (the sfc32 generator). */
export class Dice implements Random {
  private readonly state: Int32Array;

  constructor(seed: number) {
    this.state = Int32Array.of(0x9e3779b9, Math.floor(seed / 2 ** 32), seed, 1);
    // Neighbouring seeds start alike until their bits have spread.
    for (let round = 0; round < 16; round++) this.fraction();
  }

  fraction(): number {
    const state = this.state;
    const result = (state[0] + state[1] + state[3]++) | 0;
    state[0] = state[1] ^ (state[1] >>> 9);
    state[1] = state[2] + (state[2] << 3);
    state[2] = ((state[2] << 21) | (state[2] >>> 11)) + result;
    return (result >>> 0) / 2 ** 32;
  }

  bytes(count: number): Uint8Array {
    return new Uint8Array(count).map(() => this.int(0, 255));
  }

  /** An independent source, so that one part's draws do not shift another's. */
  fork(): Dice {
    return new Dice(this.int(0, 2 ** 32 - 1));
  }

  chance(probability: number): boolean {
    return this.fraction() < probability;
  }

  between(low: number, high: number): number {
    return low + this.fraction() * (high - low);
  }

  /** Both ends are included. */
  int(low: number, high: number): number {
    return Math.floor(this.between(low, high + 1));
  }

  /** Each order of magnitude between the ends is about as likely as another. */
  spread(low: number, high: number): number {
    return low * (high / low) ** this.fraction();
  }

  pick<T>(items: readonly T[]): T {
    return items[this.int(0, items.length - 1)];
  }

  some<T>(items: readonly T[], probability: number): T[] {
    return items.filter(() => this.chance(probability));
  }

  shuffled<T>(items: readonly T[]): T[] {
    const rest = [...items];
    return items.map(() => rest.splice(this.int(0, rest.length - 1), 1)[0]);
  }

  /**
   * Gives each name its weight, a multiple of it, or none, and returns a way to draw among them. Runs that leave some
   * things out reach states that an even mix of everything rarely does.
   */
  mix<Name extends string>(weights: Readonly<Record<Name, number>>): () => Name {
    const names = Object.keys(weights) as Name[];
    const bag = names.flatMap((name) => Array<Name>(weights[name] * this.pick([0, 1, 1, 1, 4])).fill(name));
    return () => this.pick(bag.length > 0 ? bag : names);
  }
}
