import fc from 'fast-check';
import { defineSchema, dimension, fact, t } from '../../src/index.ts';

const unit = fc.constantFrom(...Array.from('"\',;|\t\n\r =+-@\\a1é😀\ufeff\0＝'), '\r\n', 'note', 'NULL');
const text = fc.string({ unit, maxLength: 5 });
const decimal = (precision: number, scale: number) =>
  fc.bigInt(1n - 10n ** BigInt(precision), 10n ** BigInt(precision) - 1n).map((units) => `${units}e-${scale}`);
const moment = fc.date({ min: new Date('0001-01-01'), max: new Date('9999-12-31'), noInvalidDate: true });
const LABELS = ['', ' a', '=b', 'c,d'] as const;

const COLUMNS = {
  note: [t.text(), text],
  whole: [t.int(), fc.maxSafeInteger()],
  big: [t.bigint(), fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n)],
  ratio: [t.float(), fc.oneof(fc.double(), fc.constantFrom(0, -0, NaN, Infinity, -Infinity, 1.234))],
  money: [t.decimal(12, 2), decimal(12, 2)],
  fine: [t.decimal(18, 3), decimal(18, 3)],
  wide: [t.decimal(38, 10), decimal(38, 10)],
  widest: [t.decimal(60, 20), decimal(60, 20)],
  flag: [t.boolean(), fc.boolean()],
  label: [t.enum(LABELS), fc.constantFrom(...LABELS)],
  uuid: [t.uuid(), fc.uuid()],
  day: [t.date(), moment.map((date) => date.toISOString().slice(0, 10))],
  at: [
    t.timestamp(),
    fc
      .tuple(moment, fc.integer({ min: 100, max: 999 }))
      .map(([date, micros]) => date.toISOString().replace('Z', `${micros}Z`)),
  ],
  doc: [
    t.json(),
    fc.oneof(
      text,
      fc.integer(),
      fc.array(fc.dictionary(text, fc.oneof(text, fc.constantFrom(1e21, 0.1 + 0.2, null))), { maxLength: 2 }),
    ),
  ],
  blob: [t.bytes(), fc.uint8Array({ maxLength: 4 })],
} as const;

const entries = Object.entries(COLUMNS);

export const schema = defineSchema({
  thing: fact({
    columns: { id: t.int(), ...Object.fromEntries(entries.map(([name, [column]]) => [name, column.nullable()])) },
    key: ['id'],
  }),
  'a/b': dimension({ columns: { note: t.text(), '=x': t.text().nullable() }, key: ['note'] }),
  empty: dimension({ columns: { id: t.int() }, key: ['id'] }),
});

export function drawThings(count: number) {
  const row = fc.record(
    Object.fromEntries(entries.map(([name, [, values]]) => [name, fc.option(values as fc.Arbitrary<unknown>)])),
  );
  return fc.sample(row, { seed: 3, numRuns: count }).map((values, id) => ({ id, ...values }));
}

/** Every row, with the microseconds that a Date lacks. */
export async function contentsOf(grid) {
  return {
    things: await grid.tables.thing.find({ orderBy: { id: 'asc' } }),
    moments: await grid.sql('select at::text from thing order by id'),
    odd: await grid.tables['a/b'].find({ orderBy: { note: 'asc' } }),
  };
}
