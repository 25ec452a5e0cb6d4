import type { UntypedRow } from '../../src/client/api.ts';
import { cellsAt, type DataSet, samplePositions, type TableData } from '../../src/forecast/data-set.ts';
import type { ReferenceModel, TableModel } from '../../src/schema/model.ts';
import { exactReader } from '../../src/transfer/store/exact-values.ts';
import type { Dice } from '../world/dice.ts';

const MOST_SPECIMENS = 4096;
const DEEPEST_JOIN = 8;

/** A `with` option. */
export type Joins = { readonly [reference: string]: { readonly with: Joins } };

/** A row of the data, as a client gives it. */
export interface Specimen {
  readonly position: number;
  readonly key: unknown;
  readonly row: UntypedRow;
}

/** The rows of one table that a study's calls use, in random order. */
export interface Specimens {
  readonly table: TableModel;
  readonly rows: readonly Specimen[];
  readonly joins: Joins;
  /** A fact table that no row refers to, so that its rows can be deleted and inserted again. */
  readonly isLeaf: boolean;
}

/** For each table that has rows. */
export function drawSpecimens({ tables }: DataSet, dice: Dice): Specimens[] {
  return tables
    .filter(({ size }) => size > 0)
    .map((data) => ({
      table: data.table,
      rows: dice.shuffled(samplePositions(data.size, MOST_SPECIMENS)).map((position) => specimenAt(data, position)),
      joins: joinsOf(data.table, new Set(), DEEPEST_JOIN),
      isLeaf: data.table.kind === 'fact' && data.table.referrers.every(({ from }) => tables[from.index].size === 0),
    }));
}

function specimenAt(data: TableData, position: number): Specimen {
  const { columns, key } = data.table;
  const cells = cellsAt(data, position);
  const entries = columns.map((column) => [column.name, exactReader(column)(cells[column.index])] as const);
  return {
    position,
    key: key.length === 1 ? entries[key[0]][1] : Object.fromEntries(key.map((column) => entries[column])),
    row: Object.fromEntries(entries),
  };
}

/** Follows each reference that the table reaches once, which ends cycles and keeps the query small. */
function joinsOf({ references }: TableModel, followed: Set<ReferenceModel>, depth: number): Joins {
  const fresh = depth === 0 ? [] : references.filter((reference) => !followed.has(reference));
  for (const reference of fresh) followed.add(reference);
  return Object.fromEntries(fresh.map(({ name, to }) => [name, { with: joinsOf(to, followed, depth - 1) }]));
}
