import type { Home } from '../connected/home.ts';
import type { RowChecker } from '../engine/contract.ts';
import type { FullNodes } from '../partition/full-nodes.ts';
import type { Outcome } from '../wire/requests.ts';
import type { Lane } from './lane.ts';
import type { Recorder } from './record.ts';
import type { Settlement } from './settlement.ts';

export interface Responder {
  reply(id: number, outcome: Outcome, payload: unknown): void;
  /** False once nobody would hear of this write. Under overload, running such writes would starve the others. */
  awaits(writeNumber: number): boolean;
}

/** Who asks for a write, and what makes it apply once. */
export interface WriteRequest {
  readonly responder: Responder;
  readonly id: number;
  /** Null for the node's own writes, which nobody retries. */
  readonly client: string | null;
  readonly writeNumber: number;
  readonly floor: number;
  readonly idempotencyKey: string | null;
}

export interface WriteContext extends Recorder {
  readonly settlement: Settlement;
  readonly fullNodes: FullNodes;
  readonly checkers: readonly (RowChecker | undefined)[];
  laneOf(home: Home): Lane;
}
