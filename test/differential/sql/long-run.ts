// Compares SQL on the grid with PostgreSQL, 200 statements for each seed:
//   npx tsx test/differential/sql/long-run.ts [SEEDS] [FIRST_SEED]
import { SqlOracle } from './answers.ts';
import { runSqlSeed } from './run-seed.ts';

const STATEMENTS = 200;

const [seeds = 500, firstSeed = 1] = process.argv.slice(2).map(Number);
if (!Number.isSafeInteger(seeds) || !Number.isSafeInteger(firstSeed)) {
  throw new Error('usage: long-run.ts [SEEDS] [FIRST_SEED], both whole numbers');
}

const oracle = new SqlOracle();
let [agreed, withRows] = [0, 0];
for (let seed = firstSeed; seed < firstSeed + seeds; seed++) {
  const { fruitful, failure } = await runSqlSeed(oracle, seed, STATEMENTS);
  if (failure === undefined) [agreed, withRows] = [agreed + 1, withRows + fruitful];
  else console.error(`${failure}\n`);
}
console.log(`${agreed} of ${seeds} seeds agreed with PostgreSQL throughout; ${withRows} of their answers had rows`);
await oracle.close();
process.exitCode = agreed === seeds ? 0 : 1;
