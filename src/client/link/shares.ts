import type { Group } from './call.ts';
import { type Dispatcher, REGROUP } from './dispatcher.ts';

/** Those of a fan-out's items that one node serves. */
export interface Share extends Group {
  readonly partitions: number[];
  readonly items: number[];
}

/** Spreads a call over the leaders of its partitions. */
export class Shares {
  private readonly dispatcher: Dispatcher;
  private everything: readonly Share[] = [];

  constructor(dispatcher: Dispatcher) {
    this.dispatcher = dispatcher;
  }

  /** Asks for each share, and splits again any whose partitions have parted since. */
  async ask<T>(
    shares: readonly Share[],
    ask: (share: Share) => Promise<T | typeof REGROUP>,
  ): Promise<(readonly [Share, T])[]> {
    const parts = shares.map(async (share) => {
      const answer = await ask(share);
      if (answer !== REGROUP) return [[share, answer] as const];
      return this.ask(this.of(share.partitions, share.items), ask);
    });
    return parts.length === 1 ? parts[0] : (await Promise.all(parts)).flat();
  }

  /** Item `items[i]`, or simply `i`, is in `partitions[i]`. */
  of(partitions: readonly number[], items?: readonly number[]): Share[] {
    const { epoch, partitions: entries } = this.dispatcher.map;
    const shares = new Map<string | null, Share>();
    partitions.forEach((partition, at) => {
      const { leader } = entries[partition];
      let share = shares.get(leader);
      if (!share) shares.set(leader, (share = { partitions: [], epoch, whole: false, items: [] }));
      share.partitions.push(partition);
      share.items.push(items ? items[at] : at);
    });
    return [...shares.values()];
  }

  ofEverything(): readonly Share[] {
    if (this.everything[0]?.epoch !== this.dispatcher.map.epoch) {
      this.everything = this.of([...this.dispatcher.map.partitions.keys()]).map((share) => ({ ...share, whole: true }));
    }
    return this.everything;
  }
}
