import { crc32 } from 'node:zlib';
import { expect } from 'chai';
import fc from 'fast-check';
import { Linker } from '../../src/connected/linker.ts';
import { integerCell, NEGATIVE_ZERO } from '../../src/schema/cell.ts';
import { defineSchema, fact, t } from '../../src/schema/index.ts';
import { segmentAt } from '../../src/storage/segment-at.ts';
import { decodeSegment, encodeSegment } from '../../src/storage/segment-format.ts';
import { Segment } from '../../src/storage/segment.ts';
import { Store } from '../../src/storage/store.ts';
import { Viewpoint } from '../../src/storage/viewpoint.ts';
import { hashCells } from '../../src/wire/hash.ts';

const { model } = defineSchema({
  thing: fact({
    columns: {
      name: t.text(),
      no: t.bigint(),
      note: t.text().nullable(),
      blob: t.bytes().nullable(),
      weight: t.float().nullable(),
      amount: t.bigint().nullable(),
    },
    key: ['name', 'no'],
  }),
  node: fact({
    columns: { tree: t.int(), id: t.int(), parentId: t.int().nullable() },
    key: ['tree', 'id'],
    partitionBy: ['tree'],
    references: { parent: { to: 'node', by: ['tree', 'parentId'], inverse: 'children' } },
  }),
});
const [thing, node] = model.tables;

const maybe = (values) => fc.option(values, { nil: null });
const key = fc.tuple(
  fc.constantFrom('', 'a', 'é', 'Ã©', '\ufeffx', '😀', 'long '.repeat(30)),
  fc.constantFrom(0, 1, 300, -1, 2 ** 40, 2n ** 60n),
);
const rest = fc.tuple(
  maybe(
    fc.oneof(
      fc.string({ unit: 'grapheme', maxLength: 40 }),
      fc.nat(400).map((length) => 'é'.repeat(length)),
    ),
  ),
  maybe(fc.uint8Array({ maxLength: 300 })),
  maybe(fc.double().map((value) => (Object.is(value, -0) ? NEGATIVE_ZERO : value))),
  maybe(fc.oneof(fc.nat(255), fc.integer(), fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n }).map(integerCell))),
);
const steps = fc.array(fc.tuple(key, maybe(rest)), { maxLength: 150, size: 'max' });
const nameOf = ([name, no]) => `${name}|${no}`;

function put(segment, row, stamp) {
  const slot = segment.find(row, segment.table.key);
  if (slot === 0) return segment.insert(hashCells(row, segment.table.key), row, stamp);
  segment.overwrite(slot, row, stamp);
  return slot;
}

function expectRows(segment, expected) {
  expect(segment.size).to.equal(expected.size);
  expect(segment.liveSlots()).to.have.length(expected.size);
  for (const [row, stamp] of expected.values()) {
    const slot = segment.find(row, thing.key);
    expect([segment.read(slot), segment.stamps.values[slot]]).to.deep.equal([row, stamp]);
  }
}

describe('a segment', () => {
  it('gives back its room to grow while rows are written', () => {
    const segment = new Segment(thing, 0);
    const expected = new Map();
    const add = () => {
      const row = ['n', expected.size, `note ${expected.size}`, null, 0.5, null];
      put(segment, row, 1);
      expected.set(expected.size, [row, 1]);
    };
    while (expected.size < 1300) add();
    const before = segment.byteLength;
    for (const _ of segment.shrink()) add();
    expect(segment.byteLength).to.be.below(before);

    for (const _ of segment.shrink()) for (let count = 0; count < 100; count++) add();
    expectRows(segment, expected);
  });

  it('keeps children in order when their slots outgrow 16 bits', () => {
    const [reference] = node.references;
    const segment = new Segment(node, 0);
    segment.addLinks();
    for (let id = 1; id <= 70_000; id++) put(segment, [1, id, null], 1);
    const childrenOf = (parent) => {
      const [children, next] = [[] as number[], segment.siblings[0]!.next.values];
      for (let child = segment.firstChild[0].values[parent]; child !== 0; child = next[child]) children.push(child);
      return children;
    };
    for (const child of [2, 66_000, 3, 70_000]) segment.adopt(reference, child, segment, 1);
    expect(childrenOf(1)).to.eql([2, 66_000, 3, 70_000]);
    for (const child of [2, 70_000]) segment.disown(reference, child, segment);
    segment.adopt(reference, 4, segment, 1);
    expect(childrenOf(1)).to.eql([66_000, 3, 4]);
  });

  it('lets go of all children of a deleted parent when the later ones need more than 16 bits', () => {
    const [reference] = node.references;
    const store = new Store(model, 1);
    const segment = store.tables[node.index].segmentFor(0);
    segment.addLinks();
    for (let id = 1; id <= 65_536; id++) put(segment, [1, id, null], 1);
    const children = [65_535, 65_536, 2];
    for (const child of children) segment.adopt(reference, child, segment, 1);
    const disowned = [];
    segment.disown = (...given) => {
      if (disowned.push(given[1]) > children.length) throw new Error(`it goes round: ${disowned.join()}`);
      Segment.prototype.disown.apply(segment, given);
    };
    new Linker(store, undefined!, undefined!).orphanChildren(segment, 1);
    expect(disowned).to.eql(children);
    expect(segment.firstChild[0].values[1]).to.equal(0);
  });

  it('keeps text of several pages, with nulls and values larger than a page, in its byte form', () => {
    const segment = new Segment(thing, 0);
    const expected = new Map();
    const lengths = [2 ** 20 - 5, 10, null, 3 * 2 ** 19, 7, ...Array(9).fill(2 ** 18 - 5), null, 0];
    lengths.forEach((length, no) => {
      const row = ['n', no, length === null ? null : String(no % 10).repeat(length), null, null, null];
      put(segment, row, 1);
      expected.set(no, [row, 1]);
    });
    const copy = decodeSegment(model, encodeSegment(segment));
    const added = ['n', 99, 'more', null, null, null];
    put(copy, added, 2);
    expectRows(decodeSegment(model, encodeSegment(copy)), expected.set(99, [added, 2]));
  });

  it('holds what a Map would, and so does its byte form', () => {
    const property = fc.property(steps, (writes) => {
      const segment = new Segment(thing, 3);
      const expected = new Map();
      writes.forEach(([cells, values], stamp) => {
        const slot = segment.find(cells, segment.keyPositions);
        expect(slot !== 0).to.equal(expected.has(nameOf(cells)));
        if (values !== null) {
          put(segment, [...cells, ...values], stamp);
          expected.set(nameOf(cells), [[...cells, ...values], stamp]);
        } else if (expected.delete(nameOf(cells))) {
          segment.remove(slot);
        }
      });
      expectRows(segment, expected);
      expectRows(decodeSegment(model, encodeSegment(segment)), expected);
    });
    fc.assert(property, { seed: 1, numRuns: 150 });
  });

  it('shows each pin its rows as they were, whichever others have been released', () => {
    const property = fc.property(steps, fc.integer({ min: 2, max: 5 }), (writes, releasedEvery) => {
      const store = new Store(model, 1);
      const segment = store.tables[thing.index].segmentFor(0);
      segment.addLinks();
      const current = new Map();
      const pins = new Map();
      writes.forEach(([cells, values], at) => {
        const [stamp, slot] = [at + 1, segment.find(cells, segment.keyPositions)];
        if (values === null) {
          if (current.delete(nameOf(cells))) segment.remove(slot, stamp);
        } else {
          current.set(nameOf(cells), [[...cells, ...values], stamp]);
          put(segment, [...cells, ...values], stamp);
        }
        if (stamp % 3 === 0) pins.set(store.keeper.pin(stamp, stamp), new Map(current));
        const released = [...pins.keys()].at(stamp % 2 === 0 ? 0 : -1);
        if (stamp % (2 * releasedEvery + 1) === 0 && pins.delete(released)) store.keeper.release(released);
        store.keeper.tidy();
      });
      for (const [pin, rows] of pins) {
        expectRows(segmentAt(new Viewpoint(store, pin.from, pin.from), thing, 0)!, rows);
        store.keeper.release(pin);
      }
      expect([store.keeper.bytes, segment.past]).to.deep.equal([0, undefined]);
    });
    fc.assert(property, { seed: 2, numRuns: 60 });
  });

  it('keeps one version of a hot row for a pin, and gives up the oldest pin when they take too much', () => {
    const { keeper, tables } = new Store(model, 1);
    const segment = tables[thing.index].segmentFor(0);
    segment.addLinks();
    let stamp = 1;
    for (let no = 0; no < 1000; no++) put(segment, ['n', no, 'x', null, null, 1], stamp);
    const rewrite = (slots: number[]) => slots.forEach((slot) => segment.overwrite(slot, segment.read(slot), ++stamp));
    rewrite([1, 2, 3]);
    expect(keeper.bytes).to.equal(0);
    const older = keeper.pin(stamp, stamp);
    rewrite(Array(100).fill(1));
    expect(segment.past!.versions).to.have.length(1);
    keeper.mostBytes = 500 * keeper.bytes;
    rewrite(segment.liveSlots().slice(0, 400));
    const newer = keeper.pin(stamp, stamp);
    rewrite(segment.liveSlots().slice(400, 600));
    expect([older.isLost, newer.isLost]).to.deep.equal([true, false]);
    expect(segment.past!.versions).to.have.length(200);
  });

  it('reuses the space of deleted rows and overwritten text', () => {
    const segment = new Segment(thing, 0);
    const sizes: number[] = [];
    for (let round = 0; round < 30; round++) {
      for (let no = 0; no < 500; no++) put(segment, ['n', round * 500 + no, 'x'.repeat(50), null, null, 1], round);
      for (const slot of segment.liveSlots()) segment.overwrite(slot, segment.read(slot), round + 0.5);
      for (const slot of segment.liveSlots()) segment.remove(slot, round + 0.5);
      sizes.push(segment.byteLength);
    }
    expect(segment.end).to.equal(501);
    expect(Math.max(...sizes.slice(10))).to.be.below(2 * Math.max(...sizes.slice(0, 3)));
  });

  it('finds every row after its index has split and its arrays have grown in steps', () => {
    const segment = new Segment(thing, 0);
    const rowOf = (no) => [
      `name ${no}`,
      no,
      no % 50_000 === 0 ? 'x'.repeat(1_500_000) : `note ${no}`,
      null,
      no / 2,
      no,
    ];
    for (let no = 0; no < 120_000; no++) put(segment, rowOf(no), no);
    for (let no = 1; no < 120_000; no += 3) segment.remove(segment.find(rowOf(no), thing.key));
    const wrong = Array.from({ length: 120_000 }, (_, no) => no).filter((no) => {
      const slot = segment.find(rowOf(no), thing.key);
      return no % 3 === 1 ? slot !== 0 : segment.read(slot).some((cell, at) => cell !== rowOf(no)[at]);
    });
    expect(wrong).to.deep.equal([]);
  });

  it("keeps each parent's children in the order of their linking", () => {
    const moves = fc.array(fc.tuple(fc.integer({ min: 1, max: 8 }), fc.nat(3)), { maxLength: 60 });
    const property = fc.property(moves, (list) => {
      const segment = new Segment(node, 0);
      segment.addLinks();
      for (let id = 1; id <= 8; id++) put(segment, [1, id, null], 0);
      const [reference] = node.references;
      const parents = new Map();
      for (const [child, parent] of list) {
        if (parents.delete(child)) segment.disown(reference, child, segment);
        if (parent === 0) continue;
        parents.set(child, parent);
        segment.adopt(reference, child, segment, parent);
      }
      for (const parent of [1, 2, 3]) {
        const children: number[] = [];
        let child = segment.firstChild[0].values[parent];
        for (; child !== 0; child = segment.siblings[0]!.next.values[child]) children.push(child);
        expect(children).to.deep.equal([...parents.keys()].filter((each) => parents.get(each) === parent));
      }
    });
    fc.assert(property, { seed: 3 });
  });

  it('refuses text that begins as no text does, though the checksum is right', () => {
    const segment = new Segment(thing, 0);
    put(segment, ['a', 1, 'words', null, null, null], 0);
    const bytes = Buffer.from(encodeSegment(segment));
    for (const tag of [0x05, 0xc1, 0xc4, 0xf7, 0xf8]) {
      bytes[bytes.indexOf('words') - 1] = tag;
      bytes.writeUInt32BE(crc32(bytes.subarray(8)), 4);
      expect(() => decodeSegment(model, bytes)).to.throw('malformed');
    }
  });

  it('refuses bytes that are damaged anywhere, or that belong to another schema', () => {
    const segment = new Segment(thing, 0);
    put(segment, ['a', 1, 'note', null, 1.5, 2], 9);
    const bytes = encodeSegment(segment);
    for (let at = 0; at < bytes.length; at++) {
      const damaged = Uint8Array.from(bytes, (byte, place) => (place === at ? byte ^ 0x10 : byte));
      expect(() => decodeSegment(model, damaged)).to.throw(/not a segment|format|checksum/);
    }
    const other = defineSchema({ thing: fact({ columns: { id: t.int() }, key: ['id'] }) });
    expect(() => decodeSegment(other.model, bytes)).to.throw('does not fit the schema');
  });
});
