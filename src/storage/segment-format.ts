import { crc32 } from 'node:zlib';
import type { IntegerCell } from '../schema/cell.ts';
import { earlierPosition } from '../schema/fit.ts';
import type { ColumnModel, SchemaModel, TableModel } from '../schema/model.ts';
import { isLive } from '../schema/standing.ts';
import { decodeInPlace, encode } from '../wire/codec.ts';
import { ArenaColumn } from './arena-column.ts';
import { fillColumn } from './column.ts';
import { type NumberColumn, WIDTH, type Width } from './number-column.ts';
import { Segment } from './segment.ts';
import { NO_BYTES, type NumberArray } from './vector.ts';

// A segment's bytes are "FGS", the format version, a CRC-32 of the rest, and one msgpack `Body`. Only live rows are
// written. Links, indexes and old versions are derived or local, and are left out.
const MAGIC = 0x464753;
const VERSION = 1;
const HEADER = 8;

type Body = readonly [
  /** Its name, or within one cluster its position. Columns are then known by position too. */
  table: string | number,
  partition: number,
  rows: number,
  /** Empty if all are 0, as in a dataset. */
  stamps: Uint8Array,
  columns: readonly StoredColumn[],
];

/** Packed values end to end, or little-endian numbers with a byte for each null. */
type StoredColumn =
  | readonly [name: string, packed: Uint8Array]
  | readonly [name: string, values: Uint8Array | readonly IntegerCell[], width: Width, nulls: Uint8Array | null];

/** For any cluster that has a table of this name with these columns. */
export function encodeSegment(segment: Segment): Uint8Array {
  return encodeColumns(segment, segment.table.name, segment.table.columns.filter(isLive));
}

/** For this cluster alone, but under this or any later version of its schema. */
export function encodeReplica(segment: Segment): Uint8Array {
  return encodeColumns(segment, segment.table.index, segment.table.columns);
}

function encodeColumns(segment: Segment, table: Body[0], models: readonly ColumnModel[]): Uint8Array {
  const slots = segment.liveSlots();
  const columns = models.map((model) => gatherColumn(segment, model, slots));
  const { values } = segment.stamps;
  const stamps = slots.some((slot) => values[slot] !== 0) ? gather(values, slots) : NO_BYTES;
  const body = encode([table, segment.partition, slots.length, stamps, columns] satisfies Body);
  const header = Buffer.alloc(HEADER);
  header.writeUInt32BE(MAGIC * 256 + VERSION, 0);
  header.writeUInt32BE(crc32(body), 4);
  return Buffer.concat([header, body]);
}

export function decodeSegment(schema: SchemaModel, bytes: Uint8Array): Segment {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  if (bytes.length < HEADER || view.getUint32(0) >>> 8 !== MAGIC) throw new Error('these bytes are not a segment');
  if (bytes[3] !== VERSION) throw new Error(`this segment has format ${bytes[3]}, and only ${VERSION} is known`);
  if (crc32(bytes.subarray(HEADER)) !== view.getUint32(4)) throw new Error('this segment fails its checksum');
  const [name, partition, rows, stamps, columns] = decodeInPlace(bytes, HEADER) as Body;
  const table =
    typeof name === 'number' ? schema.stored[name] : schema.stored.find((each) => each.name === name && isLive(each));
  if (table?.standing === 'dropped') return new Segment(table, partition);
  const sources = table && (typeof name === 'number' ? byPosition(table, columns) : byName(table, columns));
  if (table === undefined || sources === undefined) throw new Error(`this segment of ${name} does not fit the schema`);
  const hasStamps = stamps.length === 0 || stamps.length === rows * Float64Array.BYTES_PER_ELEMENT;
  if (!hasStamps || !isCount(rows, bytes.length)) throw new Error('this segment miscounts its rows');
  return segmentOf(table, partition, rows, stamps, sources);
}

/** A new segment with just these rows, a column at a time. The slots must rise. */
export function copyOfRows(segment: Segment, slots: readonly number[]): Segment {
  const { table, partition, stamps } = segment;
  const columns = table.columns.map((model) => gatherColumn(segment, model, slots));
  return segmentOf(table, partition, slots.length, gather(stamps.values, slots), byPosition(table, columns));
}

function segmentOf(
  table: TableModel,
  partition: number,
  rows: number,
  stamps: Uint8Array,
  sources: readonly (StoredColumn | undefined)[],
): Segment {
  const segment = new Segment(table, partition);
  segment.load(rows, () => {
    spread(stamps, segment.stamps.values);
    sources.forEach((stored, at) => {
      if (stored === undefined) return;
      if (stored.length === 2) (segment.columns[at] as ArenaColumn).load(stored[1], rows);
      else loadNumbers(segment.columns[at] as NumberColumn, rows, stored[1], stored[2], stored[3]);
    });
  });
  for (const model of table.columns)
    if (sources[model.index] === undefined) fillColumn(segment.columns[model.index], model, segment);
  return segment;
}

/** Every row takes a byte or more, so a small segment cannot ask for much memory. */
function isCount(rows: number, size: number): boolean {
  return Number.isInteger(rows) && rows >= 0 && rows <= size;
}

/** For each of the table's columns, the stored one that has its cells, if any has. */
function byPosition(table: TableModel, stored: readonly StoredColumn[]): (StoredColumn | undefined)[] {
  return table.columns.map(({ standing, index }) =>
    standing === 'dropped' ? undefined : stored[earlierPosition(table, stored.length, index)],
  );
}

/** As `byPosition`; undefined unless they are just the table's columns, in any order. */
function byName({ columns }: TableModel, stored: readonly StoredColumn[]): (StoredColumn | undefined)[] | undefined {
  const named = new Map(stored.map((column) => [column[0], column]));
  const live = columns.filter(isLive);
  if (live.length !== stored.length || !live.every(({ name }) => named.has(name))) return undefined;
  return columns.map((column) => (isLive(column) ? named.get(column.name) : undefined));
}

function gatherColumn(segment: Segment, { name, index }: ColumnModel, slots: readonly number[]): StoredColumn {
  const column = segment.columns[index];
  if (column instanceof ArenaColumn) return [name, column.gather(slots)];
  const { values, width, nulls } = column;
  const stored = Array.isArray(values) ? slots.map((slot) => values[slot]) : gather(values, slots);
  return [name, stored, width, nulls === undefined ? null : gather(nulls, slots)];
}

/** It may be a view of the values. */
function gather(values: NumberArray, slots: readonly number[]): Uint8Array {
  const first = values.subarray(1, slots.length + 1);
  const gathered = slots.at(-1) === slots.length ? first : first.slice();
  // Slots rise, so rows are out of place only from the first gap on.
  for (let at = slots.length - 1; at >= 0 && slots[at] !== at + 1; at--) gathered[at] = values[slots[at]];
  return new Uint8Array(gathered.buffer, gathered.byteOffset, gathered.byteLength);
}

function spread(stored: Uint8Array, values: NumberArray): void {
  new Uint8Array(values.buffer).set(stored, values.BYTES_PER_ELEMENT);
}

function loadNumbers(
  column: NumberColumn,
  rows: number,
  stored: Uint8Array | readonly IntegerCell[],
  width: Width,
  nulls: Uint8Array | null,
): void {
  if (width > column.width) column.widen(width);
  const cellSize = Array.isArray(column.values) ? 1 : column.values.BYTES_PER_ELEMENT;
  if (stored.length !== rows * cellSize) throw new Error('this segment miscounts its rows');
  if (width === WIDTH.boxed) (stored as IntegerCell[]).forEach((value, at) => (column.values[at + 1] = value));
  else spread(stored as Uint8Array, column.values as NumberArray);
  // A column that once took nulls still has room for them.
  if (nulls !== null && (column.nulls !== undefined || nulls.includes(1))) spread(nulls, column.nulls!);
}
