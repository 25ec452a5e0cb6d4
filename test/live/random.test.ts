import { expect } from 'chai';
import type { Grid, Live } from '../../src/index.ts';
import { Dice } from '../differential/dice.ts';
import { QueryDrawer } from '../differential/draw-queries.ts';
import { drawTables } from '../differential/draw-schema.ts';
import { WriteDrawer } from '../differential/draw-writes.ts';
import { perform, schemaOf, show } from '../differential/trial.ts';
import type { Call, Data } from '../differential/world.ts';
import { simulate } from './fixture.ts';

const SEEDS = Number(process.env.LIVE_SEEDS ?? 5);

/** Float sums depend on the order of their inputs. */
const rounded = (rows: readonly Data[]) =>
  rows.map((row) =>
    Object.values(row).map((value) => (typeof value === 'number' ? Number(value.toPrecision(9)) || value : value)),
  );

describe('random live queries over every column type', () => {
  for (let seed = 1; seed <= SEEDS; seed++) {
    it(`equal fresh queries after each round of writes, with seed ${seed}`, () => {
      const dice = new Dice(seed);
      const tables = drawTables(dice);
      const setup = {
        nodes: seed % 2 === 0 ? 3 : 1,
        partitions: dice.pick([1, 7]),
        using: schemaOf(tables, seed % 3 === 0),
      };
      return simulate<Grid>(setup, async ({ grid, world }) => {
        const stored = new Map<string, Data[]>(tables.map(({ name }) => [name, []]));
        const writes = new WriteDrawer(dice, tables, stored, dice.pick([4, 8, 20]), seed % 5 === 0 ? 300 : 30);
        const write = async (call: Call) => {
          await perform(grid, call).catch((error) => expect(error.name).to.equal('GridError'));
          stored.set(call.table, await grid.tables[call.table].find());
        };
        for (const table of tables) await write(writes.load(table));

        const watched: { call: Call; live: Live<Data>; replayed: Map<string, unknown> }[] = [];
        while (watched.length < 24) {
          const shape = dice.between(0, 2 ** 31);
          for (const call of dice.times(1, 3, () => new QueryDrawer(new Dice(shape), dice, tables, stored).read())) {
            if (call.method !== 'find' && call.method !== 'aggregate') continue;
            const replayed = new Map();
            const watch = grid.tables[call.table][call.method === 'find' ? 'watch' : 'watchAggregate'];
            const live = watch({ ...call.args[0], onError() {} }, (_, changes) => {
              for (const { key, row, previous } of changes) {
                if (replayed.get(show(key)) !== previous)
                  world.scheduler.fail(new Error(`a change skips one: ${show(call)}`));
                if (row === undefined) replayed.delete(show(key));
                else replayed.set(show(key), row);
              }
            });
            watched.push({ call, live, replayed });
          }
        }

        let compared = 0;
        for (let round = 0; round < 5; round++) {
          await world.until(() => watched.every(({ live }) => live.state !== 'loading'), 1500);
          await world.sleep(600);
          for (const { call, live, replayed } of watched) {
            if (live.state === 'failed') {
              // Only the data can make a query fail later, and that data may have gone again.
              if (/division by zero|overflows/.test(live.error!.message)) continue;
              expect(await perform(grid, call).catch((error) => error.message), show(call)).to.equal(
                live.error!.message,
              );
              continue;
            }
            const fresh = (await perform(grid, call)) as Data[];
            const view = call.method === 'find' ? (rows) => rows : rounded;
            expect(live.state, show(call)).to.equal('live');
            expect(view(live.current), show(call)).to.deep.equal(view(fresh));
            expect([...replayed.values()]).to.have.members([...live.current]);
            compared++;
          }
          for (let count = 0; count < 6; count++) await write(writes.write());
        }
        expect(compared).to.be.above(60);
      });
    });
  }
});
