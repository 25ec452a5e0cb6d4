import { expect } from 'chai';
import fc from 'fast-check';
import { LIMITS } from '../../src/base/limits.ts';
import { defineSchema, fact, t } from '../../src/schema/index.ts';
import { cellValidator, cellWriter, describeKey, ValueError, valueReader } from '../../src/schema/values.ts';

const tableOf = (columns, key) => defineSchema({ a: fact({ columns, key }) }).model.tables[0];
const plain = (column) => tableOf({ column, id: t.int() }, ['id']).columns[0];
const keyed = (column) => tableOf({ column }, ['column']).columns[0];
const dates = fc.date({ min: new Date('0001-01-01'), max: new Date('9999-12-31T23:59:59.999Z'), noInvalidDate: true });

const TYPES = {
  int: { column: t.int(), good: fc.maxSafeInteger(), bad: [1.5, 2 ** 53, NaN, '1', 1n], badCells: [-0, 0.5, 1n, '1'] },
  bigint: {
    column: t.bigint(),
    good: fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n),
    bad: [2n ** 63n, 2 ** 53, '1'],
    badCells: [1n, 2 ** 53, 2n ** 63n],
  },
  float: {
    column: t.float(),
    good: fc.oneof(fc.double(), fc.constantFrom(-0, NaN, -Infinity)),
    bad: ['1', 1n],
    badCells: [-0, 'NaN'],
  },
  decimal: {
    column: t.decimal(38, 2),
    good: fc.stringMatching(/^-?[1-9]\d{0,35}\.\d\d$/),
    bad: ['1.001', `1${'0'.repeat(36)}`, -1e36, 1n, true],
    badCells: [1n, 0.5, -(10n ** 38n), '1.00'],
  },
  text: {
    column: t.text(),
    good: fc.string({ unit: 'binary' }),
    bad: ['\ud800', 'a\udc00', 1],
    badCells: ['\ud800', 1],
  },
  id: { column: t.id(), good: fc.string(), bad: [1], badCells: [1] },
  enum: {
    column: t.enum(['b', '', 'a']),
    good: fc.constantFrom('b', '', 'a'),
    bad: ['A', 0, 'constructor'],
    badCells: [3, -1, 'a'],
  },
  uuid: {
    column: t.uuid(),
    good: fc.uuid(),
    bad: ['abc', '0'.repeat(32)],
    badCells: ['AAAAAAAA-0000-0000-0000-000000000000'],
  },
  boolean: { column: t.boolean(), good: fc.boolean(), bad: [0, 'true'], badCells: [true, 2] },
  date: {
    column: t.date(),
    good: dates.map((date) => date.toISOString().slice(0, 10)),
    bad: [new Date(0), 0],
    badCells: [3e6, -8e5, 0.5],
  },
  timestamp: {
    column: t.timestamp(),
    good: dates,
    bad: [0, 'now', new Date(NaN)],
    badCells: [10n ** 18n, 5n, new Date(0)],
  },
  json: {
    column: t.json(),
    good: fc.jsonValue({ stringUnit: 'binary' }).map((value) => JSON.parse(JSON.stringify([value]))),
    bad: [
      NaN,
      -0,
      { a: undefined },
      [1n],
      { at: new Date(0) },
      new Map(),
      Array(2),
      { toJSON: () => 1 },
      new Uint8Array(1),
    ],
    badCells: ['{', '', {}],
  },
  bytes: { column: t.bytes(), good: fc.uint8Array(), bad: ['ab', [1], new ArrayBuffer(1)], badCells: ['ab', [1]] },
};

describe('values', () => {
  for (const [name, { column, good, bad, badCells }] of Object.entries(TYPES)) {
    const model = plain(column);
    const [write, read, accepts] = [cellWriter(model), valueReader(model.type), cellValidator(model)];

    it(`${name}: gives back what was written, through a valid cell`, () => {
      fc.assert(
        fc.property(good, (value) => {
          expect(accepts(write(value))).to.equal(true);
          expect(read(write(value))).to.deep.equal(value);
        }),
        { seed: 3, numRuns: 200 },
      );
    });

    it(`${name}: refuses other values and cells, and null unless it is nullable`, () => {
      for (const value of [...bad, null, undefined, Symbol('s')]) expect(() => write(value)).to.throw(ValueError);
      expect([...badCells, null, undefined].filter(accepts)).to.deep.equal([]);
      const nullable = plain(column.nullable());
      expect(read(cellWriter(nullable)(null))).to.equal(null);
      expect(cellValidator(nullable)(null)).to.equal(true);
    });
  }

  it('gives equal keys one cell', () => {
    for (const column of [t.int(), t.bigint(), t.float(), t.decimal(5, 2)])
      expect(cellWriter(keyed(column))(-0)).to.deep.equal(0);
    expect(cellWriter(keyed(t.bigint()))(7n)).to.equal(7);
    expect(cellWriter(keyed(t.uuid()))('ABCDEF00-0000-0000-0000-000000000000')).to.match(/^abcdef00-/);
  });

  it('refuses keys that could not be named again', () => {
    expect(() => cellWriter(keyed(t.float()))(NaN)).to.throw(ValueError, 'can be a key');
    expect(() => cellWriter(keyed(t.timestamp()))('2024-01-01T00:00:00.000001Z')).to.throw('finer than a millisecond');
    expect([NaN, '-0'].filter(cellValidator(keyed(t.float())))).to.deep.equal([]);
    expect([1, 1000, -1].filter(cellValidator(keyed(t.timestamp())))).to.deep.equal([1000]);
  });

  it('copies bytes both ways, from a Buffer too', () => {
    const given = Buffer.from([1, 2]);
    const cell = cellWriter(plain(t.bytes()))(given);
    given[0] = 9;
    valueReader({ kind: 'bytes' })(cell)[1] = 9;
    expect(cell).to.deep.equal(Uint8Array.of(1, 2));
  });

  it('says where JSON goes wrong, and ends on cycles and on shared parts that would expand hugely', () => {
    const write = cellWriter(plain(t.json()));
    expect(() => write({ a: [0, { b: NaN }] })).to.throw('JSON cannot hold NaN (at "a.1.b")');
    const cycle = {};
    cycle.left = cycle.right = cycle;
    expect(() => write(cycle)).to.throw(ValueError, 'contains itself');
    let doubling = 'x'.repeat(100);
    for (let level = 0; level < 60; level++) doubling = [doubling, doubling];
    expect(() => write(doubling)).to.throw(ValueError, 'larger than');
  });

  it('limits a value by its bytes', () => {
    const writeText = cellWriter(plain(t.text()));
    const fitting = 'é'.repeat(LIMITS.valueBytes / 2);
    expect(writeText(fitting)).to.have.length(fitting.length);
    expect(() => writeText(`${fitting}x`))
      .to.throw(ValueError)
      .with.property('pastLimit', true);
    expect(() => cellWriter(plain(t.json()))(fitting)).to.throw('larger than');
    expect(() => cellWriter(plain(t.bytes()))(new Uint8Array(LIMITS.valueBytes + 1))).to.throw('larger than');
  });

  it('describes keys as users write them, with control characters escaped', () => {
    expect(describeKey(tableOf({ id: t.int() }, ['id']), [7])).to.equal('7');
    const table = tableOf({ at: t.timestamp(), code: t.text(), hash: t.bytes() }, ['code', 'at', 'hash']);
    expect(describeKey(table, ['a\u001b\u009b', 0, Uint8Array.of(1, 255)])).to.equal(
      '{ code: "a\\u001b\\u009b", at: 1970-01-01T00:00:00.000Z, hash: 0x01ff }',
    );
  });
});
