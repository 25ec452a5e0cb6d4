import type { Params } from '../../plan/plan.ts';
import type { Cells } from '../../schema/cell.ts';
import type { SchemaJSON } from '../../schema/json.ts';
import type { TailAsked } from '../../wire/analytics.ts';
import type { ChangesAsked } from '../../wire/changes.ts';
import type { JobStep, ProcedureCall } from '../../wire/code.ts';
import type { InspectOrder } from '../../wire/inspect.ts';
import type { LoadStep } from '../../wire/loads.ts';
import type { MigrateOrder } from '../../wire/migrations.ts';
import type { PinOrder, When } from '../../wire/moments.ts';
import { ASK, MUTATE, type Mutation, type Request } from '../../wire/requests.ts';
import type { AnswerReader, Budget, Statement } from '../cluster-link.ts';

/** Partitions that one node leads under the map of `epoch`. */
export interface Group {
  readonly partitions: readonly number[];
  readonly epoch: number;
  /** They are all that it leads. */
  readonly whole: boolean;
}

/** A partition's leader, a group's leader, the node with this id, or any node. */
export type Destination = number | Group | string | null;

export type Ask = Exclude<(typeof ASK)[keyof typeof ASK], typeof ASK.prepare | typeof ASK.cancel>;

export interface HomeKeys {
  readonly table: number;
  readonly keys: Cells;
}

/** What its kind of request takes. A pause has text, which opens the message if it fails. */
export type Body = object | number | string | null;

/** What a call is waiting on. */
export interface Carrier {
  readonly node: string;
  /** It has owed a reply for so long that a call which any node can answer should go elsewhere. */
  readonly suspect: boolean;
  /** Gives the call up: it will not be sent, and its reply will be ignored. */
  withdraw(call: Call): void;
}

export const NO_PARAMS: Params = [];
export const UNSENT = -1;

function ignore(): void {}

/** One request, through all its attempts. Every kind has this one shape, so the code that moves them is monomorphic. */
export class Call {
  /** Null for a pause, which sends nothing and ends at `retryAt`. */
  readonly ask: Ask | null;
  readonly to: Destination;
  body: Body;
  readonly read: AnswerReader<unknown>;
  readonly budget: Budget;
  statement: Statement | undefined = undefined;
  params: Params = NO_PARAMS;
  when: When | undefined = undefined;
  writeNumber: number = 0;
  idempotencyKey: string | undefined = undefined;
  /** Roughly its size on the wire. */
  bytes: number = 0;
  resolve: (value: never) => void = ignore;
  reject: (error: unknown) => void = ignore;

  /** Undefined while it waits for a leader, a socket or `retryAt`. */
  carrier: Carrier | undefined = undefined;
  /** Of the attempt in flight. */
  requestId: number = UNSENT;
  /** An attempt was sent and never refused, so a write may have been applied. */
  inDoubt: boolean = false;
  setbacks: number = 0;
  lastSetback: string | undefined = undefined;
  retryAt: number = 0;
  waitedMs: number = 0;
  /** The same for all the shares of one query. */
  serial: number = 0;

  open: boolean = false;
  previous: Call | undefined = undefined;
  next: Call | undefined = undefined;

  constructor(ask: Ask | null, to: Destination, body: Body, read: AnswerReader<unknown>, budget: Budget) {
    this.ask = ask;
    this.to = to;
    this.body = body;
    this.read = read;
    this.budget = budget;
  }
}

export function isWrite({ ask }: Call): boolean {
  return ask === ASK.write || ask === ASK.call;
}

/** The step spreads any run of queries, or of one query's attempts, evenly over the ranks. */
const RANKS = 256;
const RANK_STEP = 159;

/**
 * Each attempt draws again, or a busy node would pass a query over until it timed out. The lowest draw counts, since
 * other nodes may have done their shares by it.
 */
export function rankOf({ serial, setbacks }: Pick<Call, 'serial' | 'setbacks'>): number {
  let rank = RANKS;
  for (let draw = 0; draw <= setbacks && rank > 0; draw++) rank = Math.min(rank, ((serial + draw) * RANK_STEP) % RANKS);
  return rank;
}

/** `planId` names the call's statement on the socket, and `epoch` is the frame's. */
export function requestOf(call: Call, planId: number, epoch: number): Request {
  const { ask, requestId, body } = call;
  switch (ask) {
    case ASK.get:
      return typeof call.to === 'number'
        ? [ask, requestId, planId, body as Cells, call.params]
        : [ask, requestId, planId, body as Cells, call.params, call.when ?? null, (call.to as Group).partitions];
    case ASK.write: {
      const mutation = call.statement ? filtered(body as Mutation, planId, call.params) : (body as Mutation);
      return call.idempotencyKey === undefined
        ? [ask, requestId, call.writeNumber, call.to as number, mutation]
        : [ask, requestId, call.writeNumber, call.to as number, mutation, call.idempotencyKey];
    }
    case ASK.read: {
      const group = call.to as Group;
      const implied = group.whole && group.epoch === epoch && call.setbacks === 0;
      return [ask, requestId, planId, implied ? null : group.partitions, call.params, call.when ?? null, rankOf(call)];
    }
    case ASK.holders:
      return [ask, requestId, (body as HomeKeys).table, (body as HomeKeys).keys];
    case ASK.load:
      return [ask, requestId, call.to as number, body as LoadStep];
    case ASK.call: {
      const first = body as ProcedureCall;
      const sent: ProcedureCall = call.inDoubt ? [first[0], first[1], true] : first;
      return [ask, requestId, call.writeNumber, call.to as number, sent, call.idempotencyKey ?? null];
    }
    case ASK.job:
      return [ask, requestId, body as JobStep];
    case ASK.pin:
      return [ask, requestId, body as PinOrder];
    case ASK.inspect:
      return [ask, requestId, body as InspectOrder];
    case ASK.tail:
      return [ask, requestId, body as TailAsked];
    case ASK.migrate:
      return [ask, requestId, call.to as number, body as MigrateOrder];
    case ASK.archive:
      return [ask, requestId, body];
    case ASK.changes:
      return [ask, requestId, (call.to as Group).partitions, body as ChangesAsked];
    case ASK.map:
      return [ask, requestId, body as number];
    case ASK.schema:
      return [ask, requestId, body as SchemaJSON];
    default:
      return [ask!, requestId];
  }
}

function filtered(mutation: Mutation, planId: number, params: Params): Mutation {
  if (mutation[0] !== MUTATE.update && mutation[0] !== MUTATE.delete) return mutation;
  const target = { ...mutation[2], where: [planId, params] as const };
  return mutation[0] === MUTATE.update
    ? [MUTATE.update, mutation[1], target, mutation[3], mutation[4]]
    : [MUTATE.delete, mutation[1], target];
}
