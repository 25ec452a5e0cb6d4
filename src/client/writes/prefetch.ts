import type { TableModel } from '../../schema/model.ts';
import type { UserRow } from './row-encoder.ts';

export const PREFETCHED_ROWS = 128;

/** Keeps the compiler from leaving the reads out. */
const touched = new Int32Array(1);

/**
 * A partition's rows lie far apart in memory, and converting each would wait for it and then for its values. These
 * short loops fetch some rows together.
 */
export function prefetchRows({ columns }: TableModel, rows: readonly UserRow[], start: number): void {
  const some = rows.slice(start, start + PREFETCHED_ROWS);
  touch(some);
  try {
    for (const { name, type } of columns) if (type.kind !== 'int') touch(some.map((row) => row[name]));
  } catch {
    // A getter that throws will do so again when its row is converted, and be blamed there.
  }
}

function touch(values: readonly unknown[]): void {
  let objects = 0;
  for (let at = 0; at < values.length; at++) if (typeof values[at] === 'object') objects++;
  touched[0] = objects;
}
