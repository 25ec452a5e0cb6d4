import { customRandom, urlAlphabet } from 'nanoid';
import type { Host, Random } from '../../base/host.ts';
import type { Cell } from '../../schema/cell.ts';
import type { ColumnModel, TableModel } from '../../schema/model.ts';
import { timestampOfMillis } from '../../schema/time.ts';
import { ValueError } from '../../schema/value-error.ts';

const ID_LENGTH = 21;
const POOLED_BYTES = 128 * ID_LENGTH;
const STIRS = 12;

/** Makes the cells of columns that a row leaves out and that have no constant default. */
export interface Generated {
  id(column: ColumnModel): Cell;
  now(column: ColumnModel): Cell;
}

export function freshValues({ clock, random }: Pick<Host, 'clock' | 'random'>): Generated {
  const nextId = customRandom(urlAlphabet, ID_LENGTH, pooled(random));
  return { id: () => nextId(), now: () => timestampOfMillis(Math.floor(clock.now())) };
}

/** Only the partition of a call's first attempt remembers its idempotency key, so every repeat must go there too. */
export function repeatableValues(fresh: Generated, table: TableModel, idempotencyKey: string): Generated {
  let nextId: (() => string) | undefined;
  return {
    id(column) {
      if (!column.identifying) return fresh.id(column);
      nextId ??= customRandom(urlAlphabet, ID_LENGTH, bytesFrom(`${table.name}\0${idempotencyKey}`));
      return nextId();
    },
    now(column) {
      if (!table.partitionBy.some((position) => table.columns[position] === column)) return fresh.now(column);
      throw new ValueError('it decides the partition, so a call with an idempotencyKey must give it a value');
    },
  };
}

/** Asking the system for random bytes costs more than the rest of an insert, so it is done for many ids at once. */
function pooled(random: Random): (count: number) => Uint8Array {
  let pool: Uint8Array = new Uint8Array(0);
  let taken = 0;
  return (count) => {
    if (taken + count > pool.length) [pool, taken] = [random.bytes(POOLED_BYTES), 0];
    return pool.subarray(taken, (taken += count));
  };
}

/** Chris Doty-Humphrey's sfc32 generator, with the text stirred into its state. */
function bytesFrom(text: string): (count: number) => Uint8Array {
  let [a, b, c, counter] = [0, 0, 0, 1];
  const next = (): number => {
    const word = (a + b + counter++) | 0;
    a = b ^ (b >>> 9);
    b = (c + (c << 3)) | 0;
    c = (((c << 21) | (c >>> 11)) + word) | 0;
    return word;
  };
  for (let at = 0; at < text.length; at++) {
    a ^= text.charCodeAt(at);
    for (let stir = 0; stir < STIRS; stir++) next();
  }
  return (count) => new Uint8Array(count).map(next);
}
