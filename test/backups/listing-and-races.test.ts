import { cpSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { openBackups, openDataset, openGrid } from '../../src/index.ts';
import { DirectoryBucket } from '../../src/platform/directory-bucket.ts';
import { runCommand, scratchFolder } from '../support/processes.ts';
import { failureOf, fill, ledger, type Ledger } from './ledger.ts';

describe('a backup that is removed while it is being read', () => {
  const { get } = Object.getOwnPropertyDescriptors(DirectoryBucket.prototype);
  afterEach(() => Object.defineProperty(DirectoryBucket.prototype, 'get', get));

  const readers: Record<string, (heir: Ledger, bucket: string) => Promise<unknown>> = {
    restore: (heir) => heir.backups.restore({ version: 1 }),
    verify: (heir) => heir.backups.verify({ version: 1 }),
    openDataset: (_, bucket) => openDataset(bucket, { version: 1 }),
  };
  for (const [name, read] of Object.entries(readers)) {
    it(`is not called damaged by ${name}`, async () => {
      const bucket = scratchFolder();
      await using grid = await openGrid({ schema: ledger, partitions: 4, bucket });
      await fill(grid);
      await grid.backups.take();
      await grid.backups.take({ full: true });
      await using heir = await openGrid({ schema: ledger, partitions: 4, bucket });
      let removal: Promise<void> | undefined;
      DirectoryBucket.prototype.get = async function (key) {
        if (key.includes('/segments/')) await (removal ??= openBackups({ bucket }).remove({ version: 1 }));
        return get.value!.call(this, key);
      };
      const { code, message } = await failureOf(read(heir, bucket));
      expect([code, message]).to.eql(['NOT_FOUND', 'version 1 of the backup main was removed while it was being read']);
      expect(await heir.tables.owner.count()).to.equal(0);
    });
  }
});

describe('a listing', () => {
  it('of backups names a place that has none', async () => {
    const mistyped = join(scratchFolder(), 'bakups');
    const command = runCommand(['backup', 'list', '--bucket', mistyped]);
    expect([await command.exited, command.output]).to.eql([0, `${mistyped} holds no backup\n`]);
  });

  it('of datasets has a damaged version beside the sound one', async () => {
    const copy = scratchFolder();
    cpSync(join(import.meta.dirname, '../datasets/sample'), copy, { recursive: true });
    const [name] = await new DirectoryBucket(copy).folders('datasets/');
    writeFileSync(join(copy, 'datasets', name, 'versions/0000000001'), 'torn');
    const command = runCommand(['datasets', copy]);
    expect(await command.exited, command.output).to.equal(0);
    expect(command.output).to.match(new RegExp(`^${name} +2 .*\n${name} 1: the object .* is not a manifest$`, 'm'));
  });
});
