import type { MapView } from '../cluster/map-view.ts';
import type { Post } from '../cluster/peers.ts';
import type { Leadership } from '../partition/leadership.ts';
import { LOCK } from '../partition/locks.ts';
import type { Cells } from '../schema/cell.ts';
import type { TableModel } from '../schema/model.ts';
import type { Segment } from '../storage/segment.ts';
import type { Store } from '../storage/store.ts';
import { Holds } from './holds.ts';
import {
  type About,
  type Acquire,
  type Answer,
  CONTESTED,
  type Doom,
  type Invalidate,
  type Release,
  type ToHolder,
  UNREFERENCED,
} from './messages.ts';

const NO_CELLS: Cells = [];

/** The rows of one table that a write in progress is changing, and who has yet to let them go. */
export interface Claim {
  readonly segment: Segment;
  readonly slots: readonly number[];
  /** Undefined for an overwrite. */
  readonly deletion: Pick<Doom, 'transaction' | 'excused'> | undefined;
  /** Called once `state` has left `asking`. */
  readonly settled: () => void;
  state: 'asking' | 'cleared' | 'contested' | { readonly referencedSlot: number } | { readonly lostPartition: number };
}

interface Round {
  readonly claim: Claim;
  readonly locked: ReadonlySet<number>;
  number: number;
  awaiting: Set<string>;
}

/** The home's side of connected replication, for one term of one partition. */
export class Home {
  readonly leadership: Leadership;
  readonly holds: Holds = new Holds();
  private readonly view: MapView;
  private readonly store: Store;
  private readonly post: Post<ToHolder>;
  /** Members from before this term, whose holds are unknown until they declare them. */
  private readonly undeclared: Set<string>;
  private whenDeclared: (() => void) | undefined = undefined;
  private rounds: Round[] = [];
  private roundsBegun: number = 0;
  private parked: (readonly [from: string, acquire: Acquire])[] = [];

  constructor(leadership: Leadership, view: MapView, store: Store, post: Post<ToHolder>) {
    this.leadership = leadership;
    this.view = view;
    this.store = store;
    this.post = post;
    this.undeclared = new Set(view.map.members.filter(({ since }) => since <= leadership.term).map(({ id }) => id));
  }

  get knowsAllHolds(): boolean {
    return this.undeclared.size === 0;
  }

  /** For the write in progress, of which there is one at most. */
  afterAllDeclared(task: () => void): void {
    this.whenDeclared = task;
  }

  declared(from: string, keysByTable: ReadonlyArray<readonly Cells[]>): void {
    keysByTable.forEach((keys, table) => {
      for (const key of keys) {
        const slot = this.find(table, key);
        if (slot !== 0) this.holds.add(from, table, slot);
      }
    });
    this.expectNoDeclaration(from);
  }

  acquire(from: string, acquire: Acquire): void {
    const { table, isGuard, keys } = acquire;
    const segment = this.store.tables[table].segments[this.leadership.partition];
    // A guard only needs the row to exist, which an update does not change.
    const rounds = this.rounds.filter(({ claim }) => claim.segment === segment && (!isGuard || claim.deletion));
    const slots: number[] = [];
    const rows: (Cells | null)[] = [];
    const stamps: number[] = [];
    let waiting: Acquire | undefined;
    for (let at = 0; at < keys.length; at++) {
      const slot = this.find(table, keys[at]);
      const barring = isGuard && slot !== 0 ? LOCK.delete : LOCK.write;
      if ((this.preparedLocks(table, keys[at]) & barring) !== 0 || rounds.some(({ locked }) => locked.has(slot))) {
        if (waiting === undefined) this.parked.push([from, (waiting = { ...acquire, slots: [], keys: [] })]);
        waiting.slots.push(acquire.slots[at]);
        waiting.keys.push(keys[at]);
        continue;
      }
      if (slot !== 0 && !isGuard) this.holds.add(from, table, slot);
      slots.push(acquire.slots[at]);
      rows.push(slot === 0 ? null : isGuard ? NO_CELLS : segment!.read(slot));
      stamps.push(slot === 0 ? 0 : segment!.stamps.values[slot]);
    }
    const { partition, term } = this.leadership;
    if (slots.length > 0) this.send(from, { type: 'grant', partition, term, table, isGuard, slots, rows, stamps });
  }

  /** The table's rows here, if a grant of any of them would be sent at once. */
  quietSegment({ index }: TableModel): Segment | undefined {
    const { isCommitted, replica } = this.leadership;
    const isQuiet = this.rounds.length === 0 && isCommitted && replica.ledger.prepared.size === 0;
    return isQuiet ? this.store.tables[index].segments[this.leadership.partition] : undefined;
  }

  preparedLocks(table: number, key: Cells): number {
    return this.leadership.replica.ledger.modesOn(this.store.schema, table, key);
  }

  release(from: string, { table, keys }: Release): void {
    for (const key of keys) this.holds.remove(from, table, this.find(table, key));
  }

  /** Locks the rows, and has every copy of them put in doubt. With no holders, the claim is cleared on return. */
  claim(claim: Claim): void {
    const { segment, slots, deletion } = claim;
    const holders = deletion ? undefined : this.holds.holdersOf(segment.table.index, slots);
    const round: Round = {
      claim,
      locked: new Set(slots),
      number: ++this.roundsBegun,
      awaiting: new Set(holders?.keys()),
    };
    this.rounds.push(round);
    if (holders === undefined) return this.askEveryone(round);
    if (holders.size === 0) claim.state = 'cleared';
    for (const [holder, held] of holders) {
      const keys = held.map((slot) => segment.readColumns(slot, segment.table.key));
      this.send(holder, { type: 'invalidate', ...this.about(segment), round: round.number, keys } satisfies Invalidate);
    }
  }

  answered(from: string, { round: number, referenced }: Answer): void {
    const round = this.rounds.find((each) => each.number === number);
    if (round === undefined) return;
    if (referenced === UNREFERENCED) this.awaitNoLonger(round, from);
    else this.settle(round, referenced === CONTESTED ? 'contested' : { referencedSlot: round.claim.slots[referenced] });
  }

  /** Ends the claims, applied or not. Waiting acquires are served now, before the next write can lock their rows. */
  unlock(claims: readonly Claim[], wasApplied: boolean): void {
    for (const { segment, slots, deletion } of claims)
      if (wasApplied && deletion) this.forgetHolds(segment.table.index, slots);
    this.rounds = this.rounds.filter(({ claim }) => !claims.includes(claim));
    this.serveParked();
  }

  forgetHolds(table: number, deleted: readonly number[]): void {
    for (const slot of deleted) this.holds.removeRow(table, slot);
  }

  serveParked(): void {
    if (this.leadership.ended) return;
    for (const [from, acquire] of this.parked.splice(0)) this.acquire(from, acquire);
  }

  mapChanged(departed: readonly string[]): void {
    // Rows that refer to a doomed one may have moved to a member that has already answered.
    for (const round of this.rounds)
      if (round.claim.deletion && round.claim.state === 'asking') this.askEveryone(round);
    for (const member of departed) {
      this.holds.removeMember(member);
      this.parked = this.parked.filter(([from]) => from !== member);
      for (const round of this.rounds) if (!round.claim.deletion) this.awaitNoLonger(round, member);
      this.expectNoDeclaration(member);
    }
  }

  find(table: number, key: Cells): number {
    const segment = this.store.tables[table].segments[this.leadership.partition];
    return segment === undefined ? 0 : segment.find(key, segment.keyPositions);
  }

  /** Every row that refers to a doomed one is led by some member, unless a partition has no leader. */
  private askEveryone(round: Round): void {
    const { members, partitions } = this.view.map;
    const { segment, slots, deletion } = round.claim;
    const { table } = segment;
    if (table.referrers.length === 0) return this.settle(round, 'cleared');
    const lostPartition = partitions.findIndex(({ leader }) => leader === null);
    if (lostPartition >= 0) return this.settle(round, { lostPartition });
    round.number = ++this.roundsBegun;
    round.awaiting = new Set(members.map(({ id }) => id));
    const keys = slots.map((slot) => segment.readColumns(slot, table.key));

    const doom: Doom = { type: 'doom', ...this.about(segment), round: round.number, keys, ...deletion! };
    for (const { id } of members) this.send(id, id === this.view.self.id ? doom : { ...doom, excused: [] });
  }

  private awaitNoLonger(round: Round, member: string): void {
    if (round.awaiting.delete(member) && round.awaiting.size === 0) this.settle(round, 'cleared');
  }

  private settle({ claim }: Round, state: Claim['state']): void {
    if (claim.state !== 'asking') return;
    claim.state = state;
    claim.settled();
  }

  private expectNoDeclaration(member: string): void {
    if (!this.undeclared.delete(member) || !this.knowsAllHolds) return;
    this.whenDeclared?.();
    this.whenDeclared = undefined;
  }

  private about({ table }: Segment): About {
    return { partition: this.leadership.partition, term: this.leadership.term, table: table.index };
  }

  /** In order, and only once the backups have every write that the message could reveal. */
  private send(to: string, message: ToHolder): void {
    if (this.leadership.isCommitted) return this.post.send(to, message);
    const since = this.view.members.get(to)?.since;
    this.leadership.afterCommit((committed) => {
      if (committed && this.view.members.get(to)?.since === since) this.post.send(to, message);
    });
  }
}
