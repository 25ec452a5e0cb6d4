import {
  cpSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { expect } from 'chai';
import { defineSchema, dimension, fact, openGrid, t } from '../../src/index.ts';
import { recoverMap } from '../../src/node/recover-map.ts';
import { DirectoryCoordinator } from '../../src/platform/directory-coordinator.ts';
import { FolderDisk } from '../../src/platform/folder-disk.ts';
import { lockDataFolder } from '../../src/platform/folder-lock.ts';
import { expectRejection } from '../platform/rejection.ts';
import { scratchFolder } from '../support/processes.ts';
import { sampleRows, sampleSchema } from './sample.ts';

const schema = defineSchema({
  city: dimension({ columns: { id: t.int() }, key: ['id'] }),
  visit: fact({
    columns: { id: t.int(), cityId: t.int() },
    key: ['id'],
    references: { city: { to: 'city', by: ['cityId'] } },
  }),
});
const FIRST_LOG = 'node-1/0000000001.log';

/** Opens the folder, adds visits one at a time, and returns how many it then has. */
async function visit(dir: string, count: number, nodes?: number) {
  const grid = await openGrid({ schema, dir, nodes, partitions: 4 });
  try {
    await grid.tables.city.put({ id: 1 });
    const from = await grid.tables.visit.count({ where: { city: { id: 1 } } });
    for (let id = from; id < from + count; id++) await grid.tables.visit.insert({ id, cityId: 1 });
    return from + count;
  } finally {
    await grid.close();
  }
}

function copyOf(dir: string) {
  const copy = scratchFolder();
  cpSync(dir, copy, { recursive: true });
  return copy;
}

function edit(path: string, change: (bytes: Buffer, end: number) => unknown) {
  const bytes = readFileSync(path);
  change(bytes, bytes.findLastIndex((byte) => byte !== 0) + 1);
  writeFileSync(path, bytes);
}

describe('openGrid with a folder', () => {
  let filled: string;
  before(() => visit((filled = scratchFolder()), 10));

  it('finds its rows again, with more nodes or fewer', async () => {
    const dir = copyOf(filled);
    expect(await visit(dir, 10, 3)).to.equal(20);
    expect(await visit(dir, 0, 1)).to.equal(20);
  });

  it('keeps a second user out, under any name, until it is closed', async () => {
    const [dir, link] = [copyOf(filled), join(scratchFolder(), 'link')];
    symlinkSync(dir, link, 'junction');
    const grid = await openGrid({ schema, dir });
    await expectRejection(visit(link, 1), 'UNAVAILABLE', new RegExp(`in use by process ${process.pid}`)).finally(() =>
      grid.close(),
    );
    expect(await visit(link, 0)).to.equal(10);
  });

  it('keeps out while a holder in another container shows signs of life', async () => {
    const dir = scratchFolder();
    writeFileSync(join(dir, 'lock'), '7 elsewhere\n');
    const timer = setInterval(() => utimesSync(join(dir, 'lock'), new Date(), new Date()), 100);
    await expectRejection(lockDataFolder(dir), 'UNAVAILABLE', /in use by process 7/).finally(() =>
      clearInterval(timer),
    );
  });

  it('refuses another schema or shape, and stays usable', async () => {
    const dir = copyOf(filled);
    await expectRejection(openGrid({ schema: sampleSchema, dir }), 'SCHEMA_MISMATCH', /./);
    await expectRejection(openGrid({ schema, dir, partitions: 8 }), 'SCHEMA_MISMATCH', /partitions 4/);
    await expectRejection(openGrid({ schema, dir, partitions: 0 }), 'LIMIT_EXCEEDED', /partitions/);
    expect(await visit(dir, 0)).to.equal(10);
  });

  it('drops a torn tail', async () => {
    const dir = copyOf(filled);
    edit(join(dir, FIRST_LOG), (bytes, end) => {
      const last = bytes.lastIndexOf('FGL');
      bytes.copy(bytes, last + bytes.readUInt32BE(last + 12), last, end - 9);
    });
    expect(await visit(dir, 1)).to.equal(11);
    expect(await visit(dir, 0)).to.equal(11);
  });

  const harms: Record<string, [harm: (dir: string) => unknown, message: RegExp]> = {
    'a changed byte in mid-log': [
      (dir) => edit(join(dir, FIRST_LOG), (bytes, end) => bytes[end - 400]++),
      /01\.log is cut short or fails its checksum at byte \d+/,
    ],
    'a changed byte in the last write': [
      (dir) => edit(join(dir, FIRST_LOG), (bytes, end) => bytes[end - 1]++),
      /01\.log has lost synced writes/,
    ],
    'a log cut short': [(dir) => truncateSync(join(dir, FIRST_LOG), 1500), /01\.log has lost synced writes/],
    'a missing log': [(dir) => rmSync(join(dir, FIRST_LOG)), /is damaged: .*log/],
    'a missing identity': [(dir) => rmSync(join(dir, 'node-1/identity')), /identity is missing/],
    'a changed identity': [
      (dir) => edit(join(dir, 'node-1/identity'), (bytes) => bytes[30]++),
      /identity fails its checksum/,
    ],
    'a missing node': [(dir) => rmSync(join(dir, 'node-1'), { recursive: true }), /lacks the folder of node/],
  };
  for (const [name, [harm, message]] of Object.entries(harms)) {
    it(`refuses ${name}`, async () => {
      const dir = copyOf(filled);
      harm(dir);
      await expectRejection(visit(dir, 0), 'UNAVAILABLE', message);
    });
  }

  it('refuses a later format, and tells that from a damaged version', async () => {
    const dir = copyOf(filled);
    const identity = join(dir, 'node-1/identity');
    edit(identity, (bytes) => bytes.write('firngrid 2'));
    await expectRejection(visit(dir, 0), 'UNAVAILABLE', /identity fails its checksum/);
    edit(identity, (bytes) => {
      const [, text] = /^firngrid 2 \w+ (.*)/.exec(bytes.toString())!;
      return bytes.write(`firngrid 2 ${crc32(`2 ${text}`).toString(16).padStart(8, '0')}`);
    });
    await expectRejection(visit(dir, 0), 'SCHEMA_MISMATCH', /has format 2/);
  });

  it("refuses another cluster's folder, and a map that has gone back", async () => {
    const [dir, other] = [copyOf(filled), scratchFolder()];
    await Promise.all([visit(dir, 1), visit(other, 1)]);
    for (const [source, message] of [
      [other, /another cluster/],
      [filled, /gone back/],
    ] as const) {
      rmSync(join(dir, 'firngrid-map'), { recursive: true });
      cpSync(join(source, 'firngrid-map'), join(dir, 'firngrid-map'), { recursive: true });
      await expectRejection(visit(dir, 0), 'SCHEMA_MISMATCH', message);
    }
  });

  it('does not start afresh without its map, which the folders together can rebuild', async () => {
    const dir = copyOf(filled);
    await visit(dir, 10, 3);
    rmSync(join(dir, 'firngrid-map'), { recursive: true });
    await expectRejection(visit(dir, 0), 'SCHEMA_MISMATCH', /no map.*firngrid recover/);
    const disks = readdirSync(dir).flatMap((name) => (name.startsWith('node-') ? new FolderDisk(join(dir, name)) : []));
    const coordinator = new DirectoryCoordinator(dir);
    await expectRejection(recoverMap(coordinator, disks.slice(1)), 'SCHEMA_MISMATCH', /needs the folder of node/);
    await recoverMap(coordinator, disks);
    await expectRejection(recoverMap(coordinator, disks), 'SCHEMA_MISMATCH', /as new as any/);
    expect(await visit(dir, 0)).to.equal(20);
  });

  it('opens the stored sample of format 1', async () => {
    const grid = await openGrid({ schema: sampleSchema, dir: copyOf(join(import.meta.dirname, 'format-1')) });
    try {
      expect(await grid.tables.thing.find({ orderBy: { id: 'asc' } })).to.eql(sampleRows);
    } finally {
      await grid.close();
    }
  });
});
