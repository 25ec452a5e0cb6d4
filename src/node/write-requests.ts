import { GridError } from '../base/errors.ts';
import { LIMITS } from '../base/limits.ts';
import type { WriteRequest } from '../commit/context.ts';
import { checkLoadStep } from '../commit/loads/order-check.ts';
import type { RowWriteRequest } from '../commit/row-write.ts';
import { checkStep } from '../commit/step-validator.ts';
import type { Leadership } from '../partition/leadership.ts';
import { type ASK, type Asking, MUTATE, type Mutation } from '../wire/requests.ts';
import { isTransactionStep } from '../wire/transactions.ts';
import { startProcedure } from './code/requests.ts';
import { malformed, type Replies, type Serving } from './serving.ts';
import type { SocketPlans } from './socket-plans.ts';

/** The client puts the method, table and row before the user's key. */
const LONGEST_IDEMPOTENCY_KEY = 2 * LIMITS.idempotencyKeyLength;

/** Checks and starts one client's requests that change a partition which this node leads. */
export class WriteRequests {
  /** The lowest write number that the client still waited for when it sent its latest frame. */
  floor: number = 0;
  private readonly node: Serving;
  private readonly replies: Replies;
  private readonly client: string;
  private readonly plans: SocketPlans;

  constructor(node: Serving, replies: Replies, client: string, plans: SocketPlans) {
    this.node = node;
    this.replies = replies;
    this.client = client;
    this.plans = plans;
  }

  write([, id, writeNumber, partition, mutation, key]: Asking<typeof ASK.write>): void {
    const { validator, writes, store } = this.node;
    const request = this.requestOf(id, writeNumber, key);
    let rowWrite: RowWriteRequest | undefined;
    try {
      if (isTransactionStep(mutation)) checkStep(validator, mutation, partition);
      else rowWrite = this.rowWriteOf(request, mutation, partition);
    } catch (cause) {
      // With only one schema so far, no earlier attempt can have passed.
      if (store.schema.version === 0) throw asMalformed(cause);
      return writes.submitFailed(partition, request, asMalformed(cause));
    }
    if (isTransactionStep(mutation)) writes.submitStep(partition, request, mutation);
    else writes.submit(partition, rowWrite!);
  }

  call([, id, writeNumber, partition, call, key]: Asking<typeof ASK.call>): void {
    startProcedure(this.node, partition, this.requestOf(id, writeNumber, key), call);
  }

  load(leadership: Leadership, [, id, partition, step]: Asking<typeof ASK.load>): void {
    try {
      checkLoadStep(this.node.store, step, partition);
    } catch (cause) {
      throw asMalformed(cause);
    }
    this.node.loads.handle(leadership, this.replies, id, step);
  }

  private requestOf(id: number, writeNumber: number, key: string | null | undefined): WriteRequest {
    const idempotencyKey = key ?? null;
    const isKey = idempotencyKey === null || (typeof key === 'string' && key.length <= LONGEST_IDEMPOTENCY_KEY);
    if (!Number.isSafeInteger(writeNumber) || !isKey) throw malformed('write');
    return { responder: this.replies, id, client: this.client, writeNumber, floor: this.floor, idempotencyKey };
  }

  private rowWriteOf(request: WriteRequest, mutation: Mutation, partition: number): RowWriteRequest {
    const { responder, id, client, writeNumber, floor, idempotencyKey } = request;
    const table = this.node.validator.check(mutation, partition);
    const where = mutation[0] === MUTATE.update || mutation[0] === MUTATE.delete ? mutation[2].where : undefined;
    const filter = where === undefined ? undefined : ([this.plans.get(where[0], where[1]), where[1]] as const);
    if (filter !== undefined && filter[0].table !== table) throw malformed('filter');
    return { responder, id, client, writeNumber, floor, idempotencyKey, table, mutation, filter };
  }
}

/** A write may be of any shape at all, so whatever its check throws only means that it is malformed. */
function asMalformed(cause: unknown): GridError {
  return cause instanceof GridError ? cause : malformed('write');
}
