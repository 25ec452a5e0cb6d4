import { chmodSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { Cluster } from '../firngrid/cluster.ts';
import { type CommandCost, runCommand } from '../firngrid/command.ts';
import { type Figure, figure, formatNumber, type Result, timesBetter, timesTheCost } from '../measure/figure.ts';
import { Postgres } from '../peers/postgres.ts';
import { columnList, SQL_TABLES, type SqlTypes } from '../peers/sql.ts';
import { scratchDirectory } from '../processes/child.ts';
import { writeFiles } from '../workload/files.ts';
import { converted, type Ending } from '../workload/formats.ts';
import { TABLE_NAMES, type TableName } from '../workload/shop.ts';
import { range, Workload } from '../workload/workload.ts';
import { checkJoined } from './reads.ts';
import { row, type Row, slowRounds, timeOf } from './row.ts';
import { using } from './stores.ts';
import { checkCounts } from './writes.ts';

const ENDINGS: readonly Ending[] = ['csv', 'csv.gz', 'tsv', 'jsonl', 'json', 'parquet', 'arrow'];
const EXPORTS = ['csv', 'jsonl', 'parquet', 'arrow'] as const;
const TYPES: SqlTypes = { int: 'integer', text: 'text', money: 'numeric(12, 2)', time: 'timestamptz' };
const INDEX = 'create index on "order" ("customerId", "placedAt")';
const SMALLER_SCALE = 0.5;
const LARGER = 10;
const MOST_GROWTH = 1.25;

/** The whole command, into one fresh node in memory. PostgreSQL's server reads the CSV files itself. */
export const importSpeed: Row = row([], async (_, { options, workload }) => {
  const csv = await writeFiles(workload.dataset());
  chmodSync(csv, 0o755);
  const folders: string[] = [];
  for (const ending of ENDINGS) folders.push(await converted(csv, ending));
  const [keysFirst, keysAfter, linked, ...imports] = range(3 + ENDINGS.length).map((): number[] => []);
  for (const _round of range(slowRounds(options))) {
    keysFirst.push(await timePostgres(workload, (postgres) => copyWithKeys(postgres, csv)));
    keysAfter.push(await timePostgres(workload, (postgres) => copyThenAddKeys(postgres, csv)));
    for (const [at, folder] of folders.entries()) {
      const { ms, linkedMs } = await timeImport(workload, folder);
      imports[at].push(ms);
      if (folder === csv) linked.push(linkedMs);
    }
  }
  const rate = (name: string, times: readonly number[]): Figure => rowRate(name, workload, times);
  const peer = rate('PostgreSQL COPY, keys and references in place', keysFirst);
  const fastest = rate('PostgreSQL COPY, keys and references added after', keysAfter);
  return [
    ...ENDINGS.map((ending, at) => timesBetter(`import of ${ending}, rows`, rate('firngrid', imports[at]), peer)),
    timesBetter('import of csv, rows', rate('firngrid', imports[0]), fastest),
    timesBetter('import of csv, rows linked and indexed', rate('firngrid', linked), fastest),
  ];
});

/** The whole command, from one node. PostgreSQL's server writes the CSV files itself. */
export const exportSpeed: Row = row([], async (_, { options, workload }) => {
  const csv = await writeFiles(workload.dataset());
  const folder = scratchDirectory();
  chmodSync(csv, 0o755);
  chmodSync(folder, 0o777);
  const rate = async (name: string, write: () => Promise<unknown>): Promise<Figure> => {
    const times: number[] = [];
    for (const _round of range(slowRounds(options))) times.push(await timeOf(write));
    return rowRate(name, workload, times);
  };
  const peer = await using(Postgres.start(), async (postgres) => {
    await createTables(postgres);
    await copyThenAddKeys(postgres, csv);
    const copies = TABLE_NAMES.map((table) => `copy "${table}" to '${join(folder, table)}.out' (format csv, header)`);
    return rate('PostgreSQL COPY TO, as CSV', () => postgres.run(copies.join(';')));
  });
  return using(Cluster.start(1), async ({ client, nodes: [{ url }] }) => {
    await runCommand('import', csv, '--url', url);
    await checkCounts((table) => client.tables[table].count(), workload);
    const results: Result[] = [];
    for (const format of EXPORTS) {
      const ours = await rate('firngrid', () =>
        runCommand('export', folder, '--format', format, '--overwrite', '--url', url),
      );
      results.push(timesBetter(`export of ${format}, rows`, ours, peer));
    }
    return results;
  });
});

/** What the command and its workers have resident, at two sizes. */
export const importMemory: Row = row([], async (_, { options }) => {
  const sizes = [1, LARGER].map((times) => new Workload(times * SMALLER_SCALE * options.scale, options.seed));
  const csvs = [await writeFiles(sizes[0].dataset()), await writeFiles(sizes[1].dataset())];
  const results: Result[] = [];
  for (const ending of ['csv', 'json', 'parquet', 'arrow'] as const) {
    const peaks: Figure[] = [];
    for (const [at, size] of sizes.entries()) {
      const folder = await converted(csvs[at], ending);
      peaks.push(figure(`${formatNumber(size.rowCount)} rows`, [(await timeImport(size, folder)).peakBytes], 'B'));
      if (folder !== csvs[at]) rmSync(folder, { recursive: true });
    }
    results.push(
      timesTheCost(`import of ${ending} at ten times the size, peak memory`, peaks[1], peaks[0], MOST_GROWTH),
    );
  }
  return results;
});

function rowRate(name: string, { rowCount }: Workload, times: readonly number[]): Figure {
  return figure(
    name,
    times.map((ms) => (1000 * rowCount) / ms),
    '/s',
  );
}

function timeImport(workload: Workload, folder: string): Promise<CommandCost & { linkedMs: number }> {
  return using(Cluster.start(1), async ({ client, nodes }) => {
    const startedAt = performance.now();
    const cost = await runCommand('import', folder, '--url', nodes[0].url);
    // A read of a whole table waits until the node has linked it.
    await client.tables.line.count();
    const linkedMs = performance.now() - startedAt;
    await checkCounts((table) => client.tables[table].count(), workload);
    await checkJoined(client, workload);
    return { ...cost, linkedMs };
  });
}

function timePostgres(workload: Workload, load: (postgres: Postgres) => Promise<void>): Promise<number> {
  return using(Postgres.start(), async (postgres) => {
    await createTables(postgres);
    const ms = await timeOf(() => load(postgres));
    await checkCounts((table) => postgres.count(table), workload);
    return ms;
  });
}

async function createTables(postgres: Postgres): Promise<void> {
  for (const table of TABLE_NAMES) await postgres.run(`create unlogged table "${table}" (${columnList(table, TYPES)})`);
}

async function copyWithKeys(postgres: Postgres, folder: string): Promise<void> {
  for (const table of TABLE_NAMES)
    await postgres.run([keysOf(table), ...referencesOf(table), copyInto(table, folder)].join(';'));
}

/** The fast way, with all tables at once. */
async function copyThenAddKeys(postgres: Postgres, folder: string): Promise<void> {
  await Promise.all(
    TABLE_NAMES.toReversed().map((table) => postgres.run(`${copyInto(table, folder)}; ${keysOf(table)}`)),
  );
  await postgres.run(TABLE_NAMES.flatMap(referencesOf).join(';'));
}

function copyInto(table: TableName, folder: string): string {
  return `copy "${table}" from '${join(folder, table)}.csv' (format csv, header)`;
}

function keysOf(table: TableName): string {
  return `alter table "${table}" add primary key (${SQL_TABLES[table].key}); ${table === 'order' ? INDEX : ''}`;
}

function referencesOf(table: TableName): string[] {
  return Object.keys(SQL_TABLES[table].columns)
    .filter((name) => name.endsWith('Id'))
    .map((column) => `alter table "${table}" add foreign key ("${column}") references "${column.slice(0, -2)}"`);
}
