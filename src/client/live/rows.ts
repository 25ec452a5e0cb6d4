import { ownColumnOf } from '../../plan/filters.ts';
import type { Params } from '../../plan/plan.ts';
import { tupleKey } from '../../plan/tuple-key.ts';
import { type Cells, pickCells } from '../../schema/cell.ts';
import type { Budget, Reads } from '../cluster-link.ts';
import { Execution } from '../reads/execution.ts';
import { finishRows } from '../reads/finishing.ts';
import type { Row } from '../reads/records.ts';
import type { RowShape } from '../reads/shapes.ts';
import { keyValueReader } from './key-values.ts';
import { type Entry, Level } from './level.ts';
import type { Candidate, Candidates, ListOrder } from './listing.ts';
import type { Keeper, Opener } from './result.ts';

/** Keeps the rows of a `find`. */
export class RowsKeeper extends Level implements Keeper {
  readonly order: ListOrder;
  private readonly shape: RowShape;
  private readonly bound: Params;
  /** An order ends with the key, so that is among its cells. */
  private readonly keyPositions: readonly number[];
  private readonly readKey: (key: Cells) => unknown;
  /** A row that changes its slot or its node is briefly there twice. */
  private readonly entries: Map<unknown, Entry[]> = new Map();
  private readonly stale: Set<unknown> = new Set();

  constructor(opener: Opener, shape: RowShape, bound: Params) {
    const { query, step } = shape;
    super(opener, step, query.projection, bound);
    const ordered = step.plan.orderBy.map(({ by }) => ownColumnOf(by));
    this.shape = shape;
    this.bound = bound;
    this.keyPositions = query.table.key.map((column) => ordered.indexOf(column));
    this.readKey = keyValueReader(query.table);
    const limit = query.limitSlot === undefined ? Infinity : (bound[query.limitSlot] as number);
    this.order = { compare: this.compare, limit };
  }

  changed(entry: Entry, isPresent: boolean): void {
    const id = this.idOf(entry.cells);
    const entries = this.entries.get(id)?.filter((other) => other !== entry) ?? [];
    if (isPresent) entries.push(entry);
    if (entries.length === 0) this.entries.delete(id);
    else this.entries.set(id, entries);
    this.stale.add(id);
  }

  settle(): boolean {
    return this.source.settle() && this.settleBelow();
  }

  take(all: boolean): Candidates {
    const candidates: Candidates = new Map();
    for (const id of all ? this.entries.keys() : this.stale) {
      const entry = this.entries.get(id)?.[0];
      candidates.set(id, entry && this.candidateOf(entry.cells, this.rowOf(entry)));
    }
    this.stale.clear();
    return candidates;
  }

  async read(reads: Reads, budget: Budget): Promise<Candidates> {
    const { query, step } = this.shape;
    const execution = new Execution(reads, [...this.bound], budget);
    const [rows, order] = await execution.rows(step, this.order.limit);
    await finishRows(execution, rows, query.projection);
    const width = step.plan.orderBy.length;
    return new Map(
      rows.map((row, at) => {
        const cells = order.slice(at * width, (at + 1) * width);
        return [this.idOf(cells), this.candidateOf(cells, row)];
      }),
    );
  }

  private idOf(cells: Cells): unknown {
    return tupleKey(pickCells(cells, this.keyPositions), 0, this.keyPositions.length);
  }

  private candidateOf(cells: Cells, row: Row): Candidate {
    return { key: this.readKey(pickCells(cells, this.keyPositions)), cells, row };
  }
}
