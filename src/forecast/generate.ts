import { invariant } from '../base/errors.ts';
import { compileChecks } from '../engine/checks.ts';
import type { RowChecker } from '../engine/contract.ts';
import type { Cell } from '../schema/cell.ts';
import type { ColumnModel, ReferenceModel, SchemaModel, TableModel } from '../schema/model.ts';
import { cellValidator } from '../schema/values.ts';
import { Rows } from '../storage/rows.ts';
import { finishHash, HASH_SEED, hashCells, mixCell } from '../wire/hash.ts';
import { type DataSet, linkRows } from './data-set.ts';
import { tableTurns } from './load-order.ts';
import { cellMaker, cellsNearChecks, type Draw, plainCell } from './made-up-cells.ts';
import { type GenerateOptions, refuse, type TableShape, tableShapes } from './table-shapes.ts';
import { type Draft, TargetPicker } from './target-picker.ts';
import { UniqueValues } from './unique-values.ts';

const ATTEMPTS = 2000;

/** Makes up valid rows. The schema and the options decide every cell. */
export function generateDataSet(model: SchemaModel, options: GenerateOptions): DataSet {
  const shapes = tableShapes(model, options);
  const stream = mixCell(HASH_SEED, options.seed);
  let draws = 0;
  const draw: Draw = () => (finishHash(mixCell(mixCell(stream, draws++), stream)) >>> 0) / 2 ** 32;
  const tables = model.tables.map((table) => new Rows(table));
  const pickersFor = (references: readonly ReferenceModel[]): TargetPicker[] =>
    references
      // Where references share columns, the widest chooses first and the others follow it.
      .toSorted((left, right) => right.columns.length - left.columns.length)
      .map((reference) => new TargetPicker(reference, tables[reference.to.index], shapes[reference.to.index], draw));

  const uniqueValues = model.tables.map((table) => new UniqueValues(table));
  const turns = tableTurns(model);
  for (const { table, deferred } of turns) {
    const pickers = pickersFor(table.references.filter((reference) => !deferred.includes(reference)));
    new TableFiller(tables[table.index], shapes[table.index], pickers, deferred, draw).fill(uniqueValues[table.index]);
  }
  for (const { table, deferred } of turns) {
    for (const picker of pickersFor(deferred)) {
      closeCycle(tables[table.index], shapes[table.index], picker, uniqueValues[table.index]);
    }
  }
  return linkRows(
    model,
    tables,
    ({ from, name }) => invariant(false, `made-up ${from.name}.${name} has a target`) as never,
  );
}

function isUsed(position: number, { rows, unused }: TableShape): boolean {
  return position < Math.round(rows * (1 - unused));
}

/** Points a reference that was left null, or made up, at a table that has rows by now. */
function closeCycle(rows: Rows, shape: TableShape, picker: TargetPicker, uniqueValues: UniqueValues): void {
  const { table } = rows;
  const { reference } = picker;
  const fixed = [...table.key, ...table.references.flatMap((other) => (other === reference ? [] : other.columns))];
  const open = reference.columns.filter(
    (column) => !fixed.includes(column) && (table.columns[column].nullable || !reference.nullable),
  );
  const brokenCheck = compileChecks(table);
  const tryPointing = (slot: number, attempt: number): boolean => {
    const draft: Draft = rows.read(slot);
    for (const column of open) draft[column] = undefined;
    if (!picker.point(draft, isUsed(slot - 1, shape), attempt)) return false;
    const cells = draft as Cell[];
    if (brokenCheck?.(cells) !== undefined || uniqueValues.claim(cells, slot - 1) !== undefined) return false;
    rows.overwrite(slot, cells, 0);
    return true;
  };
  for (let slot = 1; slot <= rows.size; slot++) {
    for (let attempt = 0; !tryPointing(slot, attempt) && !reference.nullable; attempt++) {
      if (attempt === ATTEMPTS) refuse(`${table.name} cannot close its cycle, because ${picker.obstacle}`);
    }
  }
}

class TableFiller {
  private readonly rows: Rows;
  private readonly table: TableModel;
  private readonly shape: TableShape;
  private readonly outward: readonly TargetPicker[];
  private readonly inward: readonly TargetPicker[];
  private readonly draw: Draw;
  private readonly blank: Draft;
  private readonly makers: readonly (() => Cell)[];
  private readonly brokenCheck: RowChecker | undefined;
  private readonly nearChecks: readonly (readonly [ColumnModel, Cell[]])[];
  /** The reference that gives part of the key. Rows are numbered within its target, as an order's lines are. */
  private readonly owner: TargetPicker | undefined;
  private readonly numbered: number[] = [];

  constructor(rows: Rows, shape: TableShape, pickers: TargetPicker[], deferred: readonly ReferenceModel[], draw: Draw) {
    const { table } = rows;
    this.rows = rows;
    this.table = table;
    this.shape = shape;
    this.draw = draw;
    this.outward = pickers.filter(({ reference }) => reference.to !== table);
    this.inward = pickers.filter(({ reference }) => reference.to === table);
    this.owner = this.outward.find(({ reference }) => reference.columns.every((column) => table.key.includes(column)));
    this.blank = table.columns.map(({ index, nullable }) =>
      nullable && deferred.some(({ columns }) => columns.includes(index)) ? null : undefined,
    );
    this.makers = table.columns.map((column) => cellMaker(table, column, draw));
    this.brokenCheck = compileChecks(table);
    this.nearChecks = [...cellsNearChecks(table)]
      .filter(([{ index }]) => !table.references.some(({ columns }) => columns.includes(index)))
      .map(([column, cells]) => [column, cells.filter(cellValidator(column))]);
  }

  fill(uniqueValues: UniqueValues): void {
    const { rows, shape, table } = this;
    while (rows.size < shape.rows) {
      let obstacle = this.tryRow(0, uniqueValues);
      for (let attempt = 1; obstacle !== undefined && attempt < ATTEMPTS; attempt++)
        obstacle = this.tryRow(attempt, uniqueValues);
      if (obstacle === undefined) continue;
      // A default size gives way to a table that has few possible keys.
      if (!shape.exact && rows.size > 0) return;
      refuse(`${table.name} stopped at ${rows.size} of ${shape.rows} rows, because ${obstacle}`);
    }
  }

  /** Adds a row, or says what stood in its way. */
  private tryRow(attempt: number, uniqueValues: UniqueValues): string | undefined {
    const { rows, table, owner } = this;
    const draft = this.blank.slice();
    const used = isUsed(rows.size, this.shape);
    for (const picker of this.outward) if (!picker.point(draft, used, attempt)) return picker.obstacle;
    const serial = owner === undefined ? rows.size : (this.numbered[owner.picked] ?? 0);
    for (const column of table.key) draft[column] ??= this.keyCell(table.columns[column], serial, attempt);
    for (const picker of this.inward) if (!picker.point(draft, used, attempt)) picker.pointAtItself(draft);
    if (attempt > 0) this.leanTowardsChecks(draft);
    for (const column of table.uniques.flatMap(({ columns }) => columns)) {
      if (draft[column] === undefined) draft[column] = this.keyCell(table.columns[column], rows.size, attempt);
    }
    for (let at = 0; at < draft.length; at++) if (draft[at] === undefined) draft[at] = this.makers[at]();

    const cells = draft as Cell[];
    const check = this.brokenCheck?.(cells);
    if (check !== undefined) return `no made-up row passes its check ${check}`;
    const hash = hashCells(cells, table.key);
    if (rows.findHashed(hash, cells, table.key) !== 0) return 'no unused key was found; ask for fewer rows';
    const clash = uniqueValues.claim(cells, rows.size);
    if (clash !== undefined) return `no unused value of ${clash.unique.name} was found; ask for fewer rows`;
    rows.insert(hash, cells, 0);
    if (owner !== undefined) {
      while (this.numbered.length <= owner.picked) this.numbered.push(0);
      this.numbered[owner.picked]++;
    }
    return undefined;
  }

  private keyCell(column: ColumnModel, serial: number, attempt: number): Cell {
    if (attempt === 0) return plainCell(column, serial);
    const bounds = this.nearChecks.find(([checked]) => checked === column)?.[1] ?? [];
    const bound = bounds[Math.floor(this.draw() * bounds.length)];
    const step = Math.floor(this.draw() * (2 * this.shape.rows + attempt));
    const near =
      typeof bound === 'number' && column.type.kind === 'int' ? bound + step * Math.sign(this.draw() - 0.5) : bound;
    return near !== undefined && this.draw() < 0.5 ? near : plainCell(column, step);
  }

  private leanTowardsChecks(draft: Draft): void {
    for (const [{ index }, cells] of this.nearChecks) {
      if (draft[index] === undefined && this.draw() < 0.8) draft[index] = cells[Math.floor(this.draw() * cells.length)];
    }
  }
}
