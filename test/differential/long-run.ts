// Compares the grid with PostgreSQL until a number of queries have agreed:
//   npx tsx test/differential/long-run.ts [QUERIES] [FIRST_SEED]
import { Oracle } from './oracle.ts';
import { runSeed } from './run-seed.ts';
import { READS } from './world.ts';

const ROUNDS = 8;

const [wanted = 100_000, firstSeed = 1] = process.argv.slice(2).map(Number);
if (!Number.isSafeInteger(wanted) || !Number.isSafeInteger(firstSeed)) {
  throw new Error('usage: long-run.ts [QUERIES] [FIRST_SEED], both whole numbers');
}

const oracle = new Oracle();
let queries = 0;
let writes = 0;
for (let seed = firstSeed; queries < wanted; seed++) {
  const { history, failure } = await runSeed(oracle, seed, ROUNDS);
  if (failure !== undefined) {
    console.error(failure);
    process.exitCode = 1;
    break;
  }
  const reads = history.filter(({ call }) => READS.includes(call.method)).length;
  queries += reads;
  writes += history.length - reads;
  if (queries >= wanted || seed % 10 === 0) {
    console.log(`seeds ${firstSeed} to ${seed}: ${queries} queries and ${writes} writes agreed with PostgreSQL`);
  }
}
await oracle.close();
