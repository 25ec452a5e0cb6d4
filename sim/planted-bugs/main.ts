import { execFileSync } from 'node:child_process';
import { cpSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { messageOf } from '../../src/base/errors.ts';
import { runSeed, type SeedResult } from '../run.ts';
import { BUGS } from './bugs.ts';
import { type Bug, patchedFiles } from './patch.ts';

const COPIED = ['src', 'sim', 'package.json', 'tsconfig.json'];
const MOST_MS_PER_SEED = 1000;

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { seeds: { type: 'string', default: '1000' }, verbose: { type: 'boolean', default: false } },
});
const budget = Number(values.seeds);
const chosen = BUGS.filter(({ name }) => positionals.every((word) => name.includes(word)));
if (!Number.isSafeInteger(budget) || budget < 1) throw new Error(`--seeds takes a count, not ${values.seeds}`);
if (chosen.length === 0) throw new Error(`no bug's name has the words: ${positionals.join(' ')}`);

console.log('| bug | caught by | seeds |\n| --- | --- | --- |');
for (const bug of chosen) {
  try {
    const { seed, failure } = await catchBug(bug);
    console.log(`| ${bug.name} | \`${failure!.checker}\` | ${seed} |`);
    if (values.verbose) console.log(failure!.message);
  } catch (error) {
    console.log(`| ${bug.name} | NOT CAUGHT: ${messageOf(error)} | |`);
    process.exitCode = 1;
  }
}

async function catchBug(bug: Bug): Promise<SeedResult> {
  const output = huntIn(patchedFiles('.', bug));
  if (output === '') throw new Error(`it survives ${budget} seeds`);
  const result = JSON.parse(output) as SeedResult;
  if ((await runSeed(result.seed)).failure !== undefined) throw new Error(`seed ${result.seed} fails without it too`);
  return result;
}

function huntIn(patched: ReadonlyMap<string, string>): string {
  const copy = mkdtempSync(join(tmpdir(), 'firngrid-planted-'));
  const node = (...parameters: string[]): string =>
    execFileSync(process.execPath, parameters, {
      cwd: copy,
      encoding: 'utf8',
      timeout: 60_000 + budget * MOST_MS_PER_SEED,
    });
  try {
    for (const path of COPIED) cpSync(path, join(copy, path), { recursive: true });
    symlinkSync(resolve('node_modules'), join(copy, 'node_modules'), 'junction');
    for (const [file, text] of patched) writeFileSync(join(copy, file), text);
    node('node_modules/typescript/bin/tsc', '--noCheck', '--declaration', 'false');
    return node('dist/sim/planted-bugs/hunt.js', String(budget));
  } finally {
    rmSync(copy, { recursive: true });
  }
}
