import { Held } from '../connected/held.ts';
import { type Cells, pickCells } from '../schema/cell.ts';
import type { TableModel } from '../schema/model.ts';
import { Keeper } from '../storage/keeper.ts';
import type { Rows } from '../storage/rows.ts';
import { Segment } from '../storage/segment.ts';
import { TableStore } from '../storage/store.ts';
import { hashCells } from '../wire/hash.ts';
import { cellsAt, samplePositions, type TableData } from './data-set.ts';

/** The bytes that so many rows take. */
export type Curve = (rows: number) => number;

/** One table's memory in each of the forms in which a node holds it. */
export interface Footprint {
  /** One partition's rows. */
  readonly led: Curve;
  readonly backedUp: Curve;
  /** All of a node's rows. */
  readonly indexes: Curve;
  readonly copies: Curve;
  readonly guards: Curve;
  /** One row's cells alone, with no key index, links or stamp. */
  readonly cellBytes: number;
}

const SAMPLE_ROWS = 2048;
/** A prime beyond any sample's size: stepping by it visits every row once, and mixes early rows with late ones. */
const MIXING_STEP = 7919;
const NOTHING: Curve = () => 0;

/** Puts a sample of the rows into real storage, and notes its size after each. */
export function measureFootprint(data: TableData): Footprint {
  const sample = samplePositions(data.size, SAMPLE_ROWS).map((position) => cellsAt(data, position));
  return footprintOf(data.table, sample);
}

/** The same for one of the table's entry tables, in which the rows at `positions` have an entry. */
export function measureEntries(data: TableData, entries: TableModel, positions: readonly number[]): Footprint {
  const entryAt = (at: number): Cells => pickCells(cellsAt(data, positions[at]), entries.origin!.columns);
  return footprintOf(entries, samplePositions(positions.length, SAMPLE_ROWS).map(entryAt));
}

function footprintOf(table: TableModel, sample: readonly Cells[]): Footprint {
  const mixed = sample.map((_, at) => sample[(at * MIXING_STEP) % sample.length]);
  const filling = (rows: Rows): Curve => trace(mixed, (row) => rows.insert(hashCells(row, table.key), row, 0), [rows]);
  const led = new Segment(table, 0);
  led.addLinks();
  const isDimension = table.kind === 'dimension';
  const guards = new Held(table).rows;
  return {
    led: filling(led),
    backedUp: filling(new Segment(table, 0)),
    indexes: table.indexes.length === 0 ? NOTHING : measureIndexes(table, sample),
    copies: isDimension ? filling(new Held(table, new TableStore(table, 1, new Keeper()).copies).rows) : NOTHING,
    guards: isDimension
      ? trace(mixed, (row) => guards.insertKey(hashCells(row, table.key), row, table.key), [guards])
      : NOTHING,
    cellBytes: bytesOf(led.columns) / Math.max(1, sample.length),
  };
}

function measureIndexes(table: TableModel, sample: readonly Cells[]): Curve {
  const store = new TableStore(table, 1, new Keeper());
  const segment = store.segmentFor(0);
  const add = (row: Cells): void => {
    const slot = segment.insert(hashCells(row, table.key), row, 0);
    for (const index of store.indexes) index.add(segment, slot);
  };
  return trace(sample, add, store.indexes);
}

function trace(
  sample: readonly Cells[],
  add: (row: Cells) => unknown,
  parts: readonly { byteLength: number }[],
): Curve {
  const sizes = [bytesOf(parts)];
  for (const row of sample) {
    add(row);
    sizes.push(bytesOf(parts));
  }
  // Storage grows in steps, so beyond the sample a row costs its mean over the last doubling.
  let [bytes, rows] = [0, 0];
  for (let count = Math.ceil(sample.length / 2); count <= sample.length; count++) {
    bytes += sizes[count];
    rows += count;
  }
  return (count) => (count < sizes.length ? sizes[count] : Math.round((count * bytes) / rows));
}

function bytesOf(parts: readonly { byteLength: number }[]): number {
  return parts.reduce((total, { byteLength }) => total + byteLength, 0);
}
