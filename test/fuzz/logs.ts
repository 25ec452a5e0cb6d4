import { expect } from 'chai';
import { SimCluster } from '../../sim/world/cluster.ts';
import type { Dice } from '../../sim/world/dice.ts';
import { World } from '../../sim/world/world.ts';
import { GridError } from '../../src/base/errors.ts';
import type { Snapshot } from '../../src/partition/messages.ts';
import { RECORD } from '../../src/partition/records.ts';
import {
  type Batch,
  BATCH_HEADER,
  batchesIn,
  Records,
  sealBatch,
  writeRecord,
} from '../../src/persistence/log/batch.ts';
import { ByteWriter } from '../../src/wire/byte-writer.ts';
import { decode, encode } from '../../src/wire/codec.ts';
import { mendedSegment, mutateBytes, mutated } from './mutate.ts';
import { fill, schema, type Stored } from './stored.ts';
import type { Notes } from './target.ts';

/**
 * Changes one file of a stopped node's folder, and starts the node on it. It must refuse the folder with a GridError,
 * or serve; and unless the checksum was mended, serve the same rows.
 */
export async function fuzz(seed: number, notes: Notes) {
  const world = new World(seed);
  const dice = world.dice.fork();
  const cluster = new SimCluster(world, { partitions: 2, backups: 0, machines: 1, zones: 0 });
  // Small files bring checkpoints, which hold segments.
  cluster.fitDisks({ logFileBytes: dice.pick([1024, 65_536]), latencyMs: 0.1 });
  const started = async () => {
    const node = cluster.start();
    expect(await world.until(() => node.phase === 'serving' || node.node.failure !== undefined, 60_000, 50)).to.equal(
      true,
    );
    return node;
  };
  const readAll = ({ tables }: Stored) =>
    Promise.all([
      tables.sale.find({ orderBy: { day: 'asc' }, with: { items: true, maker: { with: { parent: true } } } }),
      tables.maker.find({ orderBy: { name: 'asc' } }),
      tables.sale.history(1),
    ]);

  await world.run(async () => {
    const first = await started();
    const grid = (await cluster.connect(schema)).grid as unknown as Stored;
    await fill(grid, 8);
    for (let day = 10; day < dice.pick([0, 30]); day++)
      await grid.tables.maker.update(1, { logo: new Uint8Array(500) });
    await world.sleep(dice.pick([300, 3000]));
    const rows = await readAll(grid);
    cluster.crash(first);

    const { files } = cluster.diskOf(first.machine);
    const { salt } = first.node['folder']!.identity!;
    const isMended = dice.chance(0.8);
    const names = [...files.keys()].filter((name) => !isMended || batchesIn(files.get(name)!.cached, salt).length > 0);
    const file = files.get(dice.pick(names))!;
    const used = file.cached.subarray(0, file.cached.findLastIndex((byte) => byte !== 0) + 1);
    file.cached = new Uint8Array(isMended ? withBatchChanged(dice, file.cached, salt, notes) : mutateBytes(dice, used));
    file.lasting = file.cached.slice();

    const { node, process } = await started();
    // Time must pass while it works, or a read of a row that a false record left dangling would never reach its deadline.
    process.stallRate = 0.05;
    notes.count(`${isMended ? 'mended' : 'changed'}, ${node.failure ? 'refused' : 'served'}`);
    if (node.failure !== undefined) return void expect(node.failure).to.be.instanceOf(GridError);
    if (!isMended) return void expect(await readAll(grid)).to.deep.equal(rows);
    // A mended record may say something false, and calls may then fail, but must end.
    const calls = [
      readAll(grid),
      grid.tables.sale.deleteMany({ where: {} }),
      grid.tables.maker.update(1, { name: 'new' }),
    ];
    await Promise.allSettled(calls);
    await world.sleep(3000);
  });
}

function withBatchChanged(dice: Dice, file: Uint8Array, salt: number, notes: Notes): Uint8Array {
  const batches = batchesIn(file, salt);
  const chosen = dice.pick(batches);
  const how = dice.pick(['header', 'bytes', 'record', 'record', 'record', 'record']);
  const header = { ...chosen };
  let bytes = Buffer.from(chosen.bytes);
  if (how === 'header')
    header[dice.pick(['serial', 'run', 'stamp', 'firstFile'] as const)] = dice.pick([
      0,
      2,
      -1,
      NaN,
      2 ** 32 - 1,
      1e300,
    ]);
  else if (how === 'record') bytes = withRecordChanged(dice, chosen, notes);
  else bytes = Buffer.concat([bytes.subarray(0, BATCH_HEADER), mutateBytes(dice, bytes.subarray(BATCH_HEADER))]);
  sealBatch(bytes, salt, header);
  notes.trying(bytes);
  return Buffer.concat(batches.map((batch) => (batch === chosen ? bytes : batch.bytes)));
}

function withRecordChanged(dice: Dice, { bytes }: Batch, notes: Notes): Buffer<ArrayBuffer> {
  const records = [];
  for (const record = new Records(bytes); record.next();) {
    const { kind, partition, term, index, body } = record;
    records.push({ kind, partition, term, index, body });
  }
  const chosen = dice.pick(records);
  const out = new ByteWriter();
  out.skip(BATCH_HEADER);
  for (const record of records) {
    const { kind, partition, term, index, body } = record;
    if (record === chosen) notes.count(`record ${Object.keys(RECORD)[kind - 1]}`);
    writeRecord(out, kind, partition, term, index, record === chosen ? changedBody(dice, body) : body);
  }
  return Buffer.from(out.bytes.subarray(0, out.length));
}

function changedBody(dice: Dice, body: Uint8Array): Uint8Array {
  const value = decode(body) as Partial<Snapshot>;
  if (!value.segments?.length || dice.chance(0.5)) return mutated(dice, value);
  const chosen = dice.pick(value.segments);
  return encode({
    ...value,
    segments: value.segments.map((each) => (each === chosen ? mendedSegment(dice, each) : each)),
  });
}
