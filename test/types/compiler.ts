import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('../../', import.meta.url));

export function tsc(project: string, ...flags: string[]) {
  const compiler = join(ROOT, 'node_modules/typescript/bin/tsc');
  const args = [compiler, '--project', project, '--pretty', 'false', ...flags];
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { encoding: 'utf8' });
  return { status, output: stdout + stderr };
}

/** Checks one module with the project's own compiler options. It imports the project by absolute paths. */
export function checkSource(source: string, ...flags: string[]) {
  const folder = mkdtempSync(join(tmpdir(), 'firngrid-types-'));
  const config = {
    extends: join(ROOT, 'tsconfig.json'),
    compilerOptions: {
      noEmit: true,
      rewriteRelativeImportExtensions: false,
      allowImportingTsExtensions: true,
      rootDir: '/',
      typeRoots: [join(ROOT, 'node_modules/@types')],
    },
    include: ['source.mts'],
  };
  try {
    writeFileSync(join(folder, 'source.mts'), source);
    writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify(config));
    return tsc(folder, ...flags);
  } finally {
    rmSync(folder, { recursive: true });
  }
}
