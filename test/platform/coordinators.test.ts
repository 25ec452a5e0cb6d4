import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect } from 'chai';
import { GridError } from '../../src/base/errors.ts';
import { openCoordinator } from '../../src/platform/coordinators.ts';
import { MemoryCoordinator } from '../../src/platform/memory-coordinator.ts';
import { runTypeScript, scratchFolder, until } from '../support/processes.ts';
import { coordinatorContract } from './coordinator-contract.ts';
import { expectRejection } from './rejection.ts';

const SWAPPER = fileURLToPath(new URL('swapper.ts', import.meta.url));

describe('the memory coordinator', () => {
  coordinatorContract(() => {
    const coordinator = new MemoryCoordinator();
    return () => coordinator;
  });
});

describe('the directory coordinator', () => {
  coordinatorContract(() => {
    const directory = join(scratchFolder(), 'not', 'made', 'yet');
    return () => openCoordinator(directory);
  });

  it('grants each version once, and blocks nobody, while processes are stopped and killed', async () => {
    const directory = scratchFolder();
    const coordinator = openCoordinator(directory);
    const version = async () => (await coordinator.read()).version;
    const progress = async () => {
      const from = await version();
      await until('more swaps', async () => (await version()) > from + 3);
    };
    const swappers = [0, 1, 2].map(() => runTypeScript(SWAPPER, [directory]));
    try {
      await Promise.all(swappers.map((swapper) => swapper.printed(/^\d+$/m)));
      for (let round = 0; round < 30; round++) {
        const stopped = swappers.filter((_, index) => index !== round % 3);
        for (const swapper of stopped) swapper.signal('SIGSTOP');
        await progress();
        for (const swapper of stopped) swapper.signal('SIGCONT');
      }
      for (const swapper of swappers) {
        await progress();
        expect(await swapper.end(), swapper.output).to.equal(null);
      }
    } finally {
      await Promise.all(swappers.map((swapper) => swapper.end()));
    }

    const granted = swappers.flatMap((swapper) => swapper.output.trim().split('\n').map(Number));
    const last = await version();
    expect(new Set(granted).size).to.equal(granted.length);
    // Each process may have died between a swap and printing it.
    expect(granted.length).to.be.within(last - swappers.length, last);
    expect(await coordinator.swap(last, 'after')).to.equal(true);
    expect(readdirSync(directory, { recursive: true }), 'a folder, a head, a text and the reserve').to.have.length(4);
  });

  it('fails, and does not start afresh, when its folder is removed', async () => {
    const directory = scratchFolder();
    const coordinator = openCoordinator(directory);
    await coordinator.swap(0, 'map');
    rmSync(directory, { recursive: true });
    expect(await coordinator.read().catch((error: Error) => error.message)).to.include(directory);
  });

  it('refuses a map whose bytes have changed', async () => {
    const directory = scratchFolder();
    await openCoordinator(directory).swap(0, 'map');
    const text = readdirSync(directory, { recursive: true, encoding: 'utf8' }).find((name) => name.endsWith('.text'))!;
    writeFileSync(join(directory, text), 'mop');
    await expectRejection(openCoordinator(directory).read(), 'SCHEMA_MISMATCH', /\.text fails its checksum/);
  });

  it('says so when the path is a file', async () => {
    const file = join(scratchFolder(), 'file');
    writeFileSync(file, '');
    await expectRejection(openCoordinator(file).read(), 'INVALID_QUERY', /cannot use .*file as the coordinator/);
  });
});

describe('openCoordinator', () => {
  it('refuses an address that is not quite one of etcd, instead of making a folder of it', () => {
    const malformed = ['', 'etcd://127.0.0.1:1', 'etcd://127.0.0.1/a', 'etcd:/127.0.0.1:1/a', 'http://127.0.0.1:1/a'];
    for (const address of [...malformed, 'etcd://127.0.0.1:1/a/b', 'etcd://127.0.0.1:1,/a']) {
      expect(() => openCoordinator(address), address).to.throw(GridError, 'etcd://HOST:PORT');
    }
  });

  it('refuses a password in the address without repeating it', () => {
    expect(() => openCoordinator('etcd://me:hunter2@127.0.0.1:1/a')).to.throw(GridError, /^(?!.*hunter2).*options/);
  });

  it('refuses half a credential, a bad certificate, and credentials for a directory', () => {
    const address = 'etcd://127.0.0.1:1/a';
    expect(() => openCoordinator(address, { user: 'me' })).to.throw(GridError, 'password');
    expect(() => openCoordinator(address, { cert: 'x' })).to.throw(GridError, 'its key');
    expect(() => openCoordinator(address, { cert: 'x', key: 'y' })).to.throw(GridError, 'cannot use the certificate');
    expect(() => openCoordinator(scratchFolder(), { ca: 'x' })).to.throw(GridError, 'a directory');
  });
});
