import { GridError } from '../../base/errors.ts';
import type { AnswerReader, Budget, KeysRead, PartitionsRead, Reads, Statement } from '../../client/cluster-link.ts';
import { failureError } from '../../client/link/call-error.ts';
import type { CompiledPlan } from '../../engine/contract.ts';
import type { ClusterMap } from '../../wire/cluster-map.ts';
import { encode, decode } from '../../wire/codec.ts';
import { Head, type When } from '../../wire/moments.ts';
import { ReplyFrameWriter } from '../../wire/reply-frame.ts';
import { ASK, type Failure, type Holders, OUTCOME, type Outcome } from '../../wire/requests.ts';
import type { QueryTurns } from '../intake/query-turns.ts';
import { ReadRequests } from '../reads/read-requests.ts';
import type { Replies, Serving } from '../serving.ts';

const ENDLESS: Budget = { deadline: Infinity, signal: undefined };

/** The step did nothing, and its client may send it again. */
export class Refusal extends Error {}

/** Takes the answer to one read, which stops when the client's request `id` should. */
class Answer implements Replies {
  readonly frame: ReplyFrameWriter;
  readonly turns: QueryTurns;
  private readonly client: Replies;
  private readonly take: (outcome: Outcome, payload: Uint8Array) => void;

  constructor(client: Replies, frame: ReplyFrameWriter, take: Answer['take']) {
    this.client = client;
    this.frame = frame;
    this.turns = client.turns;
    this.take = take;
  }

  get isClosed(): boolean {
    return this.client.isClosed;
  }

  awaits(writeNumber: number): boolean {
    return this.client.awaits(writeNumber);
  }

  causeToStop(id: number): string | undefined {
    return this.client.causeToStop(id);
  }

  reply(_: number, outcome: Outcome, payload: unknown): void {
    this.take(outcome, encode(payload));
  }

  replyEncoded(_: number, outcome: Outcome, payload: Uint8Array): void {
    this.take(outcome, payload);
  }

  end(mark: number, _: number, outcome: Outcome): void {
    this.take(outcome, this.frame.withdraw(mark));
  }
}

/** Lets a client's scan run inside the node, over some of its partitions at a pinned stamp. All others look empty. */
export class LocalReads implements Reads {
  private readonly node: Serving;
  private readonly client: Replies;
  private readonly id: number;
  private readonly partitions: ReadonlySet<number>;
  private readonly when: When;
  private readonly frame: ReplyFrameWriter = new ReplyFrameWriter();

  constructor(node: Serving, client: Replies, id: number, partitions: readonly number[], when: When) {
    this.node = node;
    this.client = client;
    this.id = id;
    this.partitions = new Set(partitions);
    this.when = when;
  }

  get map(): ClusterMap {
    return this.node.view.map;
  }

  get latestEpoch(): number {
    return this.map.epoch;
  }

  budget(): Budget {
    return ENDLESS;
  }

  holders(): Promise<Holders> {
    return Promise.resolve({ epoch: this.map.epoch, nodes: null });
  }

  getMany<T>(...[statement, partitions, keys, params, read]: KeysRead<T>): Promise<T[]> {
    return this.ask(statement, read, (requests, plan) =>
      requests.get([ASK.get, this.id, 0, keys.flat(), params, this.when, partitions], plan),
    );
  }

  async read<T>(...[statement, asked, params, read]: PartitionsRead<T>): Promise<T[]> {
    const partitions = asked?.filter((partition) => this.partitions.has(partition)) ?? [...this.partitions];
    if (partitions.length === 0) return [];
    const answer = await this.ask(statement, read, (requests, plan) =>
      requests.read([ASK.read, this.id, 0, partitions, params, this.when], plan, this.map.epoch),
    );
    return [answer];
  }

  private async ask<T>(
    statement: Statement,
    read: AnswerReader<T>,
    start: (requests: ReadRequests, plan: CompiledPlan) => void,
  ): Promise<T> {
    const plan = this.node.plans.prepare(statement.plan);
    if (plan instanceof GridError) throw plan;
    // As the frame of a read would: an analytics node then waits until it has applied the stamp.
    this.node.stamps.observeClient(this.when.pinned![0]);
    const [outcome, payload] = await new Promise<[Outcome, Uint8Array]>((resolve) => {
      start(new ReadRequests(this.node, new Answer(this.client, this.frame, (...answer) => resolve(answer))), plan);
    });
    if (outcome === OUTCOME.ok) return read(payload, new Head(payload, 0).end, payload.length);
    throw outcome === OUTCOME.failed
      ? failureError(decode(payload) as Failure)
      : new Refusal(decode(payload) as string);
  }
}
