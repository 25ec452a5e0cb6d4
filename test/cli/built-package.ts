import { execFile, spawnSync } from 'node:child_process';
import { cpSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect } from 'chai';
import { Program, scratchFolder } from '../support/processes.ts';

export const ROOT = join(import.meta.dirname, '../..');

let built: string | undefined;

function runTool(name: string, program: string, args: string[]): void {
  const path = fileURLToPath(new URL(program, import.meta.resolve(`${name}/package.json`)));
  const { status, stdout, stderr } = spawnSync(process.execPath, [path, ...args], { encoding: 'utf8' });
  expect(status, stdout + stderr).to.equal(0);
}

export function tsc(...args: string[]): void {
  runTool('typescript', 'bin/tsc', args);
}

/** A fresh build of the package, as users run it. Files in its folder can import `firngrid`. */
export function builtPackage(): string {
  if (built !== undefined) return built;
  const folder = scratchFolder();
  tsc('-p', ROOT, '--noCheck', '--outDir', join(folder, 'dist'));
  runTool('rolldown', 'bin/cli.mjs', ['-c', join(ROOT, 'rolldown.config.ts'), '--dir', join(folder, 'dist')]);
  cpSync(join(ROOT, 'package.json'), join(folder, 'package.json'));
  symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'), 'junction');
  return (built = folder);
}

export function commandPath(): string {
  return join(builtPackage(), 'dist/src/cli/main.js');
}

export function start(args: string[], env?: NodeJS.ProcessEnv): Program {
  return new Program(process.execPath, [commandPath(), ...args], env);
}

/** Runs a command to its end. */
export function run(
  args: string[],
  env?: NodeJS.ProcessEnv,
): Promise<{ code: number; stdout: string; stderr: string }> {
  return new Promise((resolve) => {
    const options = { env: { ...process.env, ...env }, timeout: 55_000, killSignal: 'SIGKILL' } as const;
    const child = execFile(process.execPath, [commandPath(), ...args], options, (_, stdout, stderr) =>
      resolve({ code: child.exitCode ?? -1, stdout, stderr }),
    );
  });
}

export async function succeed(args: string[], env?: NodeJS.ProcessEnv): Promise<string> {
  const { code, stdout, stderr } = await run(args, env);
  expect(code, stdout + stderr).to.equal(0);
  return stdout;
}

/** `firngrid dev` on free ports, with a temporary folder of its own. */
export async function startDev(...args: string[]) {
  const temporary = scratchFolder();
  const dev = start(['dev', '--port', '0', '--memory', ...args], { TMPDIR: temporary });
  const [, url] = await dev.printed(/ready at (ws:[^;]+);/);
  const pids = [...dev.output.matchAll(/\(pid (\d+)\)/g)].map(([, pid]) => Number(pid));
  return Object.assign(dev, { url, pids, temporary });
}
