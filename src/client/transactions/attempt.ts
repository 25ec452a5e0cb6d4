import { GridError } from '../../base/errors.ts';
import { ALWAYS } from '../../plan/filters.ts';
import type { Filter, RowsPlan } from '../../plan/plan.ts';
import { rowTest } from '../../plan/row-test.ts';
import { type Cells, pickCells } from '../../schema/cell.ts';
import type { TableModel } from '../../schema/model.ts';
import { partitionOf } from '../../wire/hash.ts';
import { SCHEMA_CHANGED } from '../../wire/migrations.ts';
import type { Budget, WriteFilter } from '../cluster-link.ts';
import type { Link } from '../link/link.ts';
import { partitionsOfKeys } from '../reads/raw-rows.ts';
import { recordReader } from '../reads/records.ts';
import type { Selection } from '../writes/selection.ts';
import type { Guard } from './guard.ts';
import { listingQuery } from './listing.ts';
import { keysQuery } from './queries.ts';
import { NOT_APPLIED, ReadSet } from './read-set.ts';
import { RowCache } from './row-cache.ts';
import { Slot, UNREAD } from './slot.ts';

/** How an attempt reads: as usual; from a pin; or, where a key should be new, not at all until that proves wrong. */
export type Outlook = 'loose' | 'pinned' | 'hopeful';

/** One try at a transaction: the rows that it has found, with its own writes in them. */
export class Attempt {
  readonly link: Link;
  readonly budget: Budget;
  readonly cache: RowCache;
  readonly reads: ReadSet;
  /** Of the schema. */
  readonly version: number;
  private readonly isHopeful: boolean;

  constructor(link: Link, guard: Guard, budget: Budget, outlook: Outlook) {
    this.link = link;
    this.version = link.version;
    this.budget = budget;
    this.cache = new RowCache(link.map.partitions.length);
    this.reads = new ReadSet(link, guard, this.cache, budget, outlook === 'pinned');
    this.isHopeful = outlook === 'hopeful';
  }

  /** Why it cannot commit, if it cannot. Ask only while no commit of it can have succeeded. */
  findConflict(): GridError | undefined {
    if (this.version !== this.link.version)
      this.reads.conflict ??= new GridError('CONFLICT', `${NOT_APPLIED}: ${SCHEMA_CHANGED}`);
    return this.reads.conflict;
  }

  /** As `ReadSet.load`, for keys that should have no row. A wrong guess is a conflict at the commit. */
  loadNew(table: TableModel, keys: readonly Cells[], budget: Budget): Promise<unknown> | undefined {
    if (!this.isHopeful) return this.reads.load(table, keys, budget);
    const home = table.locator ?? table;
    partitionsOfKeys(this.link, home, keys).forEach((partition, at) => {
      this.cache.add(new Slot(home, keys[at], partition, undefined, 0));
      if (home !== table) this.cache.add(new Slot(table, keys[at], partition, undefined, UNREAD));
    });
    return undefined;
  }

  /** The rows that pass a filter, after the first `version` writes. */
  async select(selection: Selection, version: number, budget: Budget): Promise<Slot[]> {
    const { cache } = this;
    const table = this.link.tables[selection.filter.statement.plan.table];
    const { rows } = await this.reads.ask(listingQuery(table, selection, version, cache.countOutside(table)), budget);
    return rows.flat().map(({ cells, stamp }) => {
      const partition = partitionOf(cells, table.partitionBy, cache.partitionCount);
      return cache.add(new Slot(table, pickCells(cells, table.key), partition, cells, stamp));
    });
  }

  /** Whether the slot's row, which must exist, passes a filter now. */
  async passes(slot: Slot, { statement, params }: WriteFilter, budget: Budget): Promise<boolean> {
    const { cache } = this;
    const { where = ALWAYS, fields } = statement.plan as RowsPlan;
    if (isOnRow(where)) return rowTest(where, params)(slot.row!);
    const read = recordReader<unknown[]>(fields);
    const query = keysQuery(statement, [cache.partitionOf(slot, slot.row!)], [slot.key], params, read, cache.version);
    return (await this.reads.ask(query, budget))[0] !== null;
  }
}

/** Whether an `if` tests only the row's own columns. */
function isOnRow(filter: Filter): boolean {
  if ('filters' in filter) return filter.filters.every(isOnRow);
  return filter.kind === 'not' ? isOnRow(filter.filter) : filter.kind !== 'through' && filter.kind !== 'some';
}
