import { expect } from 'chai';
import fc from 'fast-check';
import { parentsFirst } from '../../src/base/parents-first.ts';

describe('parentsFirst', () => {
  it('groups just the items that reach each other, after all that they reach', () => {
    fc.assert(
      fc.property(fc.array(fc.array(fc.nat(), { maxLength: 2 }), { maxLength: 30 }), (drawn) => {
        const parents = drawn.map((each) => each.map((parent) => parent % drawn.length));
        const reach = parents.map((_, start) => {
          const found = new Set([start]);
          for (const item of found) for (const parent of parents[item]) found.add(parent);
          return found;
        });
        const groups = parentsFirst(parents.length, (item) => parents[item]);
        const rank = (item) => groups.findIndex((group) => group.includes(item));
        expect(groups.flat()).to.have.members([...parents.keys()]);
        reach.forEach((found, item) => {
          expect(groups[rank(item)]).to.have.members([...found].filter((other) => reach[other].has(item)));
          expect(Math.max(...[...found].map(rank))).to.equal(rank(item));
        });
      }),
      { seed: 1, numRuns: 100 },
    );
  });

  it('follows a chain of any length', () => {
    expect(parentsFirst(100_000, (item) => [(item + 1) % 100_000])).to.have.length(1);
  });
});
