import { isDeepStrictEqual } from 'node:util';
import type { Session } from '../../../src/client/transactions/session.ts';
import { openGrid } from '../../../src/index.ts';
import { Database } from '../../../src/sql/database.ts';
import { Dice } from '../dice.ts';
import { drawTables } from '../draw-schema.ts';
import { WriteDrawer } from '../draw-writes.ts';
import { perform, schemaOf, show } from '../trial.ts';
import type { Call, Data } from '../world.ts';
import { type Answer, askGrid, essence, type SqlOracle, type Texts } from './answers.ts';
import { StatementDrawer } from './draw-statements.ts';

const QUERIES_A_WRITE = 10;
/** A write may break several rules, and either side may name any of them. */
const isViolation = (answer: Answer) => 'state' in answer && answer.state.startsWith('23');

interface Asked {
  readonly sql: string;
  readonly parameters: Texts;
  readonly expected: Answer;
}

export interface SqlSeedResult {
  /** Statements that gave or wrote some row. */
  readonly fruitful: number;
  readonly failure: string | undefined;
}

/** Draws a schema and data, then SQL statements, and compares every answer. */
export async function runSqlSeed(oracle: SqlOracle, seed: number, statements: number): Promise<SqlSeedResult> {
  const dice = new Dice(seed);
  const tables = drawTables(dice);
  const stored = new Map<string, Data[]>(tables.map(({ name }) => [name, []]));
  const spread = dice.pick([4, 8, 8, 20]);
  // Nodes answer joins from memos only when they have many facts.
  const isLarge = seed % 8 === 0;
  const loads = new WriteDrawer(dice, tables, stored, spread, isLarge ? 1200 : 2 * spread);
  const nodes = isLarge ? 1 : seed % 5 === 0 ? 5 : 3;
  const grid = await openGrid({ schema: schemaOf(tables, seed % 2 === 0), nodes, partitions: dice.pick([1, 3, 16]) });
  try {
    await oracle.reset(tables);
    const load = async (call: Call) => {
      if ('value' in (await oracle.answer(call))) await perform(grid, call);
      else if (call.method.endsWith('Many'))
        for (const row of call.args[0]) await load({ ...call, method: 'put', args: [row] });
    };
    for (const table of tables) {
      await load(loads.load(table));
      stored.set(table.name, await grid.tables[table.name].find());
    }
    const database = await Database.of(grid);
    let [fruitful, failure] = [0, undefined as string | undefined];
    const compare = async (batch: readonly Asked[], transaction?: Session) => {
      for (const { sql, parameters, expected } of batch) {
        const actual = await askGrid(database, sql, parameters, transaction);
        if ('count' in expected && expected.count > 0) fruitful++;
        if (isViolation(expected) && isViolation(actual)) continue;
        if (isDeepStrictEqual(essence(sql, expected), essence(sql, actual))) continue;
        const where = transaction === undefined ? '' : `, in a transaction after ${batch[0].sql}`;
        failure ??= `seed ${seed}${where}\n${sql}\n${show(parameters)}\n${difference(sql, expected, actual)}`;
      }
    };
    let batch: Asked[] = [];
    const ask = async (sql: string, parameters: Texts) =>
      batch.push({ sql, parameters, expected: await oracle.ask(sql, parameters) });
    for (let count = 1; count <= statements && failure === undefined; count++) {
      const drawer = new StatementDrawer(dice, tables, stored, isLarge ? 1 : 3);
      const write = count % QUERIES_A_WRITE === 0 ? drawer.write() : undefined;
      await ask(...drawer.bound(write?.sql ?? drawer.query()));
      if (write !== undefined) await ask(`select * from ${write.table.name}`, []);
      if ((count + 1) % QUERIES_A_WRITE !== 0 && count < statements) continue;
      // Every other write that succeeds stays uncommitted while the queries after it run.
      const isHeld = 'rows' in batch[0].expected && (count + 1) % (2 * QUERIES_A_WRITE) === 0;
      await (isHeld ? database.transaction((transaction) => compare(batch, transaction)) : compare(batch));
      batch = [];
    }
    return { fruitful, failure };
  } finally {
    await grid.close();
  }
}

function difference(sql: string, expected: Answer, actual: Answer): string {
  const [wanted, got] = [essence(sql, expected), essence(sql, actual)];
  if (wanted.rows === undefined || got.rows === undefined)
    return `should be ${brief(expected)}\nbut is ${brief(actual)}`;
  const at = Math.max(
    0,
    wanted.rows.findIndex((row, place) => row !== got.rows[place]),
  );
  return `should have ${wanted.count} rows of ${show(wanted.names)} with ${wanted.rows[at]}\nbut has ${got.count} rows of ${show(got.names)} with ${got.rows[at]}`;
}

function brief(answer: Answer): string {
  return 'state' in answer ? `${answer.state} ${answer.message}` : `${answer.count} rows`;
}
