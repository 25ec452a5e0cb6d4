import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect } from 'chai';

describe('fuzzing', () => {
  it('crashes and hangs no decoder, in a few seeds of each target', async () => {
    const runs = ['clients=2', 'peers=2', 'postgres=1', 'segments=2', 'logs=10'];
    const command = ['--max-old-space-size=512', '--import', 'tsx', join(import.meta.dirname, 'main.ts'), '1', ...runs];
    const { stdout } = await promisify(execFile)(process.execPath, command, { timeout: 55_000, killSignal: 'SIGKILL' });
    const { faults, counts } = JSON.parse(stdout);
    expect(faults).to.equal(0);
    expect(counts.clients).to.include.keys('get', 'read', 'write', 'inspect', 'sockets closed by a node');
    expect(counts.peers).to.include.keys('ill-formed');
    expect(counts.postgres).to.include.keys('ERROR', 'FATAL', 'no error');
    expect(counts.segments).to.include.keys('refused', 'mended, refused', 'mended, taken');
    expect(counts.logs).to.include.keys('mended, refused', 'mended, served');
  });
});
