import { crc32 } from 'node:zlib';
import { expect } from 'chai';
import fc from 'fast-check';
import { GridError } from '../../src/base/errors.ts';
import type { Grid } from '../../src/client/api.ts';
import { gridLinks } from '../../src/client/grid-links.ts';
import { publishVersion, unpublish } from '../../src/client/loads/publishing.ts';
import { openGrid } from '../../src/embed/open-grid.ts';
import { hashOf } from '../../src/persistence/objects/manifest.ts';
import type { Cells } from '../../src/schema/cell.ts';
import { defineSchema, fact, t } from '../../src/schema/index.ts';
import { encodeSegment } from '../../src/storage/segment-format.ts';
import { Segment } from '../../src/storage/segment.ts';
import { hashCells, partitionOf } from '../../src/wire/hash.ts';
import { LOAD, type LoadStep } from '../../src/wire/loads.ts';
import { TRANSACT, type TransactionStep } from '../../src/wire/transactions.ts';
import { refusal } from './fixture.ts';

const schema = defineSchema({
  box: fact({
    columns: { id: t.int(), size: t.enum(['s', 'l']), label: t.text(), extra: t.json().nullable() },
    key: ['id'],
    indexes: [['label']],
  }),
  lid: fact({ columns: { id: t.int() }, key: ['id'], references: { box: { to: 'box', by: ['id'], inverse: 'lids' } } }),
});
const [HERE, ALSO_HERE] = [...Array(20).keys()].filter((id) => partitionOf([id], [0], 2) === 0);
const ELSEWHERE = [...Array(20).keys()].find((id) => partitionOf([id], [0], 2) === 1)!;
const BOX = [HERE, 1, 'café', '[1]'];

function segmentOf(name: string, rows: Cells[]): Uint8Array {
  const segment = new Segment(schema.model.tableByName.get(name)!, 0);
  for (const row of rows) segment.insert(hashCells(row, [0]), row, 0);
  return encodeSegment(segment);
}

/** Changes one byte, and mends the checksum. */
function altered(bytes: Uint8Array, at: number, value: number): Uint8Array {
  const copy = Buffer.from(bytes);
  copy[at] = value;
  copy.writeUInt32BE(crc32(copy.subarray(8)), 4);
  return copy;
}

describe('a node with a faulty publisher', () => {
  let grid: Grid<typeof schema>;
  const link = () => gridLinks.get(grid)!;
  const publish = (tables: Record<string, Uint8Array>) => {
    const segments = Object.entries(tables).map(([table, bytes]) => ({
      table,
      partition: 0,
      bytes: bytes.length,
      hash: hashOf(bytes),
    }));
    const about = { name: 'made', version: 1, build: segments[0].hash, location: '', schema: schema.toJSON() };
    const read = async ({ table }: { table: string }) => tables[table];
    return publishVersion(link(), { ...about, partitions: 2, tables: ['box', 'lid'], segments, read }, {});
  };

  beforeEach(async () => (grid = await openGrid({ schema, nodes: 2, partitions: 2 })));
  afterEach(() => grid.close());

  it('refuses segments whose checksum is right and whose rows are not', async () => {
    const good = segmentOf('box', [BOX]);
    const faults: [Record<string, Uint8Array>, string][] = [
      [{ box: segmentOf('box', [BOX, BOX]) }, 'a key twice'],
      [{ box: segmentOf('box', [[ELSEWHERE, 0, '', null]]) }, 'belongs elsewhere'],
      [{ box: segmentOf('box', [[HERE, 2, '', null]]) }, 'column size'],
      [{ box: segmentOf('box', [[HERE, 0, null, null]]) }, 'column label'],
      [{ box: altered(good, Buffer.from(good).indexOf('é') + 1, 0x41) }, 'column label'],
      [{ box: segmentOf('box', [[HERE, 0, '', '{']]) }, 'column extra'],
      [{ box: good, lid: segmentOf('lid', [[ALSO_HERE]]) }, 'lacks its box'],
      [{ lid: good }, 'another one'],
    ];
    for (const [tables, cause] of faults)
      expect(await refusal(publish(tables))).to.match(RegExp(`^DATA_DAMAGED.*${cause}`));
    expect([await grid.tables.box.count(), (await grid.status()).datasets]).to.deep.equal([0, []]);
  });

  it('either refuses a segment with any one byte changed, or serves it', async () => {
    const good = segmentOf('box', [BOX, [ALSO_HERE, 0, 'b', null]]);
    const outcomes = new Set<string>();
    const survives = fc.asyncProperty(fc.integer({ min: 8, max: good.length - 1 }), fc.nat(255), async (at, value) => {
      const outcome = await publish({ box: altered(good, at, value) }).then(
        async () => (await grid.tables.box.find({ orderBy: { label: 'asc' }, with: { lids: true } })).length,
        (error: unknown) => (error instanceof GridError ? error.code : error),
      );
      expect(outcome).to.be.oneOf([2, 'DATA_DAMAGED']);
      outcomes.add(String(outcome));
    });
    await fc.assert(survives, { seed: 3, numRuns: 150 });
    expect(outcomes.size).to.equal(2);
  });

  it('fails just the request that is malformed, or that forges what is published', async () => {
    const order = { tables: ['box'], segments: [], series: null, publishing: null };
    const segment = { table: 'box', partition: 0, bytes: 2, hash: '' };
    const steps = [
      null,
      [9, 'id'],
      [LOAD.stage, 'id', null, []],
      [LOAD.stage, 'id', { ...order, tables: ['lid'] }, []],
      [LOAD.stage, 'id', { ...order, segments: [{ ...segment, bytes: 2 ** 40 }] }, []],
      [LOAD.stage, 'id', { ...order, segments: [segment] }, [[0, 0, new Uint8Array(3)]]],
      [LOAD.stage, 'id', { ...order, publishing: { dataset: 'x', tables: 5 } }, []],
      [LOAD.prepare, 'never staged', 'id'],
    ];
    for (const step of steps) {
      const asked = link().load(0, (step ?? [{}]) as LoadStep, link().budget({}));
      expect(await refusal(asked)).to.match(/^(INVALID_|LIMIT_EXCEEDED|CONFLICT)/);
    }
    const prepare = (part: unknown) =>
      link().write(0, [TRANSACT.prepare, 'id', 0, part] as TransactionStep, link().budget({}));
    const published = link().tables.findIndex((table) => table.name === '.published');
    const name = ['a', 'b', 'c', 'd', 'e'].find((each) => partitionOf([each], [0], 2) === 0);
    expect(await refusal(prepare([[[published, [[name, '{']], []]], [], [], []]))).to.contain('READ_ONLY');
    expect(await refusal(prepare([[], [], [], [], { tables: [], segments: [] }]))).to.contain('INVALID_');
    await publish({ box: segmentOf('box', [BOX]) });
    expect((await unpublish(link(), undefined, {})).tables).to.deep.equal(['box', 'lid']);
  });
});
