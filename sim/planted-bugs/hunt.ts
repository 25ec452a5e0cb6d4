import { runSeed } from '../run.ts';

// Runs inside a patched copy: prints the result of the first seed that fails, or nothing if none within the budget does.
const budget = Number(process.argv[2]);
for (let seed = 1; seed <= budget; seed++) {
  const result = await runSeed(seed);
  if (result.failure === undefined) continue;
  console.log(JSON.stringify(result));
  break;
}
