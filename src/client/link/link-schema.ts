import type { Mutation } from '../../wire/requests.ts';
import type { TransactionStep } from '../../wire/transactions.ts';
import type { Call } from './call.ts';

/** What keeps a link's tables at the version of the schema that its map has. */
export interface LinkSchema {
  readonly version: number;
  mapChanged(): void;
  /** A mutation that may have been made for an earlier version, as it is in this one. */
  fit(mutation: Mutation): Mutation;
  /** A write that was under way as the map changed, as it is to be sent from now on. */
  amend(write: Mutation | TransactionStep): Mutation | TransactionStep;
  /** Makes anew a write that its node has found outdated, and so has not applied and never will. */
  redo(call: Call): Promise<unknown>;
}
