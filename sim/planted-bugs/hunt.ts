import { runSeed } from '../run.ts';

// Runs inside a patched copy: prints the result of the first seed that fails, or nothing if none within the budget does.
const [first, budget] = process.argv.slice(2, 4).map(Number);
const features = process.argv.slice(4);
for (let seed = first; seed < first + budget; seed++) {
  const result = await runSeed(seed, { features });
  if (result.failure === undefined) continue;
  console.log(JSON.stringify(result));
  break;
}
