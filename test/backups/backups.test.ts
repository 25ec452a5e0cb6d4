import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'chai';
import { type BackupInfo, openBackups, openDataset, openGrid, type OpenGridOptions } from '../../src/index.ts';
import { decodeManifest, encodeManifest } from '../../src/persistence/objects/manifest.ts';
import { scratchFolder, until } from '../support/processes.ts';
import {
  contentsOf,
  expectOneMoment,
  failureOf,
  fill,
  keepTransferring,
  type Ledger,
  ledger,
  transfer,
} from './ledger.ts';

describe('backups', () => {
  const grids: Ledger[] = [];
  let bucket: string;
  const open = async (options: Partial<OpenGridOptions<typeof ledger>> = {}) => {
    grids.push(await openGrid({ schema: ledger, partitions: 8, bucket, ...options }));
    return grids.at(-1)!;
  };
  const filled = async (options?: Partial<OpenGridOptions<typeof ledger>>) => {
    const grid = await open(options);
    await fill(grid);
    return grid;
  };
  const filesIn = (folder: string) => readdirSync(join(bucket, 'backups/main', folder)).sort();
  const pathOf = (folder: string, at: number) => join(bucket, 'backups/main', folder, filesIn(folder).at(at)!);
  const versionsOf = async (grid: Ledger) => (await grid.backups.list()).map(({ version }) => version);
  const flipLastByte = (path: string) => {
    const bytes = readFileSync(path);
    bytes[bytes.length - 2] ^= 1;
    writeFileSync(path, bytes);
  };

  beforeEach(() => void (bucket = scratchFolder()));
  afterEach(() => Promise.all(grids.splice(0).map((grid) => grid.close())));

  it('takes one moment under transactions, with all that was acknowledged, and restores it on other nodes', async () => {
    const grid = await filled({ nodes: 3 });
    const load = keepTransferring(grid);
    await until('some transfers', () => load.done.length > 30);
    const acknowledged = [...load.done];
    const taken = await grid.backups.take();
    await load.stop();

    const heir = await open({ nodes: 2 });
    expect(await heir.backups.restore()).to.include({ name: 'main', version: 1, rows: taken.rows });
    const contents = await contentsOf(heir);
    expectOneMoment(contents, acknowledged);
    expect(contents.entries.length).to.be.below(2 * load.done.length);
    expect(taken.rows).to.equal(contents.owners.length + contents.accounts.length + contents.entries.length);
  });

  it('brings back unique values, keys outside the partition, references and history', async () => {
    const grid = await filled();
    await transfer(grid, 'first', 1, 2, 5);
    await sleep(2);
    const before = new Date();
    await sleep(2);
    await grid.tables.owner.update(3, { email: 'new@example.com' });
    await grid.backups.take();

    const heir = await open();
    await heir.backups.restore();
    const { owner, entry } = heir.tables;
    expect(await contentsOf(heir)).to.eql(await contentsOf(grid));
    expect(await owner.history(3)).to.eql(await grid.tables.owner.history(3));
    expect(await owner.get(3, { asOf: before })).to.include({ email: 'öwner3@example.com' });
    expect(await owner.getBy('email', 'new@example.com')).to.include({ id: 3 });
    expect(await entry.get('first+')).to.include({ accountId: 2 });
    expect((await failureOf(owner.insert({ id: 99, email: 'new@example.com' }))).code).to.equal('DUPLICATE_KEY');
    expect((await failureOf(owner.delete(3))).code).to.equal('STILL_REFERENCED');
    await transfer(heir, 'second', 1, 2, 5);
    expectOneMoment(await contentsOf(heir), ['first', 'second']);
  });

  it('uploads only what has changed, also after a restore, unless it is told otherwise', async () => {
    const grid = await filled();
    const first = await grid.backups.take();
    const objects = filesIn('segments').length;
    expect(first.uploadedBytes).to.equal(first.bytes);
    expect((await grid.backups.take()).uploadedBytes).to.equal(0);
    await grid.tables.account.update(7, { balance: 1 });
    await grid.backups.take();
    expect(filesIn('segments')).to.have.length(objects + 1);

    const heir = await open();
    await heir.backups.restore();
    expect((await heir.backups.take()).uploadedBytes).to.equal(0);
    const full = await heir.backups.take({ full: true });
    expect(full.uploadedBytes).to.equal(full.bytes);
  });

  it("keeps the cluster's newest, and every backup of another cluster", async () => {
    const other = await filled();
    await other.backups.take();
    const grid = await filled({ backupKeep: 2 });
    for (let round = 1; round <= 4; round++) {
      await grid.tables.account.update(7, { balance: round });
      await grid.backups.take();
    }
    expect(await versionsOf(grid)).to.eql([1, 4, 5]);
    for (const version of [1, 4, 5]) await grid.backups.verify({ version });

    expect((await failureOf(grid.backups.remove({ version: 5 }))).code).to.equal('PRECONDITION_FAILED');
    await grid.backups.remove({ version: 1 });
    expect((await grid.backups.take({ keep: 1 })).removed).to.eql([4, 5]);
    const [{ bytes }] = (await grid.backups.list()) as BackupInfo[];
    const sizes = filesIn('segments').map((_, at) => readFileSync(pathOf('segments', at)).length);
    expect(sizes.reduce((sum, size) => sum + size)).to.equal(bytes);
  });

  it('follows a schedule, but not while a new cluster is still empty', async () => {
    const grid = await open({ nodes: 2, backupEvery: '50ms', backupKeep: 2 });
    await sleep(400);
    expect(await versionsOf(grid)).to.eql([]);
    await fill(grid);
    await until('retention', async () => (await versionsOf(grid))[0] > 1);
  });

  it('refuses to restore over rows, and leaves them alone', async () => {
    await (await filled()).backups.take();
    const grid = await open();
    await grid.tables.owner.insert({ id: 500, email: 'only@example.com' });
    const before = await contentsOf(grid);
    expect((await failureOf(grid.backups.restore())).code).to.equal('PRECONDITION_FAILED');
    expect(await contentsOf(grid)).to.eql(before);
  });

  it('names a damaged or missing segment, restores nothing, and succeeds once it is mended', async () => {
    const grid = await filled();
    await grid.backups.take();
    const heir = await open();
    const [name, path] = [filesIn('segments')[3], pathOf('segments', 3)];
    const bytes = readFileSync(path);
    for (const harm of [flipLastByte, rmSync]) {
      harm(path);
      for (const call of [() => heir.backups.restore(), () => heir.backups.verify(), () => openDataset(bucket)]) {
        const { code, message } = await failureOf(call());
        expect([code, message.includes(name)], message).to.eql(['DATA_DAMAGED', true]);
      }
      expect(await contentsOf(heir)).to.eql({ owners: [], accounts: [], entries: [] });
    }
    expect((await grid.backups.take()).uploadedBytes).to.equal(bytes.length);
    await heir.backups.restore();
    expect(await contentsOf(heir)).to.eql(await contentsOf(grid));
  });

  it("uploads a damaged segment again in a day's first backup", async () => {
    const grid = await filled();
    await grid.backups.take();
    const [segment, version] = [pathOf('segments', 3), pathOf('versions', 0)];
    flipLastByte(segment);
    const manifest = decodeManifest(version, readFileSync(version));
    writeFileSync(version, encodeManifest({ ...manifest, createdAt: manifest.createdAt - 24 * 3_600_000 }));
    expect((await grid.backups.take()).uploadedBytes).to.equal(readFileSync(segment).length);
    const heir = await open();
    await heir.backups.restore();
    expect(await contentsOf(heir)).to.eql(await contentsOf(grid));
  });

  it('names a damaged manifest, goes on taking backups, and collects nothing until it is removed', async () => {
    const grid = await filled();
    await grid.backups.take();
    flipLastByte(pathOf('versions', 0));
    const objects = filesIn('segments').length;
    expect((await failureOf((await open()).backups.restore())).message).to.match(/0000000001 fails its checksum/);
    expect((await grid.backups.take({ keep: 1 })).retentionFailure).to.match(/0000000001/);
    expect((await grid.backups.list())[0]).to.have.property('damage');
    expect(filesIn('segments')).to.have.length(2 * objects);
    await grid.backups.remove({ version: 1 });
    expect(filesIn('segments')).to.have.length(objects);
  });

  it('refuses mistaken calls by their cause', async () => {
    const grid = await filled();
    await grid.backups.take({ name: 'one' });
    await grid.backups.take({ name: 'two' });
    const mistakes: [() => Promise<unknown>, RegExp][] = [
      [() => grid.backups.take({ name: '../up' }), /cannot name a backup/],
      [() => grid.backups.take({ keep: 0 }), /keep must be/],
      [() => grid.backups.restore({ verison: 1 } as never), /no option "verison"/],
      [() => grid.backups.restore(), /the backup one, the backup two: say which/],
      [() => grid.backups.restore({ name: 'one', version: 9 }), /has no version 9/],
      [() => grid.backups.verify({ name: 'one', version: '1/../1' as never }), /whole number/],
      [async () => (await open({ partitions: 4 })).backups.restore({ name: 'one' }), /--partitions 8/],
      [async () => (await open({ bucket: undefined })).backups.take(), /has no bucket/],
      [() => open({ bucket: undefined, backupEvery: '1h' }), /need a bucket/],
      [() => open({ backupEvery: 'hourly' }), /time between backups/],
      [() => openBackups({ bucket }).restore({ name: 'one' }), /needs the url/],
    ];
    for (const [call, cause] of mistakes) expect((await failureOf(call())).message).to.match(cause);
  });
});
