import { expect } from 'chai';
import { type Grid, openGrid } from '../../src/index.ts';
import { HOSTILE, HOSTILE_VALUES, hostileParts, hostileSchema, quoted, stockHostile } from './hostile.ts';

describe('hostile names and values in generated code', () => {
  const RealFunction = Function;
  const sources: string[] = [];
  let grid: Grid;

  before(async () => {
    globalThis.Function = new Proxy(RealFunction, {
      construct: (target, parts) => (sources.push(parts.at(-1)), new target(...parts)),
    });
    grid = (await openGrid({ schema: hostileSchema, nodes: 2, partitions: 4 })) as Grid;
    await stockHostile(grid);
  });
  after(async () => {
    globalThis.Function = RealFunction;
    await grid.close();
  });

  it('stay text in every kind of query and write', async () => {
    for (const [at, { table, key, link, label, reference }] of hostileParts.slice(0, -1).entries()) {
      const rows = grid.tables[table];
      const next = hostileParts[at + 1];
      for (const value of HOSTILE_VALUES) {
        const parent = { [next.key]: value, [next.link]: value, [next.label]: next.table };
        const row = { [key]: value, [link]: value, [label]: table, [reference]: parent };
        const joined = { with: { [reference]: true } } as const;
        expect(await rows.get(value, joined)).to.deep.equal(row);
        const where = { [reference]: { [next.link]: { in: [value] } }, [label]: table };
        expect(await rows.find({ ...joined, where, orderBy: { [link]: 'desc' as const } })).to.deep.equal([row]);
        expect(await rows.update(value, { [link]: value }, { if: { [label]: table } })).to.include({ [link]: value });
        const groups = { groupBy: { [table]: `${reference}.${next.key}` }, select: { [key]: { max: link } } };
        expect(await rows.aggregate({ where: { [key]: value }, ...groups } as never)).to.deep.equal([
          { [table]: value, [key]: value },
        ]);
      }
    }
    const [{ table, key }] = hostileParts.filter((part) => `${part.table}`.length < 60 && part.key.length < 60);
    const statement = `select ${quoted(key)} from ${quoted(table)} where ${quoted(key)} = $1`;
    expect(await grid.sql(statement, [HOSTILE[0]])).to.deep.equal([{ [key]: HOSTILE[0] }]);

    expect(globalThis).not.to.have.property('pwned');
    // The engine's code has no name at all. That of the client and of msgpackr has them as string literals.
    const ofEngine = sources.filter((source) => source.startsWith("'use strict'; //"));
    expect(ofEngine).to.have.length.above(20);
    expect(ofEngine.filter((source) => source.includes('pwned'))).to.deep.equal([]);
    for (const source of sources) expect(source.replace(/"(?:[^"\\\n]|\\.)*"/g, '')).not.to.include('pwned');
  });
});
