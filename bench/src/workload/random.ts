function mix(value: number): number {
  value = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  value = Math.imul(value ^ (value >>> 13), 0xc2b2ae35);
  return value ^ (value >>> 16);
}

/** A stream that depends only on its three numbers, so any row can be made again without keeping it. */
export class Random {
  private state: number;

  constructor(seed: number, stream: number, id: number) {
    this.state = mix(mix(mix(seed) + stream) + id);
  }

  fraction(): number {
    this.state = (this.state + 0x9e3779b9) | 0;
    return (mix(this.state) >>> 0) / 2 ** 32;
  }

  /** From 1 to `most`. */
  upTo(most: number): number {
    return 1 + Math.floor(this.fraction() * most);
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.upTo(choices.length) - 1];
  }
}

const ZIPF_EXPONENT = 0.99;
/** A prime above any table's size: multiplying by it scatters the popular ids over the table. */
const SCATTER = 179_424_673;

/** Ids from 1 to `count`, with Zipf-distributed popularity. */
export class Zipf {
  private readonly cumulative: Float64Array;

  constructor(count: number) {
    let total = 0;
    this.cumulative = new Float64Array(count).map((_, rank) => (total += (rank + 1) ** -ZIPF_EXPONENT));
  }

  /** Rank 0 is the most popular. */
  idAt(rank: number): number {
    return 1 + (((rank + 1) * SCATTER) % this.cumulative.length);
  }

  draw(random: Random): number {
    let low = 0;
    let high = this.cumulative.length - 1;
    const point = random.fraction() * this.cumulative[high];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.cumulative[middle] > point) high = middle;
      else low = middle + 1;
    }
    return this.idAt(low);
  }
}

/** Hands out the values in turn, for ever. */
export function cycle<T>(values: readonly T[]): () => T {
  let next = 0;
  return () => values[next++ % values.length];
}
