import { GridError, messageOf } from '../base/errors.ts';
import { LIMITS } from '../base/limits.ts';
import { compileChecks } from '../engine/checks.ts';
import { readChanges } from '../live/changes.ts';
import type { Leadership } from '../partition/leadership.ts';
import { buildModel } from '../schema/build-model.ts';
import type { SchemaJSON } from '../schema/json.ts';
import { SCHEMA_CHANGED } from '../wire/migrations.ts';
import { ASK, type Asking, OUTCOME, type Request } from '../wire/requests.ts';
import { refuseUnlessRead } from './analytics/requests.ts';
import { startJobStep } from './code/requests.ts';
import { inspect } from './observation/inspect.ts';
import { prefetchFrame } from './prefetch.ts';
import { ReadRequests } from './reads/read-requests.ts';
import { malformed, NOT_LEADER, type Replies, type Serving } from './serving.ts';
import { SocketPlans } from './socket-plans.ts';
import { WriteRequests } from './write-requests.ts';

/** These touch no rows, so a node that may not serve still answers them. */
const NEED_NO_LEASE: readonly number[] = [
  ASK.prepare,
  ASK.pin,
  ASK.map,
  ASK.schema,
  ASK.status,
  ASK.inspect,
  ASK.drain,
];

/** Hands each of one client's requests to the part that does it. A GridError thrown here fails just that request. */
export class RequestHandler {
  /** Why reads and writes are turned away for the rest of this frame. */
  refusal: string | undefined = undefined;
  readonly plans: SocketPlans['compiled'];
  readonly reads: ReadRequests;
  private readonly writes: WriteRequests;
  private readonly prepared: SocketPlans;
  private readonly node: Serving;
  private readonly replies: Replies;
  private epoch: number = 0;

  constructor(node: Serving, replies: Replies, client: string) {
    this.node = node;
    this.replies = replies;
    this.prepared = new SocketPlans(node.plans);
    this.plans = this.prepared.compiled;
    this.reads = new ReadRequests(node, replies, client);
    this.writes = new WriteRequests(node, replies, client, this.prepared);
  }

  get floor(): number {
    return this.writes.floor;
  }

  /** The lease is checked after the frame has arrived, so its requests were sent while this node could serve. */
  beginFrame(epoch: number, floor: number, requests: readonly Request[]): void {
    this.epoch = epoch;
    this.writes.floor = floor;
    this.refusal = this.node.hasLease() ? undefined : 'the node cannot reach the coordinator, so it has paused';
    this.prepared.followSchema(this.node.store.schema.version);
    prefetchFrame(this.node, this.plans, requests);
  }

  /** Returns false for what is no request at all. */
  handle(request: Request): boolean {
    const { node, replies } = this;
    const id = request[1];
    // An answer is read by the schema of the client's map, so that must not be older than the node's.
    const refusal = this.refusal ?? (this.epoch < node.migrator.since ? SCHEMA_CHANGED : undefined);
    if (refusal !== undefined && !NEED_NO_LEASE.includes(request[0])) {
      replies.reply(id, OUTCOME.refused, refusal);
      return true;
    }
    if (node.reading.threshold !== undefined) refuseUnlessRead(request[0]);
    switch (request[0]) {
      case ASK.prepare:
        if (id < 0 || id >= LIMITS.preparedPlans) return false;
        this.prepared.prepare(id, request[2]);
        break;
      case ASK.get:
        this.reads.get(request, this.prepared.get(request[2], request[4]));
        break;
      case ASK.read:
        this.reads.read(request, this.prepared.get(request[2], request[4]), this.epoch);
        break;
      case ASK.write:
        if (this.leading(id, request[3])) this.writes.write(request);
        break;
      case ASK.call:
        if (this.leading(id, request[3])) this.writes.call(request);
        break;
      case ASK.load: {
        const leadership = this.leading(id, request[2]);
        if (leadership) this.writes.load(leadership, request);
        break;
      }
      case ASK.migrate: {
        const leadership = this.leading(id, request[2]);
        if (leadership) node.migrator.handle(leadership, replies, id, request[3]);
        break;
      }
      case ASK.job:
        startJobStep(node, replies, id, request[2]);
        break;
      case ASK.holders:
        this.reads.holders(request);
        break;
      case ASK.pin:
        this.reads.pin(request, this.refusal);
        break;
      case ASK.changes:
        this.changes(request);
        break;
      case ASK.tail:
        node.feeder.answer(replies, id, request[2]);
        break;
      case ASK.archive:
        if (node.archivist === undefined) throw noBucket(node.view.self.id);
        node.archivist.handle(node, replies, id, request[2]);
        break;
      case ASK.map:
        this.tellMap(id, request[2]);
        break;
      case ASK.schema:
        this.proposeSchema(id, request[2]);
        break;
      case ASK.status:
        replies.reply(id, OUTCOME.ok, node.report());
        break;
      case ASK.inspect:
        inspect(node, replies, id, request[2]);
        break;
      case ASK.drain:
        node.drain();
        replies.reply(id, OUTCOME.ok, null);
        break;
      default:
        return false;
    }
    return true;
  }

  /** Undefined, with the request refused, unless this node serves the partition. */
  private leading(id: number, partition: number): Leadership | undefined {
    const leadership = this.node.leaderships.serving(partition);
    if (leadership === undefined) this.replies.reply(id, OUTCOME.refused, NOT_LEADER);
    return leadership;
  }

  private changes([, id, partitions, asked]: Asking<typeof ASK.changes>): void {
    if (!Array.isArray(partitions) || new Set(partitions).size < partitions.length) throw malformed('partitions');
    if (!partitions.every((partition) => this.leading(id, partition))) return;
    const leaderships = partitions.map((partition) => this.node.leaderships.byPartition[partition]!);
    readChanges(this.node, leaderships, asked, (answer) =>
      this.replies.reply(id, answer === undefined ? OUTCOME.refused : OUTCOME.ok, answer ?? NOT_LEADER),
    );
  }

  private tellMap(id: number, knownEpoch: number | undefined): void {
    this.node.settleSchema(() => {
      const map = this.node.view.forClients;
      this.replies.reply(id, OUTCOME.ok, map.epoch === knownEpoch ? null : map);
    });
  }

  private proposeSchema(id: number, proposed: SchemaJSON): void {
    this.node.proposeSchema(validSchema(proposed), () => this.replies.reply(id, OUTCOME.ok, this.node.view.map));
  }
}

function noBucket(node: string): GridError {
  return new GridError('PRECONDITION_FAILED', `node ${node} has no bucket: start every node with one (--bucket)`);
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
