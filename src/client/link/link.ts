import { customRandom, urlAlphabet } from 'nanoid';
import { GridError } from '../../base/errors.ts';
import type { Host } from '../../base/host.ts';
import { LIMITS } from '../../base/limits.ts';
import { partitionPositions } from '../../plan/keys.ts';
import type { Params } from '../../plan/plan.ts';
import type { Cell, Cells } from '../../schema/cell.ts';
import type { SchemaJSON } from '../../schema/json.ts';
import type { TableModel } from '../../schema/model.ts';
import type { TailAsked, TailPiece } from '../../wire/analytics.ts';
import type { ChangesAnswer, ChangesAsked } from '../../wire/changes.ts';
import type { ClusterMap } from '../../wire/cluster-map.ts';
import type { JobAnswer, JobStep, ProcedureCall } from '../../wire/code.ts';
import { decode } from '../../wire/codec.ts';
import { partitionOf } from '../../wire/hash.ts';
import type { InspectOrder } from '../../wire/inspect.ts';
import { LOAD, type LoadStep } from '../../wire/loads.ts';
import type { MigrateOrder } from '../../wire/migrations.ts';
import { generationOf, type Interval, type MemberClock, type PinOrder, type When } from '../../wire/moments.ts';
import { ASK, WIRE_VERSION, type Hello, type Holders, type Mutation, type WriteResult } from '../../wire/requests.ts';
import type { TransactionStep } from '../../wire/transactions.ts';
import type { AnswerReader, Budget, CallOptions, ClusterLink, Statement, WriteFilter } from '../cluster-link.ts';
import { Moments } from '../reads/moments.ts';
import { Call, NO_PARAMS, type Group } from './call.ts';
import { type Caller, Dispatcher, REGROUP } from './dispatcher.ts';
import { firstContact } from './first-contact.ts';
import { type ClientHello, credentialsOf, type Greeted } from './handshake.ts';
import type { LinkSchema } from './link-schema.ts';
import { type Share, Shares } from './shares.ts';
import { cellsBytes, changesBytes, mutationBytes, paramsBytes } from './sizes.ts';
import type { Token } from './token-keeper.ts';

const DEFAULT_TIMEOUT_MS = 10_000;
const CLIENT_ID_LENGTH = 21;

export interface LinkOptions {
  readonly token?: Token | undefined;
  /** For each call that names none, and for connecting. */
  readonly timeoutMs?: number;
  /** For a grid that only shows what a bucket holds. */
  readonly readOnly?: boolean;
}

export async function openLink(host: Host, urls: readonly string[], options: LinkOptions): Promise<Link> {
  const timeoutMs = checkedTimeout(options.timeoutMs ?? DEFAULT_TIMEOUT_MS);
  const seeds = [...new Set(urls)];
  if (seeds.length === 0) throw new GridError('INVALID_QUERY', 'connecting needs the address of at least one node');
  const client = customRandom(urlAlphabet, CLIENT_ID_LENGTH, (count) => host.random.bytes(count))();
  const hello: ClientHello = {
    wire: WIRE_VERSION,
    ...credentialsOf(options.token, host.clock),
    role: 'client',
    client,
  };
  return firstContact(
    host,
    seeds,
    hello,
    timeoutMs,
    (first) => new Link(host, seeds, hello, first, { ...options, timeoutMs }),
  );
}

/** Turns what the rest of the client asks for into calls, and spreads over the leaders what needs several. */
export class Link implements ClusterLink, Caller {
  readonly host: Host;
  readonly hello: Hello;
  readonly moments: Moments = new Moments(this);
  tables: readonly TableModel[] = [];
  schema: LinkSchema | undefined = undefined;
  /** Why it takes no writes, if it takes none. */
  writeRefusal: string | undefined;
  protected readonly dispatcher: Dispatcher;
  readonly timeoutMs: number;

  private readonly shares: Shares;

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
    this.shares = new Shares(this.dispatcher);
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

  get<T>(
    statement: Statement,
    partition: number,
    key: Cells,
    params: Params,
    read: AnswerReader<T>,
    budget: Budget,
  ): Promise<T> {
    return this.run(new Call(ASK.get, partition, key, read, budget), statement, params, cellsBytes(key));
  }

  getPinned({ statement, to, body, params, read, budget }: Call): Promise<unknown> {
    const readOne: AnswerReader<unknown[]> = (frame, start, end) => [read(frame, start, end)];
    return this.moments.runPinned(budget, async (reads) => {
      const [row] = await reads.getMany(statement!, [to as number], [body as Cells], params, readOne, budget);
      return row;
    });
  }

  getMany<T>(
    statement: Statement,
    partitions: readonly number[],
    keys: readonly Cells[],
    params: Params,
    read: AnswerReader<T[]>,
    budget: Budget,
    when?: When,
  ): Promise<T[]> {
    const ask = (share: Share): Promise<T[] | typeof REGROUP> => {
      const cells: Cell[] = [];
      for (const item of share.items) for (const cell of keys[item]) cells.push(cell);
      return this.run(new Call(ASK.get, share, cells, read, budget), statement, params, cellsBytes(cells), when);
    };
    const gather = async (shares: readonly Share[]): Promise<T[]> => {
      const results = Array.from<T>({ length: keys.length });
      for (const [{ items }, rows] of await this.shares.ask(shares, ask))
        items.forEach((item, at) => (results[item] = rows[at]));
      return results;
    };
    const shares = this.shares.of(partitions);
    if (shares.length !== 1) return gather(shares);
    // Most of a transaction's reads are of this kind, and each promise costs more inside one.
    return ask(shares[0]).then((rows) => (rows === REGROUP ? gather(this.shares.of(partitions)) : rows));
  }

  async read<T>(
    statement: Statement,
    partitions: readonly number[] | null,
    params: Params,
    read: AnswerReader<T>,
    budget: Budget,
    when?: When,
  ): Promise<T[]> {
    const shares = partitions ? this.shares.of([...new Set(partitions)]) : this.shares.ofEverything();
    const answers = await this.shares.ask<T>(shares, (share) =>
      this.run(new Call(ASK.read, share, null, read, budget), statement, params, 0, when),
    );
    return answers.map(([, answer]) => answer);
  }

  async holders(table: number, keys: readonly Cells[], budget: Budget): Promise<Holders & Interval> {
    const positions = partitionPositions(this.tables[table]);
    const partitions = keys.map((cells) => partitionOf(cells, positions, this.map.partitions.length));
    const answered = await this.shares.ask<Holders & Interval>(this.shares.of(partitions), (share) => {
      const body = { table, keys: share.items.flatMap((item) => keys[item]) };
      return this.run(new Call(ASK.holders, share, body, decode, budget), undefined, NO_PARAMS, cellsBytes(body.keys));
    });
    const answers = answered.map(([, answer]) => answer);
    const epoch = answers[0]?.epoch ?? this.map.epoch;
    const certain = answers.every((answer) => answer.epoch === epoch && answer.nodes !== null);
    return {
      epoch,
      nodes: certain ? [...new Set(answers.flatMap(({ nodes }) => nodes!))] : null,
      since: Math.max(0, ...answers.map(({ since }) => since)),
      until: Math.min(...answers.map(({ until }) => until)),
      generation: answers[0]?.generation ?? generationOf(this.map),
    };
  }

  pin(member: string, order: PinOrder, budget: Budget): Promise<MemberClock> {
    return this.dispatcher.start(new Call(ASK.pin, member, order, decode, budget));
  }

  /** One answer from each leader of these partitions, with the partitions that it is for. */
  changes(
    partitions: readonly number[],
    askedOf: (partitions: readonly number[]) => ChangesAsked,
    budget: Budget,
  ): Promise<(readonly [Group, ChangesAnswer])[]> {
    return this.shares.ask<ChangesAnswer>(this.shares.of(partitions), (share) =>
      this.dispatcher.start(new Call(ASK.changes, share, askedOf(share.partitions), decode, budget)),
    );
  }

  /** With `read`, the promise gives what that makes of the node's answer, so the caller needs no promise of its own. */
  write<T = WriteResult>(
    partition: number,
    mutation: Mutation | TransactionStep,
    budget: Budget,
    idempotencyKey?: string,
    filter?: WriteFilter,
    read?: AnswerReader<T>,
  ): Promise<T> {
    if (this.writeRefusal !== undefined) return Promise.reject(new GridError('READ_ONLY', this.writeRefusal));
    const call = new Call(ASK.write, partition, mutation, read ?? decode, budget);
    call.idempotencyKey = idempotencyKey;
    return this.run(call, filter?.statement, filter?.params ?? NO_PARAMS, mutationBytes(mutation));
  }

  call<T>(
    partition: number,
    body: ProcedureCall,
    bytes: number,
    read: AnswerReader<T>,
    budget: Budget,
    idempotencyKey?: string,
  ): Promise<T> {
    if (this.writeRefusal !== undefined) return Promise.reject(new GridError('READ_ONLY', this.writeRefusal));
    const call = new Call(ASK.call, partition, body, read, budget);
    call.idempotencyKey = idempotencyKey;
    return this.run(call, undefined, NO_PARAMS, bytes);
  }

  job(to: Group | null, step: JobStep, budget: Budget): Promise<JobAnswer | typeof REGROUP> {
    return this.dispatcher.start(new Call(ASK.job, to, step, decode, budget));
  }

  load<T>(partition: number, step: LoadStep, budget: Budget): Promise<T> {
    const bytes = step[0] === LOAD.stage ? step[3].reduce((sum, [, , piece]) => sum + piece.length, 0) : 0;
    return this.run(new Call(ASK.load, partition, step, decode, budget), undefined, NO_PARAMS, bytes);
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

  private run<T>(
    call: Call,
    statement: Statement | undefined,
    params: Params,
    bodyBytes: number,
    when?: When,
  ): Promise<T> {
    call.statement = statement;
    call.params = params;
    call.when = when;
    call.bytes = bodyBytes + paramsBytes(params) + (when?.overlay === undefined ? 0 : changesBytes(when.overlay));
    return this.dispatcher.start(call);
  }

  private async fetchMap(call: Call): Promise<ClusterMap> {
    const map = await this.dispatcher.start<ClusterMap | null>(call);
    if (map !== null) this.dispatcher.adopt(map);
    return this.map;
  }
}

function checkedTimeout(timeoutMs: unknown): number {
  if (typeof timeoutMs !== 'number' || !(timeoutMs > 0)) {
    throw new GridError('INVALID_QUERY', 'timeoutMs must be a positive number of milliseconds');
  }
  if (timeoutMs > LIMITS.timeoutMs)
    throw new GridError('LIMIT_EXCEEDED', `timeoutMs may be at most ${LIMITS.timeoutMs}`);
  return timeoutMs;
}
