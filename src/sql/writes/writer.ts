import type { Attempt } from '../../client/transactions/attempt.ts';
import { deleteWithCascades } from '../../client/transactions/children.ts';
import { mutate } from '../../client/transactions/mutations.ts';
import type { Slot } from '../../client/transactions/slot.ts';
import { mapParallel } from '../../base/parallel.ts';
import { tupleKey } from '../../plan/tuple-key.ts';
import { type Cells, hasCells, pickCells } from '../../schema/cell.ts';
import type { TableModel, UniqueModel } from '../../schema/model.ts';
import { droppedError } from '../../schema/standing.ts';
import { MUTATE } from '../../wire/requests.ts';
import { fail, quoted, unsupported } from '../errors.ts';
import { columnsIn } from '../expression.ts';
import type { Planning } from '../planner/context.ts';
import type { Result } from '../result.ts';
import { type Note, note, type Run } from '../stages/run.ts';
import type { Batched } from '../stages/subqueries.ts';
import { cellOf } from '../values/cells.ts';
import type { Row } from '../values/value.ts';
import type { KeyedWrite } from './keyed-write.ts';
import type { TableRows } from './rows.ts';
import type { Assignments, Change, Insert, OnConflict, Write } from './write.ts';

const LOOK_UPS_AT_ONCE = 256;

/** A row as it has been written or deleted, and what RETURNING reads of other tables for it. */
interface Outcome {
  readonly cells: Cells;
  readonly further: Row;
}

/** Carries out a write in a transaction. Its queries all see the grid as it was before the statement. */
export class Writer {
  readonly notes: readonly Note[];
  /** Set if it can do without a transaction's reads. */
  readonly keyed: KeyedWrite | undefined;
  private readonly write: Write;
  private readonly table: TableModel;
  private readonly rows: TableRows;
  private readonly source: Batched;
  private readonly onConflict: Batched | undefined;
  private readonly returning: Batched | undefined;

  constructor(write: Write, rows: TableRows, planning: Planning, keyed: KeyedWrite | undefined) {
    const update = write.command === 'INSERT' ? write.onConflict?.update : undefined;
    refuseDroppedColumns(write);
    this.write = write;
    this.table = write.view.table;
    this.rows = rows;
    this.keyed = keyed;
    this.source = planning.plan(write.source, false);
    this.onConflict = update && planning.plan(update.query, true);
    this.returning = write.returning && planning.plan(write.returning, true);
    const under = [this.source, this.onConflict, this.returning].flatMap((query) => query?.notes ?? []);
    const what = `${write.command} on ${this.table.name}`;
    this.notes = [keyed === undefined ? note(`${what}, in a transaction`, under) : note(`${what}, as the typed call`)];
  }

  async run(attempt: Attempt, run: Run): Promise<Result> {
    const { write, returning } = this;
    const [found] = await this.source.run([[]], run);
    const outcomes = await (write.command === 'INSERT'
      ? this.insert(write, found, attempt, run)
      : this.change(write, found, attempt, run));
    if (returning === undefined || outcomes.length === 0) return { rows: [], count: outcomes.length };
    const seeds = await run.map(outcomes, ({ cells, further }) => this.rows.valuesOf(cells).concat(further));
    return { rows: (await returning.run(seeds, run)).flat(), count: outcomes.length };
  }

  private async change(change: Change, found: readonly Row[], attempt: Attempt, run: Run): Promise<Outcome[]> {
    const { table } = this;
    const width = table.key.length;
    const keys = await run.map(found, (row) =>
      table.key.map((position, at) => cellOf(row[at], table.columns[position].type)!),
    );
    await attempt.reads.load(table, keys, run.budget);
    // A row that several rows of a join match is written once.
    const outcomes = new Map<Slot, Outcome>();
    await run.each(found, (row, at) => {
      const slot = attempt.cache.find(table, keys[at])!;
      if (outcomes.has(slot)) return;
      if (change.command === 'UPDATE') attempt.cache.write(slot, this.updated(slot.row!, change, row.slice(width)));
      outcomes.set(slot, { cells: slot.row!, further: row.slice(width + change.assigned.length) });
    });
    if (change.command === 'DELETE') await deleteWithCascades(attempt, [...outcomes.keys()], run.budget);
    return [...outcomes.values()];
  }

  private updated(
    stored: Cells,
    { assigned, defaulted, keyLocation }: Assignments,
    values: readonly Row[number][],
  ): Cells {
    const { key, name } = this.table;
    const cells = stored.slice();
    [...assigned, ...defaulted].forEach((position, at) => {
      cells[this.write.view.columns[position].index] = this.rows.cellOf(
        position,
        at < assigned.length ? values[at] : undefined,
      );
    });
    if (hasCells(cells, key, pickCells(stored, key))) return cells;
    return unsupported(
      `changing the key of a row of ${quoted(name)}, other than by a DELETE and an INSERT,`,
      keyLocation,
    );
  }

  private async insert(insert: Insert, found: readonly Row[], attempt: Attempt, run: Run): Promise<Outcome[]> {
    const { table } = this;
    const { onConflict } = insert;
    const proposed = await run.map(found, (values, number) => this.rows.proposed(insert, values, number));
    const results = onConflict === undefined ? proposed : await this.resolve(onConflict, proposed, attempt, run);
    const added = proposed.filter((cells, at) => results[at] === cells);
    const mutation = [MUTATE.insert, [[table.index, added]], false] as const;
    if (added.length > 0)
      await mutate(attempt, { mutation, budget: run.budget, idempotencyKey: undefined, filter: undefined });
    return results.filter((cells) => cells !== undefined).map((cells) => ({ cells, further: [] }));
  }

  /** For each proposed row: itself if it is to be inserted, the row that it has updated, or nothing. */
  private async resolve(
    { constraints, update }: OnConflict,
    proposed: readonly Cells[],
    attempt: Attempt,
    run: Run,
  ): Promise<(Cells | undefined)[]> {
    const { table } = this;
    await attempt.reads.load(
      table,
      proposed.map((cells) => pickCells(cells, table.key)),
      run.budget,
    );
    const holders: (Cells | undefined)[][] = [];
    for (const constraint of constraints) holders.push(await this.holdersOf(constraint, proposed, run));
    const clashing = [...proposed.keys()].filter((at) => holders[0][at] !== undefined);
    const seeds =
      update === undefined
        ? []
        : await run.map(clashing, (at) =>
            [holders[0][at]!, proposed[at]].flatMap((cells) => this.rows.valuesOf(cells)),
          );
    const assigned = new Map(
      (seeds.length === 0 ? [] : await this.onConflict!.run(seeds, run)).map(([values], at) => [clashing[at], values]),
    );
    const claimed = constraints.map(() => new Set<unknown>());
    return run.map(proposed, (cells, at) => {
      const claims = constraints
        .map((constraint) => pickCells(cells, (constraint ?? { columns: table.key }).columns))
        .map((values) => (values.includes(null) ? undefined : tupleKey(values, 0, values.length)));
      if (claims.some((claim, constraint) => claimed[constraint].has(claim))) {
        return update && fail('cardinalityViolation', 'ON CONFLICT DO UPDATE command cannot affect row a second time');
      }
      const holder = holders.find((byRow) => byRow[at] !== undefined)?.[at];
      const values = assigned.get(at);
      if (holder !== undefined && values === undefined) return undefined;
      claims.forEach((claim, constraint) => claim !== undefined && claimed[constraint].add(claim));
      if (holder === undefined) return cells;
      const row = this.updated(holder, update!, values!);
      attempt.cache.write(attempt.cache.find(table, pickCells(holder, table.key))!, row);
      return row;
    });
  }

  private async holdersOf(
    constraint: UniqueModel | undefined,
    proposed: readonly Cells[],
    run: Run,
  ): Promise<(Cells | undefined)[]> {
    const { table } = this;
    return mapParallel(proposed, LOOK_UPS_AT_ONCE, async (cells) => {
      const values = pickCells(cells, constraint?.columns ?? table.key);
      return values.includes(null) ? undefined : run.viewpoint.rowWith(table, constraint, values, run.budget);
    });
  }
}

/** A statement may have been prepared before a migration. It would lose the column's value, or return a null for it. */
function refuseDroppedColumns(write: Write): void {
  const { view, returning } = write;
  const returned =
    returning === undefined ? [] : columnsIn(returning.outputs).map((of) => returning.inputs.indexOf(of));
  const named = [...(write.command === 'INSERT' ? write.columns : write.assigned), ...returned];
  const dropped = view.columns.find(({ standing }, at) => standing === 'dropped' && named.includes(at));
  if (dropped !== undefined) throw droppedError('column', dropped);
}
