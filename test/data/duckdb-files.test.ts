import { readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import * as arrow from '@uwdata/flechette';
import { expect } from 'chai';
import lz4 from 'lz4js';
import { defineSchema, fact, type Grid, openGrid, t } from '../../src/index.ts';
import { exportFile, importFile, type ImportOptions } from '../../src/transfer/index.ts';
import { inflateLz4Frame } from '../../src/transfer/read/lz4-frame.ts';
import { expectRejection } from '../platform/rejection.ts';
import { scratchFolder } from '../support/processes.ts';
import { contentsOf, drawThings, schema } from '../transfer/every-type.ts';

// The benchmark installs DuckDB. Only its WebAssembly build reads and writes Arrow with no extension to download.
const fromBench = createRequire(join(import.meta.dirname, '../../bench/package.json'));
const { DuckDBInstance } = fromBench('@duckdb/node-api');
const wasm = fromBench('@duckdb/duckdb-wasm/dist/duckdb-node-blocking.cjs');

const TYPES = 'BIGINT VARCHAR BIGINT BIGINT DOUBLE DECIMAL(12,2) DECIMAL(18,3) DECIMAL(38,10) VARCHAR BOOLEAN VARCHAR';
const AS_TEXT =
  'select big::text as big, money::text as money, fine::text as fine, wide::text as wide, day::text as day from thing order by id';
const MICROS = `select epoch_us("at")::text as micros from thing order by id`;

describe('files of DuckDB', () => {
  const things = drawThings(2000);
  let [source, expected, duck]: [Grid?, Awaited<ReturnType<typeof contentsOf>>?, any?] = [];
  before(async () => {
    source = await openGrid({ schema, partitions: 4 });
    await source.tables.thing.insertMany(things);
    expected = await contentsOf(source);
    duck = await (await DuckDBInstance.create(':memory:', { autoinstall_known_extensions: 'false' })).connect();
  });
  after(() => source.close());

  const rowsOf = async (query: string) => (await duck.runAndReadAll(query)).getRowObjectsJS();
  const fresh = (name: string) => join(scratchFolder(), name);

  async function imported(path: string, into = schema, options: ImportOptions = {}, read: any = contentsOf) {
    const grid = await openGrid({ schema: into, partitions: 4 });
    return importFile(grid, 'thing', path, options)
      .then(() => read(grid))
      .finally(() => grid.close());
  }

  /** What DuckDB itself makes of the values, so that a mistake in writing cannot hide behind one in reading. */
  async function expectSeen(query: (text: string) => Promise<any[]> | any[]) {
    expect(await query(AS_TEXT)).to.eql(
      expected.things.map(({ big, money, fine, wide, day }) => ({
        big: big?.toString() ?? null,
        money,
        fine,
        wide,
        day,
      })),
    );
    expect((await query(MICROS)).map(({ micros }) => micros)).to.eql(
      things.map(
        ({ at }: any) => at && String(BigInt(Date.parse(`${at.slice(0, 23)}Z`)) * 1000n + BigInt(at.slice(23, 26))),
      ),
    );
  }

  it('reads our Parquet exactly, and we read its own with each compression', async () => {
    const ours = fresh('thing.parquet');
    await exportFile(source, 'thing', ours);
    await duck.run(`create or replace table thing as from '${ours}'`);
    const types = (await rowsOf('describe thing')).map((column) => column.column_type).join(' ');
    expect(types).to.equal(`${TYPES} UUID DATE TIMESTAMP WITH TIME ZONE JSON BLOB`);
    await expectSeen(rowsOf);
    // These are answered by the file's statistics.
    for (const filter of [
      'wide < 0',
      'money > 0',
      `note >= 'é'`,
      'ratio > 1e300',
      `uuid > 'f0000000-0000-0000-0000-000000000000'`,
    ])
      expect(await rowsOf(`select count(*) from '${ours}' where ${filter}`)).to.eql(
        await rowsOf(`select count(*) from thing where ${filter}`),
      );
    for (const options of ['uncompressed', 'snappy', 'gzip', 'zstd, parquet_version v2', 'lz4', 'brotli']) {
      const theirs = fresh('thing.parquet');
      await duck.run(
        `copy (from thing where ratio::text is distinct from '-0.0') to '${theirs}' (format parquet, compression ${options})`,
      );
      expect((await imported(theirs)).things, options).to.eql(
        expected.things.filter(({ ratio }) => !Object.is(ratio, -0)),
      );
    }
  });

  it('reads our Arrow exactly, and we read its own', async () => {
    const mainModule = fromBench.resolve('@duckdb/duckdb-wasm/dist/duckdb-eh.wasm');
    const database = await wasm.createDuckDB(
      { mvp: { mainModule }, eh: { mainModule } },
      new wasm.VoidLogger(),
      wasm.NODE_RUNTIME,
    );
    const connection = (await database.instantiate()).connect();
    const [ours, theirs] = [fresh('thing.arrow'), fresh('thing.arrow')];
    await exportFile(source, 'thing', ours);
    // Apache's library goes by the file's footer.
    connection.insertArrowTable(fromBench('apache-arrow').tableFromIPC(readFileSync(ours)), { name: 'thing' });
    const query = (text: string) =>
      connection
        .query(text)
        .toArray()
        .map((row) => row.toJSON());
    const types = query('describe thing')
      .map((column) => column.column_type)
      .join(' ');
    expect(types).to.equal(`${TYPES} VARCHAR DATE TIMESTAMP WITH TIME ZONE VARCHAR BLOB`);
    await expectSeen(query);
    writeFileSync(
      theirs,
      connection.useUnsafe((bindings, id) => bindings.runQuery(id, 'from thing')),
    );
    expect((await imported(theirs)).things).to.eql(expected.things);
  });

  const plain = defineSchema({
    thing: fact({
      columns: {
        id: t.int(),
        price: t.decimal(30, 4).nullable(),
        at: t.timestamp().nullable(),
        day: t.date().nullable(),
        doc: t.json().nullable(),
        name: t.text().nullable(),
      },
      key: ['id'],
    }),
  });
  const all = (grid) => grid.tables.thing.find({ orderBy: { id: 'asc' } });
  async function written(select: string, options = '') {
    const path = fresh('thing.parquet');
    await duck.run(`copy (select ${select}) to '${path}' (format parquet ${options})`);
    return path;
  }

  const converted: [string, object][] = [
    ['-1.5::decimal(4, 1) as price', { price: '-1.5000' }],
    ['-12345678901234567890123456.78::decimal(28, 2) as "Price"', { price: '-12345678901234567890123456.7800' }],
    ['18446744073709551615::ubigint as price', { price: '18446744073709551615.0000' }],
    ['0.1::double as price', { price: '0.1000' }],
    [`'1969-12-31 23:59:59.001'::timestamp_ms as "at"`, { at: new Date(-999) }],
    [`'2024-01-31 10:00:00'::timestamp_ns as "at"`, { at: new Date('2024-01-31T10:00Z') }],
    [`'2024-01-31'::timestamp as day`, { day: '2024-01-31' }],
    [`{'a': [1::bigint, null], 'b': map {'k': 'v'}} as doc`, { doc: { a: [1, null], b: { k: 'v' } } }],
    [`'b'::enum('a', 'b') as name`, { name: 'b' }],
  ];
  for (const [select, values] of converted) {
    it(`converts ${select}`, async () => {
      expect((await imported(await written(`1.0::double as id, ${select}`), plain, {}, all))[0]).to.deep.include({
        id: 1,
        ...values,
      });
    });
  }

  const refused: [string, RegExp][] = [
    ['0.12345 as price', /row 1, column price: .*more than 4 decimal places/],
    [`'2024-01-31 10:00:00.000000001'::timestamp_ns as "at"`, /finer than a microsecond/],
    [`'infinity'::date as day`, /no day of the years/],
    [`'2024-01-31 10:00'::timestamp as day`, /time of day/],
    ['[1] as name', /nested/],
    ['[1.5::decimal(30, 1)] as doc', /column doc: no column can hold its Parquet type/],
    [`'10:00'::time as name`, /no column can hold/],
  ];
  for (const [select, cause] of refused) {
    it(`refuses ${select}`, async () => {
      await expectRejection(imported(await written(`1 as id, ${select}`), plain), 'INVALID_ROW', cause);
    });
  }

  it('shares row groups between workers, and counts rows through the whole file', async () => {
    const path = await written(
      'if(range = 59999, 7, range) as id, md5(range::text) as name from range(60000)',
      ', row_group_size 4096',
    );
    await expectRejection(
      imported(path, plain, { workers: 2 }),
      'DUPLICATE_KEY',
      /row 60000: thing 7 is also on row 8\. /,
    );
  });

  it('reads a compressed Arrow stream with a dictionary', async () => {
    arrow.setCompressionCodec(arrow.CompressionType.LZ4_FRAME, {
      encode: (bytes) => lz4.compress(bytes),
      decode: inflateLz4Frame,
    });
    const id = Array.from({ length: 3000 }, (_, at) => at);
    const name = id.map((at) => (at % 7 === 0 ? null : `name ${at % 3}`));
    const path = fresh('thing.arrows');
    const table = arrow.tableFromArrays({ id, name }, { maxBatchRows: 1000 });
    writeFileSync(path, arrow.tableToIPC(table, { format: 'stream', codec: arrow.CompressionType.LZ4_FRAME }));
    expect((await imported(path, plain, {}, all)).map((row) => row.name)).to.eql(name);
  });
});
