import { execFileSync } from 'node:child_process';
import { cpSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { buildSync } from 'esbuild';
import { messageOf } from '../../src/base/errors.ts';
import { runSeed, type SeedResult } from '../run.ts';
import { BUGS, type HuntedBug } from './bugs.ts';
import { patchedFiles } from './patch.ts';

const COPIED = ['src', 'sim', 'package.json', 'tsconfig.json'];
const MOST_MS_PER_SEED = 1000;

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    seed: { type: 'string', default: '1' },
    seeds: { type: 'string', default: '1000' },
    verbose: { type: 'boolean', default: false },
  },
});
const [first, budget] = [Number(values.seed), Number(values.seeds)];
const isNamed = ({ name, features }: HuntedBug, text: string): boolean =>
  name.includes(text) || features.includes(text);
const chosen = BUGS.filter((bug) => positionals.length === 0 || positionals.some((text) => isNamed(bug, text)));
if (!Number.isSafeInteger(budget) || budget < 1) throw new Error(`--seeds takes a count, not ${values.seeds}`);
if (!Number.isSafeInteger(first) || first < 0) throw new Error(`--seed takes a whole number, not ${values.seed}`);
const unknown = positionals.find((text) => !BUGS.some((bug) => isNamed(bug, text)));
if (unknown !== undefined) throw new Error(`${unknown} is no feature, and no bug's name contains it`);

// One copy serves all the bugs, so that edits made during a long run do not reach it.
const copy = mkdtempSync(join(tmpdir(), 'firngrid-planted-'));
try {
  for (const path of COPIED) cpSync(path, join(copy, path), { recursive: true });
  symlinkSync(resolve('node_modules'), join(copy, 'node_modules'), 'junction');
  console.log('| feature | bug | caught by | seeds |\n| --- | --- | --- | --- |');
  for (const bug of chosen) await report(bug);
} finally {
  rmSync(copy, { recursive: true });
}

async function report(bug: HuntedBug): Promise<void> {
  try {
    const output = hunt(bug);
    if (output === '') throw new Error(`it survives ${budget} seeds`);
    const { seed, failure } = JSON.parse(output) as SeedResult;
    if ((await runSeed(seed, bug)).failure !== undefined) throw new Error(`seed ${seed} fails without it too`);
    console.log(`| ${bug.features.join()} | ${bug.name} | \`${failure!.checker}\` | ${seed - first + 1} |`);
    if (values.verbose) console.log(failure!.message);
  } catch (error) {
    console.log(`| ${bug.features.join()} | ${bug.name} | NOT CAUGHT: ${messageOf(error)} | |`);
    process.exitCode = 1;
  }
}

function hunt(bug: HuntedBug): string {
  const patched = patchedFiles(copy, bug);
  const originals = [...patched.keys()].map((file) => [file, readFileSync(join(copy, file), 'utf8')] as const);
  try {
    for (const [file, text] of patched) writeFileSync(join(copy, file), text);
    buildSync({
      absWorkingDir: copy,
      entryPoints: ['sim/planted-bugs/hunt.ts'],
      outfile: 'hunt.js',
      bundle: true,
      packages: 'external',
      platform: 'node',
      format: 'esm',
      logLevel: 'silent',
    });
  } finally {
    for (const [file, text] of originals) writeFileSync(join(copy, file), text);
  }
  const parameters = ['hunt.js', String(first), String(budget), ...bug.features];
  const timeout = 60_000 + budget * MOST_MS_PER_SEED;
  return execFileSync(process.execPath, parameters, { cwd: copy, encoding: 'utf8', timeout });
}
