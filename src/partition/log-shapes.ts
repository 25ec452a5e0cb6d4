import { type Cells, NEGATIVE_ZERO } from '../schema/cell.ts';
import { fitRow } from '../schema/fit.ts';
import type { ColumnModel, SchemaModel, TableModel } from '../schema/model.ts';
import { livesInArena } from '../storage/column.ts';
import {
  below,
  either,
  exactly,
  isAbsent,
  isBytes,
  isCount,
  isFlag,
  isText,
  listOf,
  orNull,
  record,
  type Shape,
  tuple,
} from '../wire/shapes.ts';
import { MARK } from './ledger.ts';

// Rows may be of an earlier version of the schema, whose rules differed. So a cell need only be one that its column's
// storage can hold; the leader checked the rest when it took the write.

const STORAGE = { number: 0, text: 1, bytes: 2 } as const;

export const isPosition: Shape = tuple(isCount, isCount);
export const isFailure: Shape = tuple(isText, isText);

/** The forms of what a partition's log holds, under one version of the schema. */
export class LogShapes {
  readonly isPartition: Shape;
  readonly isTable: Shape;
  /** By table. */
  readonly rows: readonly Shape[];
  readonly keyLists: readonly Shape[];
  readonly isEntry: Shape;
  readonly isSnapshot: Shape;

  constructor({ stored, version }: SchemaModel, partitionCount: number) {
    const isPartition = (this.isPartition = below(partitionCount));
    const isTable = (this.isTable = below(stored.length));
    this.rows = stored.map((table) => rowShape(table, version > 0));
    this.keyLists = stored.map(({ key, columns, standing }) =>
      listOf(
        standing === 'dropped'
          ? Array.isArray
          : cellsShape(
              key.map((column) => columns[column]),
              false,
            ),
      ),
    );
    const rowLists = this.rows.map(listOf);
    const ofTable = (holds: (table: number, item: readonly unknown[]) => boolean): Shape =>
      listOf((item) => Array.isArray(item) && isTable(item[0]) && holds(item[0], item));
    const isCounts = listOf(isCount);
    const isChanges = ofTable((table, item) => rowLists[table](item[1]) && this.keyLists[table](item[2]));

    const isLoad = record({
      tables: listOf(tuple(isTable, isCount, isCount)),
      segments: listOf(tuple(isTable, isBytes)),
      isRestore: isFlag,
    });
    const isPart = tuple(
      isChanges,
      ofTable((table, item) => this.keyLists[table](item[1]) && isCounts(item[2])),
      ofTable((table, item) => this.keyLists[table](item[1])),
      listOf(isPartition),
      either(isAbsent, isLoad),
    );
    const isMark = either(
      tuple(exactly(MARK.prepare), isText, isPartition, isCount, isPart),
      tuple(exactly(MARK.settle), isText),
      tuple(exactly(MARK.decide), isText, isCount, listOf(isPartition)),
      tuple(exactly(MARK.forget), listOf(isText)),
      tuple(exactly(MARK.keepChanges), isCounts),
    );
    const isOtherVerdict = either(
      tuple(
        isCount,
        ofTable((table, item) => rowLists[table](item[1])),
      ),
      record({ id: isText, result: orNull(isBytes) }),
      record({ failure: isFailure }),
      isBytes,
    );
    const isReceipt: Shape = (value) =>
      Array.isArray(value) &&
      typeof value[0] === 'string' &&
      Number.isSafeInteger(value[1]) &&
      Number.isSafeInteger(value[2]) &&
      (typeof value[3] === 'number' || isOtherVerdict(value[3])) &&
      (value[4] === null || typeof value[4] === 'string');

    // Every write passes this, so it is spelled out.
    this.isEntry = (value) =>
      Array.isArray(value) &&
      isPartition(value[0]) &&
      isCount(value[1]) &&
      isCount(value[2]) &&
      isChanges(value[3]) &&
      (value[4] === null || isReceipt(value[4])) &&
      (value[5] === undefined ? value[6] === undefined : isMark(value[5]));

    const isKeptSet = record({ stamp: isCount, floor: isCount, table: isTable, isDelete: isFlag, rows: isBytes });
    this.isSnapshot = record({
      position: isPosition,
      segments: listOf(isBytes),
      receipts: listOf(isReceipt),
      marks: listOf(isMark),
      kept: orNull(tuple(isCount, isCounts, isCount, isCount, listOf(tuple(isTable, isCount)), listOf(isKeptSet))),
    });
  }
}

function rowShape(table: TableModel, mayBeOlder: boolean): Shape {
  const isCurrent = cellsShape(table.columns, mayBeOlder);
  if (!mayBeOlder) return isCurrent;
  if (table.standing === 'dropped') return Array.isArray;
  return (row) => isCurrent(row) || (Array.isArray(row) && isCurrent(fitRow(table, row as Cells)));
}

function cellsShape(columns: readonly ColumnModel[], mayBeOlder: boolean): Shape {
  const storage = columns.map(({ type }) =>
    !livesInArena(type) ? STORAGE.number : type.kind === 'bytes' ? STORAGE.bytes : STORAGE.text,
  );
  return (cells) => {
    if (!Array.isArray(cells) || cells.length !== storage.length) return false;
    for (let at = 0; at < storage.length; at++) {
      const cell: unknown = cells[at];
      const fits =
        storage[at] === STORAGE.number
          ? typeof cell === 'number' || typeof cell === 'bigint' || cell === NEGATIVE_ZERO
          : storage[at] === STORAGE.text
            ? typeof cell === 'string'
            : cell instanceof Uint8Array;
      if (!fits && !(cell === null && (mayBeOlder || columns[at].nullable))) return false;
    }
    return true;
  };
}
