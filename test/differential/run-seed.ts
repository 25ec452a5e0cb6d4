import { Dice } from './dice.ts';
import { QueryDrawer } from './draw-queries.ts';
import { drawTables } from './draw-schema.ts';
import { WriteDrawer } from './draw-writes.ts';
import type { Oracle } from './oracle.ts';
import { shrink } from './shrink.ts';
import { show, Trial } from './trial.ts';
import type { Call, Data, Table } from './world.ts';

const WRITES_A_ROUND = 8;
const SHAPES_A_ROUND = 20;

export interface SeedResult {
  readonly history: Trial['history'];
  /** A shrunk case and how its last call disagreed, as text. */
  readonly failure: string | undefined;
}

/** Draws a schema and data, then rounds of writes and queries, and compares every answer. */
export async function runSeed(oracle: Oracle, seed: number, rounds: number): Promise<SeedResult> {
  const dice = new Dice(seed);
  const tables = drawTables(dice);
  // Five nodes are enough for reads to ask which of them hold a dimension's rows.
  const setups = [
    { nodes: 1, indexed: seed % 2 === 0 },
    { nodes: seed % 5 === 0 ? 5 : 3, indexed: seed % 2 === 1 },
  ];
  const world = { tables, setups, partitions: dice.pick([1, 3, 7, 16, 256]) };
  const stored = new Map<string, Data[]>(tables.map(({ name }) => [name, []]));
  const spread = dice.pick([4, 8, 8, 20, 20, 70]);
  // Nodes answer joins from memos, and pause between batches, only when they have many facts.
  const writes = new WriteDrawer(dice, tables, stored, spread, seed % 8 === 0 ? 2400 : 2 * spread);
  const trial = new Trial(oracle, world);
  const readBack = async ({ name }: Table) => {
    const call: Call = { table: name, method: 'find', args: [{}] };
    await trial.compare(call);
    if (!trial.disagreement) stored.set(name, (trial.history.at(-1)!.expected as { value: Data[] }).value);
  };

  await trial.run(async () => {
    for (const table of tables) {
      await trial.compare(writes.load(table));
      await readBack(table);
    }
    for (let round = 0; round < rounds && !trial.disagreement; round++) {
      for (let count = 0; count < WRITES_A_ROUND; count++) await trial.compare(writes.write());
      for (const table of tables) await readBack(table);
      for (let count = 0; count < SHAPES_A_ROUND; count++) {
        const shape = dice.between(0, 2 ** 31);
        for (const call of dice.times(1, 3, () => new QueryDrawer(new Dice(shape), dice, tables, stored).read())) {
          await trial.compare(call);
        }
      }
    }
  });

  const { history, disagreement } = trial;
  if (disagreement === undefined) return { history, failure: undefined };
  const failing = { ...world, calls: history.map(({ call }) => call) };
  const shrunk = await shrink(oracle, { failing, disagreement });
  const { expected, actual } = shrunk.disagreement;
  return { history, failure: `seed ${seed}\n${show(shrunk.failing)}\n${firstDifference('answer', expected, actual)}` };
}

function firstDifference(path: string, expected: any, actual: any): string {
  const isNested = expected?.constructor === actual?.constructor && [Array, Object].includes(expected?.constructor);
  const names = isNested && show(Object.keys(expected)) === show(Object.keys(actual)) ? Object.keys(expected) : [];
  const name = names.find((each) => show(expected[each]) !== show(actual[each]));
  if (name !== undefined) return firstDifference(`${path}.${name}`, expected[name], actual[name]);
  return `${path} should be ${show(expected)}\nbut is ${show(actual)}`;
}
