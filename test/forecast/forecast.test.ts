import { expect } from 'chai';
import { sum } from '../../src/base/sum.ts';
import trading from '../../schema/trading.ts';
import { cellsAt } from '../../src/forecast/data-set.ts';
import { Forecaster } from '../../src/forecast/forecast.ts';
import { generateDataSet } from '../../src/forecast/generate.ts';
import { hotRows } from '../../src/forecast/hot-spots.ts';
import { planLayout } from '../../src/forecast/layout.ts';
import { loadBatches } from '../../src/forecast/load-order.ts';
import { compareStrategies } from '../../src/forecast/strategies.ts';
import { openGrid, schemaFromJSON } from '../../src/index.ts';
import { partitionOf } from '../../src/wire/hash.ts';
import stores from './stores.ts';
import tangle from './tangle.ts';

const PARTITIONS = 32;
const layoutOf = (count: number, backups = 1) =>
  planLayout({
    nodes: Array.from({ length: count }, (_, at) => ({ url: `ws://n${at}`, zone: `zone${at % 2}` })),
    backups,
    partitions: PARTITIONS,
  });
const allCells = (data) => Array.from({ length: data.size }, (_, position) => cellsAt(data, position));

/** Follows references by their cells, not by the data set's positions. */
function bruteForce({ tables }) {
  const idOf = (table, cells, columns) => `${table.name} ${columns.map((column) => cells[column]).join()}`;
  const rows = tables.flatMap((data) => allCells(data).map((cells) => ({ table: data.table, cells })));
  const byId = new Map<string, any>(rows.map((row) => [idOf(row.table, row.cells, row.table.key), row]));
  const reach = (row, found = new Set<any>()) => {
    for (const { to, columns } of row.table.references) {
      const target = byId.get(idOf(to, row.cells, columns));
      if (target && to.kind === 'dimension' && !found.has(target)) reach(target, found.add(target));
    }
    return found;
  };
  return { rows, facts: rows.filter(({ table }) => table.kind === 'fact'), reach };
}

describe('made-up rows', () => {
  it('depend on the seed alone', () => {
    const cellsFor = (seed) => generateDataSet(tangle.model, { seed, facts: 300 }).tables.map(allCells);
    expect(cellsFor(1)).to.eql(cellsFor(1));
    expect(cellsFor(1)).not.to.eql(cellsFor(2));
  });

  for (const [name, schema] of Object.entries({ tangle, trading, stores })) {
    it(`of ${name} all load into a grid, cycles too`, async () => {
      const dataSet = generateDataSet(schema.model, { seed: 3, facts: 900 });
      const grid: any = await openGrid({ schema } as any);
      try {
        for (const batches of loadBatches(dataSet, 7)) {
          const store = ({ tables }) =>
            Promise.all(batches.map(({ table, rows }) => tables[table.name].insertMany(rows)));
          await (batches.length > 1 ? grid.transaction(store) : store(grid));
        }
        for (const { table, size, targets } of dataSet.tables) {
          expect(await grid.tables[table.name].count())
            .to.equal(size)
            .and.be.at.least(10);
          for (const { columns, index, nullable } of table.references.filter((each) => each.nullable)) {
            const where = { [table.columns[columns[0]].name]: { isNull: !nullable } };
            const set = targets[index].filter((target) => target >= 0).length;
            expect(await grid.tables[table.name].count({ where }))
              .to.equal(set)
              .and.be.above(0);
          }
        }
      } finally {
        await grid.close();
      }
    });
  }

  it('take more memory where a table has hidden entries', () => {
    const json = stores.toJSON();
    const bytesOf = (tables) => {
      const dataSet = generateDataSet(schemaFromJSON({ ...json, tables }).model, { seed: 1, facts: 3000 });
      return new Forecaster(dataSet, PARTITIONS).forecast(layoutOf(1, 0)).nodes[0].tables;
    };
    const [hidden, plain] = [json.tables, json.tables.map((table) => ({ ...table, unique: [] }))].map(bytesOf);
    expect(hidden.line.led).to.equal(plain.line.led);
    expect(hidden.line.bytes).to.be.above(plain.line.bytes * 1.15);
  });

  it('leave the share unused that was asked for, and heed the skew', () => {
    const made = (skew) => {
      const tables = { counterparty: { rows: 500, unused: 0.8 }, instrument: { rows: 200, unused: 0.9, skew } };
      return generateDataSet(trading.model, { seed: 1, facts: 7000, tables });
    };
    expect(new Forecaster(made(1), PARTITIONS).connectedRows.slice(2, 4)).to.eql([100, 20]);
    const firstInstrument = (skew) => made(skew).tables[5].targets[1].filter((target) => target === 0).length;
    expect(firstInstrument(0)).to.be.within(70, 130);
    expect(firstInstrument(1)).to.be.within(380, 520);
  });

  it('are refused with the cause', () => {
    const making = (tables) => () => generateDataSet(tangle.model, { seed: 1, facts: 30, tables });
    expect(making({ iten: {} })).to.throw(/no table .*iten.*item/);
    expect(making({ item: { row: 1 } })).to.throw(/item has no option/);
    expect(making({ item: { unused: 80 } })).to.throw(/item's unused must be a number from 0 to 1/);
    expect(making({ item: { rows: 1.5 } })).to.throw(/whole number/);
    expect(making({ sale: { unused: 0.5 } })).to.throw(/sale is a fact/);
    expect(making({ tenant: { rows: 0 } })).to.throw(/tenant has no used row/);
    expect(making({ line: { rows: 5000 } })).to.throw(/line stopped at \d+ of 5000 rows/);
  });
});

describe('a forecast', () => {
  for (const [seed, count, backups] of [
    [1, 1, 1],
    [2, 3, 0],
    [3, 7, 2],
    [4, 40, 1],
  ]) {
    it(`counts rows as brute force does, on ${count} nodes`, () => {
      const dataSet = generateDataSet(tangle.model, {
        seed,
        facts: 600,
        tables: { person: { rows: 300, unused: 0.3 } },
      });
      const layout = layoutOf(count, backups);
      const forecast = new Forecaster(dataSet, PARTITIONS).forecast(layout);
      const { rows, reach } = bruteForce(dataSet);
      const holders = new Map<unknown, number>();
      forecast.nodes.forEach(({ tables }, node) => {
        const rank = ({ table, cells }) =>
          layout.seats[partitionOf(cells, table.partitionBy, PARTITIONS)].indexOf(node);
        const copies = new Set<any>();
        for (const row of rows) if (row.table.kind === 'fact' && rank(row) === 0) reach(row, copies);
        for (const row of copies) holders.set(row, (holders.get(row) ?? 0) + 1);
        for (const table of dataSet.model.tables) {
          const own = rows.filter((row) => row.table === table);
          expect(tables[table.name]).to.include({
            led: own.filter((row) => rank(row) === 0).length,
            backedUp: own.filter((row) => rank(row) > 0).length,
            copies: own.filter((row) => copies.has(row)).length,
          });
        }
      });
      const most = [...holders.values()].sort((left, right) => right - left).slice(0, 20);
      expect(hotRows(dataSet, forecast, 20).map(({ nodes }) => nodes)).to.eql(most);
    });
  }
});

describe('the five strategies', () => {
  const costsOf = (dataSet, count) =>
    Object.fromEntries(
      compareStrategies(new Forecaster(dataSet, PARTITIONS), layoutOf(count)).map((cost) => [cost.name, cost]),
    );

  it('hold the copies that brute force finds', () => {
    const dataSet = generateDataSet(tangle.model, {
      seed: 5,
      facts: 600,
      tables: { person: { rows: 300, unused: 0.5 } },
    });
    const { rows, facts, reach } = bruteForce(dataSet);
    const costs = costsOf(dataSet, 8);
    const copies = (name) => sum(Object.values(costs[name].copies));
    expect(copies('denormalised')).to.equal(2 * sum(facts.map((row) => reach(row).size)));
    expect(copies('partitioned')).to.equal(0);
    expect(copies('replicated')).to.equal(8 * (rows.length - facts.length));
    expect(copies('odc')).to.equal(8 * facts.reduce((found, row) => reach(row, found), new Set()).size);
    expect(copies('connected')).to.be.above(0).and.below(copies('odc'));
    expect(costs.partitioned.hopsPerJoin).to.be.above(2).and.below(costs.partitioned.messagesPerJoin);
  });

  it('send nothing on one node', () => {
    for (const cost of Object.values(costsOf(generateDataSet(tangle.model, { seed: 5, facts: 90 }), 1))) {
      expect(cost).to.include({ messagesPerJoin: 0, messagesPerDimensionUpdate: 0, hopsPerDimensionUpdate: 0 });
    }
  });
});
