import { startJobStep, startProcedure } from './code/requests.ts';
import { refuseUnlessRead } from './analytics/requests.ts';
import { GridError, messageOf } from '../base/errors.ts';
import { LIMITS } from '../base/limits.ts';
import { checkLoadStep } from '../commit/loads/order-check.ts';
import type { RowWriteRequest } from '../commit/row-write.ts';
import { checkStep } from '../commit/step-validator.ts';
import { compileChecks } from '../engine/checks.ts';
import type { CompiledPlan } from '../engine/contract.ts';
import { readChanges } from '../live/changes.ts';
import type { Leadership } from '../partition/leadership.ts';
import type { Params } from '../plan/plan.ts';
import { buildModel } from '../schema/build-model.ts';

import type { SchemaJSON } from '../schema/json.ts';
import type { TableModel } from '../schema/model.ts';
import { ASK, MUTATE, type Mutation, OUTCOME, type Request } from '../wire/requests.ts';
import { isTransactionStep, type TransactionStep } from '../wire/transactions.ts';
import { lookAhead } from './look-ahead.ts';
import { inspect } from './observation/inspect.ts';
import { malformed, ReadRequests } from './reads/read-requests.ts';
import { NOT_LEADER, type Replies, type Serving } from './serving.ts';
import { SCHEMA_CHANGED } from '../wire/migrations.ts';

/** The client puts the method, table and row before the user's key. */
const LONGEST_IDEMPOTENCY_KEY = 2 * LIMITS.idempotencyKeyLength;

const NEED_LEASE: readonly number[] = [
  ASK.get,
  ASK.read,
  ASK.write,
  ASK.call,
  ASK.job,
  ASK.holders,
  ASK.archive,
  ASK.load,
  ASK.changes,
  ASK.migrate,
  ASK.tail,
];

type Asking<Ask> = Extract<Request, readonly [Ask, ...unknown[]]>;

/** Checks one client's requests and starts them. A GridError thrown here fails just that request. */
export class RequestHandler {
  /** Why reads and writes are turned away for the rest of this frame. */
  refusal: string | undefined = undefined;
  /** The lowest write number that the client still waited for when it sent its latest frame. */
  floor: number = 0;
  readonly reads: ReadRequests;
  private readonly node: Serving;
  private readonly replies: Replies;
  private readonly client: string;
  readonly plans: (CompiledPlan | GridError | undefined)[] = [];
  /** As the client sent them, to be compiled again for another version of the schema. */
  private readonly sources: unknown[] = [];
  private version: number = 0;
  private epoch: number = 0;

  constructor(node: Serving, replies: Replies, client: string) {
    this.node = node;
    this.replies = replies;
    this.client = client;
    this.reads = new ReadRequests(node, replies);
  }

  /** The lease is checked after the frame has arrived, so its requests were sent while this node could serve. */
  beginFrame(epoch: number, floor: number, requests: readonly Request[]): void {
    this.epoch = epoch;
    this.floor = floor;
    this.refusal = this.node.hasLease() ? undefined : 'the node cannot reach the coordinator, so it has paused';
    const { version } = this.node.store.schema;
    if (version !== this.version) [this.version, this.plans.length] = [version, 0];
    lookAhead(this.node, this.plans, requests);
  }

  /** Returns false for what is no request at all. */
  handle(request: Request): boolean {
    // An answer is read by the schema of the client's map, so that must not be older than the node's.
    const refusal = this.refusal ?? (this.epoch < this.node.migrator.since ? SCHEMA_CHANGED : undefined);
    if (refusal !== undefined && NEED_LEASE.includes(request[0])) {
      this.refuse(request[1], refusal);
      return true;
    }
    if (this.node.reading.threshold !== undefined) refuseUnlessRead(request[0]);
    switch (request[0]) {
      case ASK.prepare:
        if (request[1] < 0 || request[1] >= LIMITS.preparedPlans) return false;
        this.plans[request[1]] = this.node.plans.prepare((this.sources[request[1]] = request[2]));
        break;
      case ASK.get:
        this.reads.get(request, this.planFor(request[2], request[4]));
        break;
      case ASK.read:
        this.reads.read(request, this.planFor(request[2], request[4]), this.epoch);
        break;
      case ASK.write:
      case ASK.call:
        this.write(request);
        break;
      case ASK.job:
        startJobStep(this.node, this.replies, request[1], request[2]);
        break;
      case ASK.holders:
        this.reads.holders(request);
        break;
      case ASK.pin:
        this.reads.pin(request, this.refusal);
        break;
      case ASK.load:
        this.load(request);
        break;
      case ASK.changes:
        this.changes(request);
        break;
      case ASK.tail:
        this.node.feeder.answer(this.replies, request[1], request[2]);
        break;
      case ASK.migrate:
        this.migrate(request);
        break;
      case ASK.archive:
        this.archive(request);
        break;
      case ASK.map: {
        const map = this.node.view.forClients;
        this.replies.reply(request[1], OUTCOME.ok, map.epoch === request[2] ? null : map);
        break;
      }
      case ASK.schema:
        this.node.proposeSchema(validSchema(request[2]), () =>
          this.replies.reply(request[1], OUTCOME.ok, this.node.view.map),
        );
        break;
      case ASK.status:
        this.replies.reply(request[1], OUTCOME.ok, this.node.report());
        break;
      case ASK.inspect:
        inspect(this.node, this.replies, request[1], request[2]);
        break;
      case ASK.drain:
        this.node.drain();
        this.replies.reply(request[1], OUTCOME.ok, null);
        break;
      default:
        return false;
    }
    return true;
  }

  private write([ask, id, writeNumber, partition, mutation, key]: Asking<typeof ASK.write | typeof ASK.call>): void {
    const idempotencyKey = key ?? null;
    const isKey = idempotencyKey === null || (typeof key === 'string' && key.length <= LONGEST_IDEMPOTENCY_KEY);
    if (!Number.isSafeInteger(writeNumber) || !isKey) throw malformed('write');
    if (this.leadershipOf(partition) === undefined) return this.refuse(id, NOT_LEADER);
    const { client, floor } = this;
    if (ask === ASK.call) {
      const request = { responder: this.replies, id, client, writeNumber, floor, idempotencyKey };
      return startProcedure(this.node, partition, request, mutation);
    }
    const { validator, writes } = this.node;
    const responder = this.replies;
    let request: RowWriteRequest | undefined;
    try {
      if (isTransactionStep(mutation)) checkStep(validator, mutation, partition);
      else {
        const table = validator.check(mutation, partition);
        const filter = this.filterOf(table, mutation);
        request = { responder, id, table, mutation, filter, client, writeNumber, floor, idempotencyKey };
      }
    } catch (cause) {
      const error = cause instanceof GridError ? cause : malformed('write');
      if (this.version === 0) throw error;
      return writes.submitFailed(partition, { responder, id, client, writeNumber, floor, idempotencyKey }, error);
    }
    if (request !== undefined) return writes.submit(partition, request);
    writes.submitStep(
      partition,
      { responder, id, client, writeNumber, floor, idempotencyKey },
      mutation as TransactionStep,
    );
  }

  private migrate([, id, partition, order]: Asking<typeof ASK.migrate>): void {
    const leadership = this.leadershipOf(partition);
    if (leadership === undefined) return this.refuse(id, NOT_LEADER);
    this.node.migrator.handle(leadership, this.replies, id, order);
  }

  private load([, id, partition, step]: Asking<typeof ASK.load>): void {
    const leadership = this.leadershipOf(partition);
    if (leadership === undefined) return this.refuse(id, NOT_LEADER);
    checking(() => checkLoadStep(this.node.store, step, partition));
    this.node.loads.handle(leadership, this.replies, id, step);
  }

  private changes([, id, partitions, asked]: Asking<typeof ASK.changes>): void {
    if (!Array.isArray(partitions) || new Set(partitions).size < partitions.length) throw malformed('partitions');
    const leaderships = partitions.map((partition) => this.leadershipOf(partition));
    if (!leaderships.every((leadership) => leadership !== undefined)) return this.refuse(id, NOT_LEADER);
    readChanges(this.node, leaderships, asked, (answer) =>
      answer === undefined ? this.refuse(id, NOT_LEADER) : this.replies.reply(id, OUTCOME.ok, answer),
    );
  }

  private archive([, id, order]: Asking<typeof ASK.archive>): void {
    const { archivist, view } = this.node;
    if (archivist === undefined)
      throw new GridError(
        'PRECONDITION_FAILED',
        `node ${view.self.id} has no bucket: start every node with one (--bucket)`,
      );
    archivist.handle(this.node, this.replies, id, order);
  }

  private filterOf(table: TableModel, mutation: Mutation): RowWriteRequest['filter'] {
    if (mutation[0] !== MUTATE.update && mutation[0] !== MUTATE.delete) return undefined;
    const { where } = mutation[2];
    if (where === undefined) return undefined;
    const plan = this.planFor(where[0], where[1]);
    if (plan.table !== table) throw malformed('filter');
    return [plan, where[1]];
  }

  private planFor(planId: number, params: Params): CompiledPlan {
    const source = Number.isInteger(planId) ? this.sources[planId] : undefined;
    const plan = source === undefined ? undefined : (this.plans[planId] ??= this.node.plans.prepare(source));
    if (plan === undefined || !Array.isArray(params)) throw malformed('plan or parameters');
    if (plan instanceof GridError) throw plan;
    return plan;
  }

  private leadershipOf(partition: number): Leadership | undefined {
    const leadership = Number.isInteger(partition) ? this.node.leaderships.byPartition[partition] : undefined;
    return leadership?.isOpen ? leadership : undefined;
  }

  private refuse(id: number, cause: string): void {
    this.replies.reply(id, OUTCOME.refused, cause);
  }
}

/** Every node will build this from the map, so it must build here from the JSON that the map will hold. */
function validSchema(proposed: SchemaJSON): SchemaJSON {
  try {
    const schema = JSON.parse(JSON.stringify(proposed)) as SchemaJSON;
    const model = buildModel(schema);
    if (model.isMigrating) throw new Error('a first schema has no migration under way');
    for (const table of model.tables) compileChecks(table);
    return schema;
  } catch (error) {
    throw new GridError('INVALID_SCHEMA', messageOf(error));
  }
}

/** A write may be of any shape at all, so whatever its check throws only means that it is malformed. */
function checking<T>(check: () => T): T {
  try {
    return check();
  } catch (error) {
    throw error instanceof GridError ? error : malformed('write');
  }
}
