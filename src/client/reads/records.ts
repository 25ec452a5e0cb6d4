import { Unpackr } from 'msgpackr';
import type { Field } from '../../plan/plan.ts';
import type { Projection } from '../../plan/projection.ts';
import { structuresOf } from '../../plan/structures.ts';
import { unpackWhole } from '../../wire/byte-order-marks.ts';
import type { AnswerReader } from '../cluster-link.ts';

export type Row = Record<string, unknown>;

const WORD_BYTES = 8;

/** msgpackr reads texts near the start of a buffer itself. Further on, it makes a native call for each answer. */
const small = new Uint8Array(128);
const readers = new WeakMap<readonly Field[], AnswerReader<unknown>>();

/** msgpackr compiles a reader for each structure and keeps it there, so one Unpackr serves a plan for its lifetime. */
export function recordReader<T>(fields: readonly Field[]): AnswerReader<T> {
  let reader = readers.get(fields);
  if (reader === undefined) {
    const structures = structuresOf(fields).map((record) => record.map(({ name }) => name));
    const unpackr = new Unpackr({ structures, mapsAsObjects: true, copyBuffers: true });
    reader = (frame, start, end) => {
      if (end - start > small.length) return unpackWhole(unpackr, frame, start, end);
      for (let at = start; at < end; at++) small[at - start] = frame[at];
      return unpackWhole(unpackr, small, 0, end - start);
    };
    readers.set(fields, reader);
  }
  return reader as AnswerReader<T>;
}

/** Parses JSON, and makes plain Uint8Arrays of what would be Buffers under Node. */
export function convertRows(held: unknown, projection: Projection): void {
  if (held === null) return;
  if (Array.isArray(held)) {
    for (const row of held) convertRows(row, projection);
    return;
  }
  const row = held as Row;
  for (const { name, type } of projection.converted) {
    const sent = row[name];
    if (sent === null) continue;
    row[name] = type.kind === 'json' ? JSON.parse(sent as string) : new Uint8Array(sent as Uint8Array);
  }
  for (const { name, projection: inner } of projection.nested) convertRows(row[name], inner);
}

/** A deep copy of decoded records that have not been converted yet. */
export function copyRecords<T>(sent: T): T {
  if (typeof sent !== 'object' || sent === null || sent instanceof Uint8Array) return sent;
  if (sent instanceof Date) return new Date(sent) as T;
  if (Array.isArray(sent)) return sent.map(copyRecords) as T;
  const copy = { ...sent };
  for (const name in copy) if (typeof copy[name] === 'object') copy[name] = copyRecords(copy[name]);
  return copy;
}

/** About what a copy of decoded records takes: a word for each value, and the length of text and bytes. */
export function recordsBytes(sent: unknown): number {
  if (typeof sent === 'string' || sent instanceof Uint8Array) return WORD_BYTES + sent.length;
  if (typeof sent !== 'object' || sent === null) return WORD_BYTES;
  return Object.values(sent).reduce((sum: number, value) => sum + recordsBytes(value), WORD_BYTES);
}

/** A Buffer's own `slice` would not copy. */
export function copyAnswer(frame: Uint8Array, start: number, end: number): Uint8Array {
  return Uint8Array.prototype.slice.call(frame, start, end);
}
