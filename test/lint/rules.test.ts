import { spawnSync } from 'node:child_process';
import { copyFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect } from 'chai';

const root = fileURLToPath(new URL('../..', import.meta.url));

const files = {
  'src/storage/upward.ts': ["export { x } from '../node/x.ts';", 'no-restricted-imports'],
  'src/client/reads/upward.ts': ["export { x } from '../../engine/x.ts';", 'no-restricted-imports'],
  'src/embed/simulated.ts': ["export { x } from '../../sim/x.ts';", 'no-restricted-imports'],
  'src/commit/disk.ts': ["export { readFile } from 'node:fs/promises';", 'no-restricted-imports'],
  'src/cluster/socket.ts': ["export { WebSocket } from 'ws';", 'no-restricted-imports'],
  'src/client/zlib.ts': ["export { crc32 } from 'node:zlib';", 'no-restricted-imports'],
  'src/client/buffer.ts': ['export const x = Buffer.alloc(1);', 'no-restricted-globals'],
  'src/node/timer.ts': ['export const x = setTimeout(() => {}, 1);', 'no-restricted-globals'],
  'src/engine/clock.ts': ['export const x = Date.now();', 'no-restricted-properties'],
  'src/plan/dice.ts': ['export const x = Math.random();', 'no-restricted-properties'],
  'src/platform/allowed.ts': ["export { x } from '../node/x.ts';\nexport const y = Date.now();", undefined],
};

describe('the linter', () => {
  it('keeps each layer below the next, and I/O out of the core', () => {
    const folder = mkdtempSync(join(tmpdir(), 'firngrid-lint-'));
    try {
      copyFileSync(join(root, '.oxlintrc.json'), join(folder, '.oxlintrc.json'));
      for (const [path, [source]] of Object.entries(files)) {
        mkdirSync(dirname(join(folder, path)), { recursive: true });
        writeFileSync(join(folder, path), source!);
      }
      const oxlint = join(root, 'node_modules/oxlint/bin/oxlint');
      const { stdout } = spawnSync(process.execPath, [oxlint, '--format=json'], { cwd: folder, encoding: 'utf8' });
      const found = JSON.parse(stdout).diagnostics.map(({ filename, code }) => `${filename} ${code}`);
      const expected = Object.entries(files).flatMap(([path, [, rule]]) => (rule ? [`${path} eslint(${rule})`] : []));
      expect(found).to.have.members(expected);
    } finally {
      rmSync(folder, { recursive: true });
    }
  });
});
