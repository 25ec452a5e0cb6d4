import type { GridError } from '../base/errors.ts';
import type { MapView } from '../cluster/map-view.ts';
import type { Post } from '../cluster/peers.ts';
import type { Stamps } from '../cluster/stamps.ts';
import type { WorkQueue } from '../cluster/work-queue.ts';
import type { Home } from '../connected/home.ts';
import type { Replication } from '../connected/replication.ts';
import { compileChecks } from '../engine/checks.ts';
import type { RowChecker } from '../engine/contract.ts';
import { FullNodes } from '../partition/full-nodes.ts';
import type { Leadership } from '../partition/leadership.ts';
import type { Store } from '../storage/store.ts';
import type { TransactionStep } from '../wire/transactions.ts';
import type { WriteContext, WriteRequest } from './context.ts';
import { FailedWrite } from './failed-write.ts';
import { Lane } from './lane.ts';
import type { WriteWatcher } from './record.ts';
import { RowWrite, type RowWriteRequest } from './row-write.ts';
import { Settlement, type SettlementMessage } from './settlement.ts';
import { StepWrite } from './step-write.ts';
import type { Write } from './write.ts';

/** Starts writes in the partitions that this node leads: at once, or for dimension rows when their turn comes. */
export class Writes implements WriteContext {
  readonly store: Store;
  readonly replication: Replication;
  readonly stamps: Stamps;
  readonly work: WorkQueue;
  readonly settlement: Settlement;
  readonly fullNodes: FullNodes;
  checkers: readonly (RowChecker | undefined)[] = [];
  watcher: WriteWatcher | undefined = undefined;
  private readonly lanes: WeakMap<Leadership, Lane> = new WeakMap();
  private watched: StepWrite[] = [];

  constructor(
    view: MapView,
    store: Store,
    replication: Replication,
    stamps: Stamps,
    post: Post<SettlementMessage>,
    work: WorkQueue,
  ) {
    this.store = store;
    this.replication = replication;
    this.stamps = stamps;
    this.work = work;
    this.settlement = new Settlement(this, view, post);
    this.fullNodes = new FullNodes(view);
  }

  define(): void {
    this.checkers = this.store.schema.stored.map(compileChecks);
  }

  submit(partition: number, request: RowWriteRequest): void {
    this.start(new RowWrite(this, this.replication.homes[partition]!, request));
  }

  submitStep(partition: number, request: WriteRequest, step: TransactionStep): void {
    const write = new StepWrite(this, this.replication.homes[partition]!, request, step);
    this.start(write);
    if (write.mayDeadlock && !write.isOver) this.watched.push(write);
  }

  submitFailed(partition: number, request: WriteRequest, error: GridError): void {
    this.start(new FailedWrite(this, this.replication.homes[partition]!, request, error));
  }

  laneOf({ leadership }: Home): Lane {
    let lane = this.lanes.get(leadership);
    if (lane === undefined) this.lanes.set(leadership, (lane = new Lane(this.work)));
    return lane;
  }

  tick(leaderships: readonly Leadership[]): void {
    this.settlement.tick(leaderships);
    for (const leadership of leaderships) {
      const { prepared } = leadership.replica.ledger;
      if (prepared.size > 0 && [...prepared.values()].some((each) => this.settlement.isStranded(each)))
        this.lanes.get(leadership)?.wake();
    }
    this.watched = this.watched.filter(({ isOver }) => !isOver);
    for (const write of this.watched) write.tick();
  }

  ended(leadership: Leadership): void {
    this.settlement.ended(leadership);
    this.lanes.get(leadership)?.wake();
  }

  start(write: Write): void {
    if (write.takesTurn) this.laneOf(write.home).join(write);
    write.resume();
  }
}
