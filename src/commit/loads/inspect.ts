import { isUtf8 } from 'node:buffer';
import { GridError, messageOf } from '../../base/errors.ts';
import { sameCell } from '../../schema/cell.ts';
import type { ColumnModel, ReferenceModel, TableModel } from '../../schema/model.ts';
import { publishedTableOf } from '../../schema/published-table.ts';
import { takesNull } from '../../schema/standing.ts';
import { cellValidator } from '../../schema/values.ts';
import { ArenaColumn, OFFSET_MASK, PAGE_BITS } from '../../storage/arena-column.ts';
import { type Column, hashColumns } from '../../storage/column.ts';
import { compareRows } from '../../storage/compare-rows.ts';
import { type NumberColumn, WIDTH } from '../../storage/number-column.ts';
import { bodyStart, valueEnd } from '../../storage/packed-value.ts';
import { decodeSegment } from '../../storage/segment-format.ts';
import type { Segment } from '../../storage/segment.ts';
import type { Store } from '../../storage/store.ts';
import { partitionOfHash } from '../../wire/hash.ts';
import { parseRecords } from './published.ts';

// A checksum shows only that the bytes are what someone wrote. These checks keep a faulty writer from breaking the
// node. A decoded segment has no gaps: its rows are in the slots from 1 up to `end`.

/** Yields between its steps. */
export function* inspected(
  { schema, partitionCount }: Store,
  table: TableModel,
  partition: number,
  bytes: Uint8Array,
): Generator<void, Segment> {
  let segment: Segment;
  try {
    segment = decodeSegment(schema, bytes);
  } catch (error) {
    throw unfit(table, partition, messageOf(error));
  }
  if (segment.table !== table || segment.partition !== partition) throw unfit(table, partition, 'it is another one');
  yield;
  for (const column of table.columns) {
    if (!fits(column, segment.columns[column.index], segment.end)) {
      throw unfit(table, partition, `its column ${column.name} holds what the schema does not allow`);
    }
  }
  yield;
  const isPlaced = table === publishedTableOf(schema) ? holdsRecords(segment) : liesIn(segment, partitionCount);
  if (!isPlaced) throw unfit(table, partition, 'it has a row that belongs elsewhere');
  if (!hasUniqueKeys(segment)) throw unfit(table, partition, 'it has a key twice');
  return segment;
}

/** For a reference between facts, both of which are in the partition. */
export function checkParents(segment: Segment, reference: ReferenceModel, parents: Segment | undefined): void {
  const { table, partition } = segment;
  const { to, columns, name } = reference;
  const live = segment.live.values;
  const matched = [...new Set([...columns, ...table.partitionBy])].map((position) => segment.columns[position]);

  for (let slot = 1; slot < segment.end; slot++) {
    // A replayed segment may have gaps. Siblings are usually neighbours.
    if (live[slot] === 0 || (live[slot - 1] === 1 && compareRows(matched, slot - 1, slot) === 0)) continue;
    const key = segment.readReference(slot, columns);
    if (key === undefined && reference.nullable) continue;
    const parent = (key && parents?.find(key, parents.keyPositions)) ?? 0;
    if (parent === 0 || (to.locator !== undefined && !arePlacedAlike(segment, slot, parents!, parent)))
      throw unfit(table, partition, `a row lacks its ${name}`);
  }
}

function arePlacedAlike(children: Segment, child: number, parents: Segment, parent: number): boolean {
  const own = children.readColumns(child, children.table.partitionBy);
  return parents.readColumns(parent, parents.table.partitionBy).every((cell, at) => sameCell(cell, own[at]));
}

export function unfit({ name }: TableModel, partition: number, cause: string): GridError {
  return new GridError('DATA_DAMAGED', `the segment of ${name} in partition ${partition} cannot be loaded: ${cause}`);
}

function fits(model: ColumnModel, column: Column, end: number): boolean {
  const { kind } = model.type;
  const accepts = cellValidator({ ...model, nullable: takesNull(model) });
  if (column instanceof ArenaColumn) {
    if (!isWellPacked({ ...model, nullable: takesNull(model) }, column, end)) return false;
    if (kind !== 'json' && kind !== 'uuid') return true;
  } else if (!hasPlainNulls(column, end) || (kind === 'float' && column.width !== WIDTH.float)) {
    return false;
  } else if (column.width <= WIDTH.int && kind !== 'timestamp' && model.isRequired !== true) {
    return extremesOf(column.values as Int32Array, end).every(accepts);
  }
  for (let slot = 1; slot < end; slot++) if (!accepts(column.get(slot))) return false;
  return true;
}

function hasPlainNulls({ nulls, values }: NumberColumn, end: number): boolean {
  if (nulls === undefined) return true;
  for (let slot = 1; slot < end; slot++) if (nulls[slot] > (values[slot] === 0 ? 1 : 0)) return false;
  return true;
}

/** Every type that is stored as integers allows 0, and a range around it. */
function extremesOf(values: Int32Array, end: number): number[] {
  let [least, most] = [0, 0];
  for (let slot = 1; slot < end; slot++) {
    if (values[slot] < least) least = values[slot];
    if (values[slot] > most) most = values[slot];
  }
  return [least, most];
}

function isWellPacked({ type, nullable }: ColumnModel, { addresses, pages }: ArenaColumn, end: number): boolean {
  const isText = type.kind !== 'bytes';
  for (let slot = 1; slot < end; slot++) {
    const address = addresses[slot];
    if (address === 0 && !nullable) return false;
    if (address === 0 || !isText) continue;
    const page = pages[address >>> PAGE_BITS];
    const start = address & OFFSET_MASK;
    const last = valueEnd(page, start);
    let at = bodyStart(page, start);
    while (at < last && page[at] < 0x80) at++;
    if (at < last && !isUtf8(page.subarray(at, last))) return false;
  }
  return true;
}

function liesIn({ table, columns, partition, end }: Segment, partitionCount: number): boolean {
  const placing = table.partitionBy.map((position) => columns[position]);
  const hashes = hashColumns(placing, end);
  for (let slot = 1; slot < end; slot++) if (partitionOfHash(hashes[slot], partitionCount) !== partition) return false;
  return true;
}

function holdsRecords(segment: Segment): boolean {
  try {
    return [...parseRecords(segment).values()].every(({ tables, hashes }) => [tables, hashes].every(Array.isArray));
  } catch {
    return false;
  }
}

/** A dataset's keys rise, which is quick to see. Others are looked up. */
function hasUniqueKeys(segment: Segment): boolean {
  const { table, end, keyPositions } = segment;
  const key = table.key.map((position) => segment.columns[position]);
  let slot = 2;
  while (slot < end && compareRows(key, slot - 1, slot) < 0) slot++;
  if (slot >= end) return true;
  for (slot = 1; slot < end; slot++) {
    if (segment.find(segment.readColumns(slot, table.key), keyPositions) !== slot) return false;
  }
  return true;
}
