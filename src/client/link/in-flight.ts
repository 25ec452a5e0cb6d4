import type { Call } from './call.ts';

/**
 * The requests on one socket that have had no reply, by id, from 1. An id is free again only once its reply has come.
 * It is not a Map, whose discarded tables keep settled calls alive long enough to be promoted to the old generation.
 */
export class InFlight {
  /** Calls that still want their replies. */
  size: number = 0;
  /** Null where the call was given up, undefined where the id is free. */
  private readonly calls: (Call | null | undefined)[] = [undefined];
  private readonly freeIds: number[] = [];

  add(call: Call): number {
    const id = this.freeIds.pop() ?? this.calls.length;
    this.calls[id] = call;
    this.size++;
    return id;
  }

  giveUp(id: number): void {
    this.calls[id] = null;
    this.size--;
  }

  /** The call that a reply is for, unless it was given up. */
  take(id: number): Call | undefined {
    const call = this.calls[id];
    if (call === undefined) return undefined;
    this.calls[id] = undefined;
    this.freeIds.push(id);
    if (call === null) return undefined;
    this.size--;
    return call;
  }

  all(): Call[] {
    return this.calls.flatMap((call) => call ?? []);
  }
}
