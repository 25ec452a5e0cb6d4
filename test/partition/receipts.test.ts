import { expect } from 'chai';
import fc from 'fast-check';
import { Receipts } from '../../src/partition/receipts.ts';

const NUMBERS = 60;
const CLIENTS = ['a', 'b'];

describe("a partition's receipts", () => {
  it('give each result at or above the floor, in whatever order writes are logged, also once copied', () => {
    const write = fc.tuple(
      fc.constantFrom(...CLIENTS),
      fc.integer({ min: 1, max: NUMBERS }),
      fc.oneof({ arbitrary: fc.constant(NUMBERS), weight: 30 }, { arbitrary: fc.nat(20), weight: 1 }),
    );
    const property = fc.property(fc.array(write, { maxLength: 120, size: 'max' }), (writes) => {
      const receipts = new Receipts();
      const floors: Record<string, number> = { a: 0, b: 0 };
      const results = new Map<string, number>();
      const wanted = (client: string, number: number) =>
        number < floors[client] ? 'abandoned' : results.get(client + number);
      writes.forEach(([client, number, lag], result) => {
        expect(receipts.lookUp(client, number, null)).to.equal(wanted(client, number));
        if (wanted(client, number) !== undefined) return;
        const floor = Math.max(0, number - lag);
        receipts.record([client, number, floor, result, null]);
        results.set(client + number, result);
        floors[client] = Math.max(floors[client], floor);
      });

      const copy = new Receipts();
      for (const receipt of receipts.all()) copy.record(receipt);
      for (const client of CLIENTS) {
        const numbers = Array.from({ length: NUMBERS }, (_, at) => at + 1);
        const all = numbers.map((number) => wanted(client, number));
        for (const each of [receipts, copy]) expect(numbers.map((n) => each.lookUp(client, n, null))).to.eql(all);
      }
      receipts.expire(0);
      receipts.expire(Infinity);
      expect([receipts.clientBytes, receipts.all()]).to.eql([0, []]);
    });
    fc.assert(property, { seed: 1, numRuns: 200 });
  });
});
