import { GridError } from '../../base/errors.ts';
import type { Host } from '../../base/host.ts';
import { LIMITS } from '../../base/limits.ts';
import type { SchemaJSON } from '../../schema/json.ts';
import type { TableModel } from '../../schema/model.ts';
import type { TailAsked, TailPiece } from '../../wire/analytics.ts';
import type { ClusterMap } from '../../wire/cluster-map.ts';
import type { JobAnswer, JobStep } from '../../wire/code.ts';
import { decode } from '../../wire/codec.ts';
import type { InspectOrder } from '../../wire/inspect.ts';
import type { MigrateOrder } from '../../wire/migrations.ts';
import type { MemberClock, PinOrder } from '../../wire/moments.ts';
import { ASK, type Hello } from '../../wire/requests.ts';
import type { Budget, CallOptions } from '../cluster-link.ts';
import { Call, type Group } from './call.ts';
import { type Caller, Dispatcher, type REGROUP } from './dispatcher.ts';
import type { Greeted } from './handshake.ts';
import type { LinkSchema } from './link-schema.ts';
import type { Token } from './token-keeper.ts';

export interface LinkOptions {
  readonly token?: Token | undefined;
  /** For each call that names none, and for connecting. */
  readonly timeoutMs?: number;
  /** For a grid that only shows what a bucket holds. */
  readonly readOnly?: boolean;
}

/** What a client knows of its cluster, and the orders that it hands to one node as they are. */
export abstract class BaseLink implements Caller {
  readonly host: Host;
  readonly hello: Hello;
  readonly timeoutMs: number;
  tables: readonly TableModel[] = [];
  schema: LinkSchema | undefined = undefined;
  /** Why it takes no writes, if it takes none. */
  writeRefusal: string | undefined;
  protected readonly dispatcher: Dispatcher;

  constructor(
    host: Host,
    seeds: readonly string[],
    hello: Hello,
    first: Greeted | Pick<Greeted, 'map'>,
    options: LinkOptions & { timeoutMs: number },
  ) {
    this.host = host;
    this.hello = hello;
    this.timeoutMs = options.timeoutMs;
    this.writeRefusal = options.readOnly
      ? 'a dataset or backup that is opened from a bucket cannot be changed'
      : undefined;
    this.dispatcher = new Dispatcher(host, seeds, hello, first, this);
  }

  get map(): ClusterMap {
    return this.dispatcher.map;
  }

  get latestEpoch(): number {
    return this.dispatcher.latestEpoch;
  }

  /** The version of the schema that `tables` are of. */
  get version(): number {
    return this.schema?.version ?? 0;
  }

  get closed(): boolean {
    return this.dispatcher.closed;
  }

  /** The highest stamp heard, which every request carries. */
  get stamp(): number {
    return this.dispatcher.stamp;
  }

  viewOf(map: ClusterMap): ClusterMap {
    return map;
  }

  /** For a map that was learned some other way. */
  adopt(map: ClusterMap): void {
    this.dispatcher.adopt(map);
  }

  observe(stamp: number): void {
    if (stamp > this.dispatcher.stamp) this.dispatcher.stamp = stamp;
  }

  budget(options: CallOptions | undefined): Budget {
    const timeoutMs = options?.timeoutMs === undefined ? this.timeoutMs : checkedTimeout(options.timeoutMs);
    const signal = options?.signal;

    if (signal !== undefined && typeof signal?.addEventListener !== 'function') {
      throw new GridError('INVALID_QUERY', 'signal must be an AbortSignal');
    }
    return { deadline: this.host.clock.monotonic() + timeoutMs, signal };
  }

  /** Cheaper than `budget`, but its deadline is too early until a request has left: do not copy it, or set a timer by it. */
  sharedBudget(options: CallOptions | undefined): Budget {
    const hasLimits = options?.timeoutMs !== undefined || options?.signal !== undefined;
    return hasLimits ? this.budget(options) : this.dispatcher.commonBudget.take();
  }

  abstract getPinned(call: Call): Promise<unknown>;

  pin(member: string, order: PinOrder, budget: Budget): Promise<MemberClock> {
    return this.dispatcher.start(new Call(ASK.pin, member, order, decode, budget));
  }

  job(to: Group | null, step: JobStep, budget: Budget): Promise<JobAnswer | typeof REGROUP> {
    return this.dispatcher.start(new Call(ASK.job, to, step, decode, budget));
  }

  /** Asks one member. It fails as soon as that member proves unreachable. */
  askNode<T>(ask: typeof ASK.status | typeof ASK.drain, node: string, budget: Budget): Promise<T> {
    return this.dispatcher.start(new Call(ask, node, null, decode, budget));
  }

  archive<T>(to: number | string, order: object, budget: Budget): Promise<T> {
    return this.dispatcher.start(new Call(ASK.archive, to, order, decode, budget));
  }

  inspect<T>(node: string, order: InspectOrder, budget: Budget): Promise<T> {
    return this.dispatcher.start(new Call(ASK.inspect, node, order, decode, budget));
  }

  tail(node: string, asked: TailAsked, budget: Budget): Promise<TailPiece> {
    return this.dispatcher.start(new Call(ASK.tail, node, asked, decode, budget));
  }

  migrate<T>(partition: number, order: MigrateOrder, budget: Budget): Promise<T> {
    const call = new Call(ASK.migrate, partition, order, decode, budget);
    const givesMap = order.kind === 'begin' || order.kind === 'await';
    return givesMap ? (this.fetchMap(call) as Promise<T>) : this.dispatcher.start(call);
  }

  refreshMap(budget: Budget): Promise<ClusterMap> {
    return this.fetchMap(new Call(ASK.map, null, this.map.epoch, decode, budget));
  }

  /** The map that results has a schema, though perhaps another client's. */
  proposeSchema(schema: SchemaJSON, budget: Budget): Promise<ClusterMap> {
    return this.fetchMap(new Call(ASK.schema, null, schema, decode, budget));
  }

  pause(delayMs: number, budget: Budget, subject: string): Promise<void> {
    const call = new Call(null, null, subject, decode, budget);
    call.retryAt = Math.ceil(this.host.clock.monotonic() + delayMs);
    return this.dispatcher.start(call);
  }

  close(): void {
    this.dispatcher.close();
  }

  private async fetchMap(call: Call): Promise<ClusterMap> {
    const map = await this.dispatcher.start<ClusterMap | null>(call);
    if (map !== null) this.dispatcher.adopt(map);
    return this.map;
  }
}

export function checkedTimeout(timeoutMs: unknown): number {
  if (typeof timeoutMs !== 'number' || !(timeoutMs > 0)) {
    throw new GridError('INVALID_QUERY', 'timeoutMs must be a positive number of milliseconds');
  }
  if (timeoutMs > LIMITS.timeoutMs)
    throw new GridError('LIMIT_EXCEEDED', `timeoutMs may be at most ${LIMITS.timeoutMs}`);
  return timeoutMs;
}
