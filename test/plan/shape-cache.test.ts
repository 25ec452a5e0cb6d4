import { expect } from 'chai';
import fc from 'fast-check';
import { ShapeCache } from '../../src/plan/shape-cache.ts';
import { Hole } from '../../src/plan/template.ts';

function counting() {
  const built: unknown[] = [];
  return { built, cache: new ShapeCache('order', (template) => ({ template, number: built.push(template) })) };
}

function filled(template: any, values: readonly unknown[]): unknown {
  if (template instanceof Hole) return values[template.index];
  if (Array.isArray(template)) return template.map((item) => filled(item, values));
  if (typeof template !== 'object' || template === null) return template;
  return Object.fromEntries(Object.entries(template).map(([name, part]) => [name, filled(part, values)]));
}

describe('the shape cache', () => {
  it('builds once for queries that differ only in values and call options', () => {
    const { built, cache } = counting();
    for (const n of [1, 2, 3]) {
      const values: unknown[] = [];
      const at = new Date(n);
      const list = Array(n).fill(n);
      cache.lookUp(
        { where: { at, id: { in: list } }, with: { lines: { limit: n } }, ...(n > 1 && { timeoutMs: n }) },
        values,
      );
      expect(values).to.deep.equal([at, list, n]);
    }
    expect(built).to.have.length(1);
  });

  it('gives a template that, with its values, is the query again', () => {
    const name = fc.constantFrom('where', 'with', 'select', 'limit', 'in', 'and', 'a');
    const { part } = fc.letrec((tie) => ({
      part: fc.oneof(
        { maxDepth: 4 },
        fc.constantFrom<unknown>(null, undefined, true, false, 1, 2n, NaN, 'a', 'where'),
        fc.array(tie('part'), { maxLength: 2 }),
        fc.dictionary(name, tie('part'), { maxKeys: 2, noNullPrototype: true }),
      ),
    }));
    const { cache } = counting();
    const roundTrips = fc.property(fc.dictionary(name, part, { maxKeys: 2, noNullPrototype: true }), (query) => {
      const values: unknown[] = [];
      expect(filled(cache.lookUp(query, values).template, values)).to.deep.equal(query);
    });
    fc.assert(roundTrips, { seed: 1, numRuns: 3000 });
  });

  it('forgets shapes rather than grow without bound', () => {
    const { cache } = counting();
    const first = cache.lookUp({ select: ['id'] }, []);
    expect(cache.lookUp({ select: ['id'] }, [])).to.equal(first);
    for (let n = 0; n < 2000; n++) cache.lookUp({ select: [`c${n}`] }, []);
    expect(cache.lookUp({ select: ['id'] }, [])).not.to.equal(first);
  });
});
