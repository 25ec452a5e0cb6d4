import { messageOf, type ErrorCode } from '../../base/errors.ts';
import type { Host } from '../../base/host.ts';
import { LIMITS } from '../../base/limits.ts';
import { memberById, type ClusterMap } from '../../wire/cluster-map.ts';
import { decode } from '../../wire/codec.ts';
import { OUTDATED } from '../../wire/migrations.ts';
import { ASK, OUTCOME, type Failure, type Hello, type Mutation, type Outcome } from '../../wire/requests.ts';
import { backoffMs, type Backoff } from './backoff.ts';
import { callError, failureError, hasCode, type Subjects } from './call-error.ts';
import { isWrite, UNSENT, type Call, type Destination } from './call.ts';
import { CommonBudget } from './common-budget.ts';
import type { Connection } from './connection.ts';
import type { Greeted } from './handshake.ts';
import type { LinkSchema } from './link-schema.ts';
import { OpenCalls } from './open-calls.ts';
import { Pool, type PoolSession } from './pool.ts';
import { exceedsWriteLimit } from './sizes.ts';
import { TICK_MS, Ticker } from './ticker.ts';

const RETRY: Backoff = { firstMs: 4, longestMs: 100 };
/** Once a call has waited this long, other members are polled for a newer map. */
const OVERDUE_MS = 100;
const MAP_PATIENCE_MS = 100;

/** The answer to a call whose group of partitions no longer has one leader. */
export const REGROUP: unique symbol = Symbol('regroup');

/** What a dispatcher needs of the link above it. */
export interface Caller extends Subjects {
  readonly schema: LinkSchema | undefined;
  readonly timeoutMs: number;
  /** For a get whose rows kept changing while the node waited for them. */
  getPinned(call: Call): Promise<unknown>;
  /** The map by which calls are routed, given the cluster's. */
  viewOf(map: ClusterMap): ClusterMap;
  /** Some call has waited long enough that a newer map is being looked for. */
  overdue?(): void;
}

/** Carries each call to its node, again and again if need be, and settles it exactly once. */
export class Dispatcher implements PoolSession {
  map: ClusterMap;
  latestEpoch: number;
  stamp: number = 0;
  closed: boolean = false;
  readonly commonBudget: CommonBudget;
  private readonly host: Host;
  private readonly caller: Caller;
  private readonly pool: Pool;
  private readonly calls: OpenCalls;
  private readonly ticker: Ticker;
  private mapAskedAt: number = -Infinity;
  private sinceProbeMs: number = 0;

  constructor(
    host: Host,
    seeds: readonly string[],
    hello: Hello,
    first: Greeted | Pick<Greeted, 'map'>,
    caller: Caller,
  ) {
    this.host = host;
    this.caller = caller;
    this.commonBudget = new CommonBudget(host.clock, caller.timeoutMs);
    this.map = caller.viewOf(first.map);
    this.latestEpoch = first.map.epoch;
    this.calls = new OpenCalls((call) => this.abort(call));
    this.ticker = new Ticker(host.clock, (now, elapsedMs, blocked) => this.tick(now, elapsedMs, blocked));
    this.pool = new Pool(host, seeds, hello, this);
    if ('socket' in first) this.pool.admit(first);
  }

  get floor(): number {
    return this.calls.floor;
  }

  start<T>(call: Call): Promise<T> {
    const promise = new Promise<T>((resolve, reject) => {
      call.resolve = resolve;
      call.reject = reject;
    });
    this.launch(call);
    return promise;
  }

  /** For a call that has its `resolve` and `reject`. */
  launch(call: Call): void {
    if (this.closed) this.fail(call, 'UNAVAILABLE', 'the client is closed');
    else if (call.budget.signal?.aborted) this.abort(call);
    else if (this.calls.size >= LIMITS.openCalls) {
      this.fail(call, 'LIMIT_EXCEEDED', `${LIMITS.openCalls} calls are already open; await some before making more`);
    } else if (exceedsWriteLimit(call)) {
      this.fail(call, 'LIMIT_EXCEEDED', `one request may carry at most ${LIMITS.writeBytes} bytes`);
    } else {
      this.calls.add(call, isWrite(call));
      this.ticker.wakeBy(call.budget.deadline);
      if (call.ask === null) this.ticker.wakeBy(call.retryAt);
      else this.dispatch(call);
    }
  }

  close(): void {
    this.closed = true;
    this.failAll('the client was closed');
    this.pool.close();
    this.ticker.stop();
  }

  failAll(cause: string): void {
    this.calls.forEach((call) => this.fail(call, 'UNAVAILABLE', cause));
  }

  heard(connection: Connection, epoch: number, stamp: number): void {
    if (stamp > this.stamp) this.stamp = stamp;
    if (epoch <= this.map.epoch) return;
    this.latestEpoch = Math.max(this.latestEpoch, epoch);
    const now = this.host.clock.monotonic();
    if (now - this.mapAskedAt < MAP_PATIENCE_MS) return;
    this.mapAskedAt = now;
    connection.askForMap();
  }

  adopt(map: ClusterMap): void {
    if (map.epoch <= this.map.epoch) return;
    this.map = this.caller.viewOf(map);
    this.latestEpoch = Math.max(this.latestEpoch, map.epoch);
    this.mapAskedAt = -Infinity;
    this.pool.forgetRoutes();
    this.caller.schema?.mapChanged();
    this.pool.prune();
    this.calls.forEach((call) => {
      const { carrier, to } = call;
      if (call.ask === ASK.write) call.body = this.caller.schema?.amend(call.body as Mutation) ?? call.body;
      if (call.ask === null || (carrier && (to === null || carrier.node === this.nodeOf(to)))) return;
      carrier?.withdraw(call);
      this.dispatch(call);
    });
  }

  replied(call: Call, node: string, outcome: Outcome, frame: Uint8Array, start: number, end: number): void {
    try {
      if (outcome === OUTCOME.ok) return this.succeed(call, call.read(frame, start, end));
      const payload = decode(frame, start, end);
      if (outcome === OUTCOME.failed && (payload as Failure)[0] === 'CONFLICT' && call.ask === ASK.get) {
        if (typeof call.to === 'number') return this.succeed(call, this.caller.getPinned(call));
      }
      if (outcome === OUTCOME.failed && (payload as Failure)[1] === OUTDATED && this.caller.schema !== undefined)
        return this.succeed(call, this.caller.schema.redo(call));
      if (outcome === OUTCOME.failed) throw failureError(payload as Failure);
      if (outcome === OUTCOME.refused) return this.retry(call, `node ${node} refused: ${String(payload)}`);
      call.inDoubt = true;
      this.retry(call, `node ${node} lost the partition before its backups confirmed`);
    } catch (error) {
      // An earlier attempt may have been made with a token that had the right.
      if (hasCode(error, 'UNAVAILABLE') || (call.inDoubt && hasCode(error, 'UNAUTHORIZED')))
        return this.fail(call, error.code, error.message);
      this.calls.remove(call);
      call.reject(error);
    }
  }

  expired(call: Call): void {
    this.fail(call, 'UNAVAILABLE', `timed out: ${this.obstacle(call)}`);
  }

  congested(): void {
    this.ticker.wakeBy(-Infinity);
  }

  stranded(calls: readonly Call[], cause: string): void {
    for (const call of calls) this.retry(call, cause);
  }

  dialed(): void {
    const now = this.host.clock.monotonic();
    this.calls.forEach((call) => {
      if (!call.carrier && call.retryAt <= now) this.dispatch(call);
    });
  }

  /** Null if a partition has no leader, or a group has several. */
  private nodeOf(to: Exclude<Destination, null>): string | null {
    const { partitions, epoch } = this.map;
    if (typeof to === 'number') return partitions[to].leader;
    if (typeof to === 'string') return to;
    const { leader } = partitions[to.partitions[0]];
    return to.epoch === epoch || to.partitions.every((each) => partitions[each].leader === leader) ? leader : null;
  }

  /** Hands the call to a connection if there is one for it. Otherwise it waits for a dial, a map or a tick. */
  private dispatch(call: Call): void {
    const { to } = call;
    const known = typeof to === 'number' ? this.pool.byPartition[to] : undefined;
    if (known !== undefined) return known.carry(call);
    if (call.ask === null) return this.succeed(call, undefined);
    if (to === null) return this.pool.anyConnection()?.carry(call);
    const node = this.nodeOf(to);
    if (node === null) {
      if (typeof to === 'object' && to.epoch !== this.map.epoch) this.succeed(call, REGROUP);
      return;
    }
    const connection = this.pool.connectionTo(node);
    if (typeof to === 'number') this.pool.byPartition[to] = connection;
    if (connection) return connection.carry(call);
    if (this.pool.isDialing(node)) return;
    const error = this.pool.errorAt(node);
    if (error && !error.retryable) this.fail(call, error.code, error.message);
    else if (typeof to === 'string') this.fail(call, 'UNAVAILABLE', this.obstacle(call));
  }

  private retry(call: Call, cause: string): void {
    call.lastSetback = cause;
    call.retryAt = Math.ceil(this.host.clock.monotonic() + backoffMs(RETRY, ++call.setbacks, this.host.random));
    this.ticker.wakeBy(call.retryAt);
  }

  private tick(now: number, elapsedMs: number, blocked: boolean): void {
    let wakeAt = now + TICK_MS;
    let overdue = false;
    this.pool.watch(elapsedMs);
    this.calls.forEach((call) => {
      const { deadline } = call.budget;
      if (deadline <= now && !(blocked && call.carrier)) return this.expired(call);
      call.waitedMs += elapsedMs;
      if (call.to === null && call.carrier?.suspect) call.carrier.withdraw(call);
      if (!call.carrier && call.retryAt <= now) this.dispatch(call);
      if (!call.open) return;
      overdue ||= call.ask !== null && (call.waitedMs >= OVERDUE_MS || (call.to === null && !call.carrier));
      wakeAt = Math.min(wakeAt, deadline, call.retryAt > now ? call.retryAt : Infinity);
    });
    this.sinceProbeMs += elapsedMs;
    if (overdue && this.sinceProbeMs >= TICK_MS) {
      this.sinceProbeMs = 0;
      this.pool.probe();
      this.caller.overdue?.();
    }
    if (this.calls.size > 0) this.ticker.wakeBy(wakeAt);
  }

  /** What keeps a call from its answer now. */
  private obstacle({ to, carrier, requestId, lastSetback }: Call): string {
    if (carrier && requestId !== UNSENT) {
      return `node ${carrier.node} has not answered${lastSetback ? `; before that, ${lastSetback}` : ''}`;
    }
    const node = to === null ? null : this.nodeOf(to);
    if (to !== null && node === null) {
      if (this.map.members.length === 0) return 'no analytics node is ready';
      const partition = typeof to === 'object' ? to.partitions[0] : to;
      return `partition ${partition} has no leader, because every copy of it is gone`;
    }
    const state = node === null ? 'active' : memberById(this.map, node)?.state;
    if (state === undefined) return `node ${node} is not a member of the cluster`;
    if (state === 'dropped') return `node ${node} was dropped from the cluster, and has no successor yet`;
    return this.pool.errorAt(node)?.message ?? lastSetback ?? 'it could not be sent in time';
  }

  private succeed(call: Call, value: unknown): void {
    this.calls.remove(call);
    call.resolve(value as never);
  }

  private abort(call: Call): void {
    const reason: unknown = call.budget.signal!.reason;
    this.fail(call, 'UNAVAILABLE', `aborted (${messageOf(reason)})`, { cause: reason });
  }

  private fail(call: Call, code: ErrorCode, cause: string, options?: ErrorOptions): void {
    call.carrier?.withdraw(call);
    if (call.open) this.calls.remove(call);
    call.reject(callError(call, this.caller, code, cause, options));
  }
}
