import type { Call, Group } from './call.ts';
import { type Dispatcher, REGROUP } from './dispatcher.ts';

/** Those of a fan-out's items that one node serves. */
export interface Share extends Group {
  readonly partitions: number[];
  readonly items: number[];
}

type CallFor = (share: Share) => Call;

/** Spreads a call over the leaders of its partitions. */
export class Shares {
  private readonly dispatcher: Dispatcher;
  private asked: number = 0;
  private everything: readonly Share[] = [];

  constructor(dispatcher: Dispatcher) {
    this.dispatcher = dispatcher;
  }

  /** The answers in the order of the shares, with several for one whose partitions have parted since. */
  ask<T>(shares: readonly Share[], callFor: CallFor): Promise<T[]> {
    // The calls share this promise, since promises were most of what a small query cost its client.
    return new Promise((resolve, reject) => {
      const calls = shares.map(callFor);
      const answers = calls.map((): T | typeof REGROUP => REGROUP);
      const serial = this.asked++;
      let open = calls.length;
      if (open === 0) resolve([]);
      // V8 puts a function that is written as the value of an assignment to a property in the old generation. There it
      // would keep the answers alive through every minor collection.
      const taking =
        (at: number) =>
        (answer: T | typeof REGROUP): void => {
          answers[at] = answer;
          if (--open > 0) return;
          resolve(answers.includes(REGROUP) ? this.regroup(shares, answers, callFor) : (answers as T[]));
        };
      calls.forEach((call, at) => {
        call.serial = serial;
        call.resolve = taking(at);
        call.reject = reject;
      });
      for (const call of calls) this.dispatcher.launch(call);
    });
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

  private async regroup<T>(shares: readonly Share[], answers: (T | typeof REGROUP)[], callFor: CallFor): Promise<T[]> {
    // The dispatcher may be in the middle of taking up a map.
    await Promise.resolve();
    const parts = answers.map(async (answer, at) =>
      answer === REGROUP ? this.ask<T>(this.of(shares[at].partitions, shares[at].items), callFor) : [answer],
    );
    return (await Promise.all(parts)).flat();
  }
}
