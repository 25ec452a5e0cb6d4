import { customRandom, urlAlphabet } from 'nanoid';
import { GridError } from '../../base/errors.ts';
import type { Host } from '../../base/host.ts';
import { partitionPositions } from '../../plan/keys.ts';
import type { Params } from '../../plan/plan.ts';
import type { Cell, Cells } from '../../schema/cell.ts';
import type { ChangesAnswer, ChangesAsked } from '../../wire/changes.ts';
import type { ProcedureCall } from '../../wire/code.ts';
import { decode } from '../../wire/codec.ts';
import { partitionOf } from '../../wire/hash.ts';
import { LOAD, type LoadStep } from '../../wire/loads.ts';
import { generationOf, type Interval, type When } from '../../wire/moments.ts';
import { ASK, WIRE_VERSION, type Holders, type Mutation, type WriteResult } from '../../wire/requests.ts';
import type { TransactionStep } from '../../wire/transactions.ts';
import type { AnswerReader, Budget, ClusterLink, Statement, WriteFilter } from '../cluster-link.ts';
import { Moments } from '../reads/moments.ts';
import { BaseLink, checkedTimeout, type LinkOptions } from './base-link.ts';
import { Call, NO_PARAMS, type Group } from './call.ts';
import { firstContact } from './first-contact.ts';
import { type ClientHello, credentialsOf } from './handshake.ts';
import { type Share, Shares } from './shares.ts';
import { cellsBytes, changesBytes, mutationBytes, paramsBytes } from './sizes.ts';

export type { LinkOptions };

const DEFAULT_TIMEOUT_MS = 10_000;
const MEMBER_PATIENCE_MS = 1000;
const CLIENT_ID_LENGTH = 21;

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
  return firstContact(host, seeds, hello, timeoutMs, async (first) => {
    const link = new Link(host, seeds, hello, first, { ...options, timeoutMs });
    // An analytics node's map is as far behind as its rows. It has to do only while no member answers.
    if (!first.map.members.some(({ id }) => id === first.node))
      await link.refreshMap(link.budget({ timeoutMs: Math.min(timeoutMs, MEMBER_PATIENCE_MS) })).catch(() => undefined);
    return link;
  });
}

/** Turns reads and writes of rows into calls, and spreads over the leaders those that need several. */
export class Link extends BaseLink implements ClusterLink {
  readonly moments: Moments = new Moments(this);
  private readonly shares: Shares = new Shares(this.dispatcher);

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

  override getPinned({ statement, to, body, params, read, budget }: Call): Promise<unknown> {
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
    const shares = this.shares.of(partitions);
    const results = keys.map((): T | undefined => undefined) as T[];
    const callFor = (share: Share): Call => {
      const cells: Cell[] = [];
      for (const item of share.items) for (const cell of keys[item]) cells.push(cell);
      const place: AnswerReader<void> = (frame, start, end) => {
        const rows = read(frame, start, end);
        share.items.forEach((item, at) => (results[item] = rows[at]));
      };
      return filled(new Call(ASK.get, share, cells, place, budget), statement, params, cellsBytes(cells), when);
    };
    return this.shares.ask(shares, callFor).then(() => results);
  }

  read<T>(
    statement: Statement,
    partitions: readonly number[] | null,
    params: Params,
    read: AnswerReader<T>,
    budget: Budget,
    when?: When,
  ): Promise<T[]> {
    const shares = partitions ? this.shares.of([...new Set(partitions)]) : this.shares.ofEverything();
    return this.shares.ask(shares, (share) =>
      filled(new Call(ASK.read, share, null, read, budget), statement, params, 0, when),
    );
  }

  async holders(table: number, keys: readonly Cells[], budget: Budget): Promise<Holders & Interval> {
    const positions = partitionPositions(this.tables[table]);
    const partitions = keys.map((cells) => partitionOf(cells, positions, this.map.partitions.length));
    const answers = await this.shares.ask<Holders & Interval>(this.shares.of(partitions), (share) => {
      const body = { table, keys: share.items.flatMap((item) => keys[item]) };
      return filled(new Call(ASK.holders, share, body, decode, budget), undefined, NO_PARAMS, cellsBytes(body.keys));
    });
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

  /** One answer from each leader of these partitions, with the partitions that it is for. */
  changes(
    partitions: readonly number[],
    askedOf: (partitions: readonly number[]) => ChangesAsked,
    budget: Budget,
  ): Promise<(readonly [Group, ChangesAnswer])[]> {
    return this.shares.ask(this.shares.of(partitions), (share) => {
      const read: AnswerReader<unknown> = (frame, start, end) => [share, decode(frame, start, end)];
      return new Call(ASK.changes, share, askedOf(share.partitions), read, budget);
    });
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

  load<T>(partition: number, step: LoadStep, budget: Budget): Promise<T> {
    const bytes = step[0] === LOAD.stage ? step[3].reduce((sum, [, , piece]) => sum + piece.length, 0) : 0;
    return this.run(new Call(ASK.load, partition, step, decode, budget), undefined, NO_PARAMS, bytes);
  }

  private run<T>(call: Call, statement: Statement | undefined, params: Params, bodyBytes: number): Promise<T> {
    return this.dispatcher.start(filled(call, statement, params, bodyBytes));
  }
}

function filled(call: Call, statement: Statement | undefined, params: Params, bodyBytes: number, when?: When): Call {
  call.statement = statement;
  call.params = params;
  call.when = when;
  call.bytes = bodyBytes + paramsBytes(params) + (when?.overlay === undefined ? 0 : changesBytes(when.overlay));
  return call;
}
