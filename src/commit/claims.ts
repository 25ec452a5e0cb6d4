import type { Claim, Home } from '../connected/home.ts';
import type { Cells } from '../schema/cell.ts';
import type { TableModel } from '../schema/model.ts';
import type { Segment } from '../storage/segment.ts';
import { keyError } from '../wire/key-failure.ts';
import { lostPartitionMessage } from './failures.ts';
import type { Staged } from './staged.ts';

/** The dimension rows that one write changes, held while their copies are put in doubt. */
export class Claims {
  /** Why the write cannot go on now, though another attempt may. */
  obstacle: string | undefined = undefined;
  /** A prepared transaction adds or removes a reference to a row that is to be deleted. */
  isContested: boolean = false;
  private readonly home: Home;
  private readonly settled: () => void;
  private readonly claims: Claim[] = [];

  constructor(home: Home, settled: () => void) {
    this.home = home;
    this.settled = settled;
  }

  claimOverwrites({ tables }: Staged): void {
    for (const { table, segment, slots } of tables) {
      const overwritten = table.kind === 'dimension' ? slots.filter((slot) => slot !== 0) : [];
      if (overwritten.length > 0) this.add(segment!, overwritten, undefined);
    }
  }

  /** Puts the copies of the rows to be deleted in doubt, whatever refers to them. */
  claimCopies({ tables }: Staged): void {
    for (const { table, segment, deletes } of tables)
      if (table.kind === 'dimension' && deletes.length > 0) this.add(segment!, deletes, undefined);
  }

  /** References from the rows that `transaction` has prepared to change do not count, nor do those of `unprepared`. */
  claimDeletes({ tables }: Staged, transaction: string | null, unprepared: Staged | undefined): void {
    for (const { table, segment, deletes } of tables) {
      if (table.kind === 'fact' || deletes.length === 0) continue;
      this.add(segment!, deletes, { transaction, excused: unprepared ? referencesLeaving(unprepared, table) : [] });
    }
  }

  /** Throws if a row that is to be deleted is referred to. */
  get isCleared(): boolean {
    for (const { state, segment } of this.claims) {
      if (state === 'cleared') continue;
      if (state === 'asking') return false;
      if (state === 'contested') {
        this.isContested = true;
        this.obstacle = `a transaction is changing what refers to a row of ${segment.table.name}`;
      } else if ('lostPartition' in state) {
        this.obstacle = lostPartitionMessage(state.lostPartition);
      } else {
        const { table } = segment;
        const referrers = [...new Set(table.referrers.map(({ from }) => from.name))].join(' or ');
        const key = segment.readColumns(state.referencedSlot, table.key);
        throw keyError('STILL_REFERENCED', table, key, `a row of ${referrers} still refers to it`);
      }
      return false;
    }
    return true;
  }

  release(wasApplied: boolean): void {
    if (this.claims.length > 0) this.home.unlock(this.claims, wasApplied);
  }

  private add(segment: Segment, slots: readonly number[], deletion: Claim['deletion']): void {
    const claim: Claim = { segment, slots, deletion, state: 'asking', settled: this.settled };
    this.claims.push(claim);
    this.home.claim(claim);
  }
}

/** A key for each reference to `target` from the stored rows that a write overwrites or deletes. */
function referencesLeaving({ tables }: Staged, target: TableModel): Cells[] {
  return tables.flatMap(({ table, segment, slots, deletes }) => {
    const stored = [...slots.filter((slot) => slot !== 0), ...deletes];
    return table.references
      .filter(({ to }) => to === target)
      .flatMap(({ columns }) => stored.map((slot) => segment!.readColumns(slot, columns)));
  });
}
