import { GridError } from '../../base/errors.ts';
import { LIMITS } from '../../base/limits.ts';
import type { CompiledPlan } from '../../engine/contract.ts';
import type { Leadership } from '../../partition/leadership.ts';
import type { Cells } from '../../schema/cell.ts';
import type { TableModel } from '../../schema/model.ts';
import { cellValidator } from '../../schema/values.ts';
import { Overlay } from '../../storage/overlay.ts';
import { type Interval, type MemberClock, PIN, type When } from '../../wire/moments.ts';
import { type ASK, type Asking, type Holders, OUTCOME } from '../../wire/requests.ts';
import { malformed, NOT_LEADER, type Replies, type Serving } from '../serving.ts';
import { KeyedRead } from './keyed-read.ts';
import { MomentRead } from './moment-read.ts';
import type { Leases } from './pins.ts';

/** Checks one client's reads and pins, and starts them. A GridError thrown here fails just that request. */
export class ReadRequests {
  private readonly node: Serving;
  private readonly replies: Replies;
  private readonly client: string | null;
  private readonly isInProcess: boolean;
  private readonly leases: Leases = new Map();

  constructor(node: Serving, replies: Replies, client: string | null = null) {
    this.client = client;
    this.isInProcess = client !== null && node.options.host.network.isInProcess === true;
    this.node = node;
    this.replies = replies;
  }

  get(request: Asking<typeof ASK.get>, plan: CompiledPlan): void {
    // By position, since a pattern would step through an iterator.
    const { 1: id, 3: cells, 4: params, 5: when = null, 6: named } = request;
    const keys = splitKeys(plan.table, cells);
    const leaderships = this.leadershipsOf(plan, keys, named);
    if (leaderships === undefined) return this.refuse(id, NOT_LEADER);
    if (when !== null && !isPlainlyLoose(checkedWhen(when))) {
      const read = new MomentRead(this.node, this.replies, id, plan, params, leaderships);
      read.keys = keys;
      return this.start(read, plan, when);
    }
    const read = new KeyedRead(this.node, this.replies, id, plan, params, leaderships);
    read.keys = keys;
    read.client = this.client;
    read.isTimed = when !== null;
    read.mayEnclose = this.isInProcess && when === null && named === undefined && keys.length === 1;
    read.resume();
  }

  /** `epoch` is the frame's. */
  read([, id, , asked, params, when, rank]: Asking<typeof ASK.read>, plan: CompiledPlan, epoch: number): void {
    const { threshold } = this.node.reading;
    if (asked === null && epoch < (threshold?.assignedSince ?? this.node.leadsSince))
      return this.refuse(id, NOT_LEADER);
    if (asked !== null && (!Array.isArray(asked) || new Set(asked).size < asked.length)) throw malformed('partitions');
    const leaderships = asked === null ? (threshold?.assigned ?? this.node.leaderships.all) : this.open(asked);
    if (leaderships === undefined) return this.refuse(id, NOT_LEADER);
    this.start(
      new MomentRead(this.node, this.replies, id, plan, params, leaderships),
      plan,
      when ? checkedWhen(when) : null,
      Number.isInteger(rank) && when?.validating === undefined ? rank : 0,
    );
  }

  /** A node that takes its first hold after this answer writes above `until`, since the grant carries this clock. */
  holders([, id, index, cells]: Asking<typeof ASK.holders>): void {
    const { store, view, replication, stamps, validator, reading } = this.node;
    const table = Number.isInteger(index) ? store.schema.stored[index] : undefined;
    if (table?.kind !== 'dimension') throw malformed('table');
    const keys = splitKeys(table, cells).map((key) => [validator.partitionOfKey(index, key), key] as const);
    if (this.open(keys.map(([partition]) => partition)) === undefined) return this.refuse(id, NOT_LEADER);
    const { segments } = store.tables[index];
    const holders: Holders & Interval = {
      epoch: view.map.epoch,
      nodes: replication.holdersOf(index, keys),
      since: keys.reduce((last, [at]) => Math.max(last, segments[at]?.lastRemoval ?? 0), replication.releasedAt),
      until: stamps.next(),
      generation: reading.generation,
    };
    this.replies.reply(id, OUTCOME.ok, holders);
  }

  /** `refusal` says why the node cannot vouch for its clock now. */
  pin([, id, order]: Asking<typeof ASK.pin>, refusal: string | undefined): void {
    if (!Array.isArray(order) || order.length !== 3 || !order.every(Number.isSafeInteger)) throw malformed('pin');
    const [kind, pin, stamp] = order;
    const { stamps, reading } = this.node;
    const { threshold } = reading;
    const seen = threshold?.asked ?? 0;
    if (kind === PIN.release) reading.pins.release(this.leases, pin);
    else if (kind === PIN.hold) reading.pins.hold(this.leases, pin, stamp);
    else if (refusal !== undefined) return this.refuse(id, refusal);
    else if (kind === PIN.clock) stamps.observeClient(Math.max(stamp, seen));
    else if (this.leases.size < LIMITS.openCalls) reading.pins.take(this.leases, pin, stamps.latest);
    else throw new GridError('LIMIT_EXCEEDED', `a client may have ${LIMITS.openCalls} snapshots open at most`);
    const answer = (cause?: string): void => {
      if (cause !== undefined) return this.refuse(id, cause);
      const clock: MemberClock = [stamps.next(), reading.generation, reading.closedThrough];
      this.replies.reply(id, OUTCOME.ok, clock);
    };

    if (threshold === undefined && kind === PIN.clock) reading.closeThrough(Math.min(stamp, stamps.latest), answer);
    else if (threshold === undefined || kind === PIN.release || kind === PIN.hold) answer();
    else threshold.pass(threshold.asked, [], answer);
  }

  close(): void {
    this.node.reading.pins.releaseAll([this.leases]);
  }

  private start(read: MomentRead, plan: CompiledPlan, when: When | null, rank?: number): void {
    read.client = this.client;
    read.when = when;
    read.overlays = when?.overlay && this.overlaysOf(when.overlay, plan);
    // A task of its own, since a frame's worth of these could hold the event loop for long.
    this.replies.turns.start(() => read.resume(), rank);
  }

  private overlaysOf(changes: NonNullable<When['overlay']>, plan: CompiledPlan): (Overlay | undefined)[] {
    const { store, validator } = this.node;
    const overlays = store.tables.map((): Overlay | undefined => undefined);
    for (const change of changes) {
      if (!Array.isArray(change) || !Array.isArray(change[1]) || !Array.isArray(change[2])) throw malformed('overlay');
      const [index, puts, deletes] = change;
      if (!plan.tables.all.includes(index)) continue;
      const { table } = store.tables[index];
      const accepts = table.columns.map(cellValidator);
      const isRow = (row: Cells): boolean =>
        Array.isArray(row) && row.length === accepts.length && accepts.every((accept, at) => accept(row[at]));
      if (!deletes.every((key) => validator.isKey(index, key)) || !puts.every(isRow)) throw malformed('overlay');
      if (puts.length + deletes.length > 0) overlays[index] = new Overlay(table, puts, deletes, store.partitionCount);
    }
    return overlays;
  }

  private leadershipsOf(
    { table, tables }: CompiledPlan,
    keys: readonly Cells[],
    named: readonly number[] | undefined,
  ): Leadership[] | undefined {
    const { validator, leaderships } = this.node;
    // An entry is asked of every partition while its constraint is being dropped, and not only of its own.
    const isPlacedByKey = tables.isPlacedByKey && (named === undefined || table.origin === undefined);
    if (isPlacedByKey && keys.length === 1) {
      const leadership = leaderships.serving(validator.partitionOfKey(table.index, keys[0]));
      return leadership && [leadership];
    }
    if (isPlacedByKey) return this.open(keys.map((key) => validator.partitionOfKey(table.index, key)));
    if (!Array.isArray(named) || !keys.every((key) => validator.isKey(table.index, key))) throw malformed('keys');
    return this.open(keys.map((_, at) => named[at]));
  }

  private open(partitions: readonly number[]): Leadership[] | undefined {
    const leaderships = partitions.map((partition) => this.node.leaderships.serving(partition));
    return leaderships.every((leadership) => leadership !== undefined) ? leaderships : undefined;
  }

  private refuse(id: number, cause: string): void {
    this.replies.reply(id, OUTCOME.refused, cause);
  }
}

function isPlainlyLoose({ pinned, asOf, overlay }: When): boolean {
  return pinned === undefined && asOf === undefined && overlay === undefined;
}

function checkedWhen(when: When): When {
  const { pinned, asOf, overlay, validating } = when;
  const isPinned = Array.isArray(pinned) && pinned.length === 2 && pinned.every(Number.isSafeInteger);
  const isWhole =
    typeof when === 'object' &&
    (pinned === undefined || isPinned) &&
    (asOf === undefined || (Number.isFinite(asOf) && pinned === undefined && overlay === undefined)) &&
    (overlay === undefined || Array.isArray(overlay)) &&
    (validating === undefined || (typeof validating === 'string' && isPinned));
  if (!isWhole) throw malformed('moment');
  return when;
}

function splitKeys({ key: { length: width } }: TableModel, cells: Cells): Cells[] {
  if (!Array.isArray(cells) || cells.length % width !== 0) throw malformed('keys');
  if (cells.length === width) return [cells];
  return Array.from({ length: cells.length / width }, (_, at): Cells => cells.slice(at * width, (at + 1) * width));
}
