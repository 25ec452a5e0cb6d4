import { cpSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { openBackups, openDataset, openGrid } from '../../src/index.ts';
import { encodeManifest } from '../../src/persistence/objects/manifest.ts';
import { Series } from '../../src/persistence/objects/series.ts';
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

describe('a backup that stalls while another node commits one', () => {
  const { put } = Object.getOwnPropertyDescriptors(DirectoryBucket.prototype);
  afterEach(() => Object.defineProperty(DirectoryBucket.prototype, 'put', put));

  async function takeBeside(laterByMicros: number) {
    const bucket = scratchFolder();
    const series = new Series(new DirectoryBucket(bucket), 'backup', 'main');
    await using grid = await openGrid({ schema: ledger, partitions: 4, bucket });
    await fill(grid);
    await grid.backups.take();
    const first = (await series.find(1))!;
    const rival = { ...first, version: 2, origin: { ...first.origin!, stamp: first.origin!.stamp + laterByMicros } };
    DirectoryBucket.prototype.put = async function (key, bytes) {
      await this.create(series.manifestKey(2), encodeManifest(rival));
      return put.value!.call(this, key, bytes);
    };
    const outcome = await grid.backups.take({ keep: 1 }).then(
      () => 'OK',
      ({ code }) => code,
    );
    return [outcome, await series.versions()];
  }

  it('does not replace it if that is of a later moment', async () => {
    expect(await takeBeside(3600e6)).to.eql(['CONFLICT', [1, 2]]);
  });

  it('follows it otherwise', async () => {
    expect(await takeBeside(-1)).to.eql(['OK', [3]]);
  });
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
