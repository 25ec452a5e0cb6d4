import { expect } from 'chai';
import fc from 'fast-check';
import { Cut } from '../../src/client/live/cut.ts';
import { reconcile } from '../../src/client/live/reconcile.ts';
import { trimKeptChanges } from '../../src/live/changes.ts';
import { collectAround, type Tree, withInterval, withoutInterval } from '../../src/live/interval-tree.ts';
import { Extreme, FloatSum } from '../../src/live/tallies.ts';
import { Replica } from '../../src/partition/replica.ts';
import { runTypeScript } from '../support/processes.ts';
import { tsc } from '../types/compiler.ts';
import { range } from './fixture.ts';

const SEEDED = { seed: 1, numRuns: 200 };
const small = fc.integer({ min: 0, max: 20 });

describe('the parts of live queries', () => {
  it('find the intervals around a value as a search of them all does', () => {
    const drawn = fc.array(fc.tuple(fc.option(small), fc.option(small), fc.boolean()), { maxLength: 60, size: 'max' });
    fc.assert(
      fc.property(drawn, small, (ends, cell) => {
        const intervals = ends.map(([low, high], serial) => ({ low, high, serial, value: serial }));
        let tree = intervals.reduce<Tree<number>>(withInterval, undefined);
        for (const interval of intervals) if (ends[interval.serial][2]) tree = withoutInterval(tree, interval);
        const found: number[] = [];
        collectAround(tree, cell, found);
        const around = intervals.filter(
          ({ low, high, serial }) => !ends[serial][2] && (low ?? 0) <= cell && cell <= (high ?? 99),
        );
        expect(found).to.have.members(around.map(({ value }) => value));
      }),
      SEEDED,
    );
  });

  it('keep the least of values that come and go', () => {
    fc.assert(
      fc.property(fc.array(fc.tuple(small, fc.boolean()), { maxLength: 200, size: 'max' }), (steps) => {
        const [least, values] = [new Extreme('min'), [] as number[]];
        for (const [value, adds] of steps) {
          if (adds || values.length === 0) least.add(values[values.push(value) - 1], 1);
          else least.add(values.splice(value % values.length, 1)[0], -1);
          if (value % 3 === 0) expect(least.result).to.equal(values.length === 0 ? null : Math.min(...values));
        }
      }),
      SEEDED,
    );
  });

  it('sum two floats as addition does, whatever has been added and taken out', () => {
    fc.assert(
      fc.property(fc.double(), fc.double(), fc.array(fc.double()), (left, right, passing) => {
        const sum = new FloatSum();
        for (const value of [left, ...passing, right]) sum.add(value, 1);
        for (const value of passing) sum.add(value, -1);
        expect([sum.result]).to.eql([left + right + 0]);
      }),
      SEEDED,
    );
  });

  it('cut at the latest stamp that no gap bars', () => {
    fc.assert(
      fc.property(fc.array(fc.tuple(small, small)), small, (gaps, reach) => {
        const cut = new Cut();
        cut.bar(gaps.filter(([from, until]) => from < until).flat());
        const free = range(reach + 1).findLast((stamp) =>
          gaps.every(([from, until]) => stamp < from || stamp >= until),
        );
        expect([cut.advance(reach), cut.stamp]).to.eql([free !== undefined, free ?? reach]);
      }),
      SEEDED,
    );
  });

  it('reconcile any JSON value to an equal one, leaving the earlier as it was', () => {
    const odd = fc.constantFrom(
      '{"__proto__":{"a":1}}',
      '{"__proto__":{"a":2}}',
      '{"constructor":1}',
      '{"constructor":2}',
    );
    const json = fc.oneof(fc.json({ maxDepth: 3 }), odd);
    fc.assert(
      fc.property(json, json, (before, after) => {
        const previous = reconcile(undefined, { data: JSON.parse(before) });
        expect(JSON.stringify(reconcile(previous, { data: JSON.parse(after) }).data)).to.equal(
          JSON.stringify(JSON.parse(after)),
        );
        expect(JSON.stringify(previous.data)).to.equal(JSON.stringify(JSON.parse(before)));
      }),
      SEEDED,
    );
  });

  it("drop a node's oldest kept changes once they pass its allowance", () => {
    const replicas = range(16).map((partition) => new Replica(partition));
    const row = [new Uint8Array(2 ** 20)];
    for (const { kept } of replicas) kept.want(1, []);
    for (const stamp of range(288)) replicas[stamp % 16].kept.add(1000 * stamp, [[0, [row], []]]);
    trimKeptChanges(replicas, { latest: 288_000 }, Infinity);
    expect(replicas.reduce((sum, { kept }) => sum + kept.byteLength, 0) / 2 ** 20).to.be.within(250, 256);
    expect(replicas.map(({ kept }) => [kept.hasAll([0], 1), kept.hasAll([0], 5)])).to.eql(
      replicas.map(() => [false, true]),
    );
  });
});

describe('the types of live queries', () => {
  it('follow from the query, and reject mistakes', () => {
    expect(tsc(import.meta.dirname)).to.deep.equal({ status: 0, output: '' });
  });
});

describe("an app that watches, without msgpackr's native part", () => {
  it('gets its texts whole, lives while it watches, and exits once it closes', async () => {
    const app = runTypeScript(new URL('watching-app.ts', import.meta.url).pathname, [], {
      MSGPACKR_NATIVE_ACCELERATION_DISABLED: 'true',
    });
    expect(await app.exited, app.output).to.equal(0);
    expect(app.output).to.equal('native false\nwhole true true true\n');
  });
});
