import { GridError } from '../../base/errors.ts';
import type { Leaderships } from '../../partition/leaderships.ts';
import type { Ledger } from '../../partition/ledger.ts';
import type { TableModel } from '../../schema/model.ts';
import { publishedTableOf } from '../../schema/published-table.ts';
import type { Segment } from '../../storage/segment.ts';
import type { Store } from '../../storage/store.ts';
import { PRIMARY, type Publication, type PublishedRecord } from '../../wire/loads.ts';
import { MUTATE, type Mutation } from '../../wire/requests.ts';

type Records = ReadonlyMap<string, PublishedRecord>;

const NO_RECORDS: Records = new Map();
const parsed = new WeakMap<Segment, { readonly changes: number; readonly records: Records }>();

/** By dataset. */
export function recordsIn({ tables, schema }: Store, partition: number): Records {
  const segment = tables[schema.published.index]?.segments[partition];
  if (segment === undefined) return NO_RECORDS;
  if (parsed.get(segment)?.changes !== segment.changes)
    parsed.set(segment, { changes: segment.changes, records: parseRecords(segment) });
  return parsed.get(segment)!.records;
}

export function parseRecords(segment: Segment): Records {
  const rows = segment.liveSlots().map((slot) => segment.read(slot) as [dataset: string, record: string]);
  return new Map(rows.map(([dataset, record]) => [dataset, JSON.parse(record) as PublishedRecord]));
}

export function publicationsIn(store: Store, { byPartition }: Leaderships): Publication[] {
  if (byPartition[PRIMARY] === undefined) return [];
  return [...recordsIn(store, PRIMARY).values()].flatMap(({ publication }) => publication ?? []);
}

export function datasetOf(store: Store, partition: number, { name }: TableModel): string | undefined {
  for (const [dataset, { tables }] of recordsIn(store, partition)) if (tables.includes(name)) return dataset;
  return undefined;
}

/** Call each time that a write goes on, since a table may be published while it waits. */
export function refuseMutation(store: Store, ledger: Ledger, partition: number, mutation: Mutation): void {
  if (mutation[0] === MUTATE.insert) for (const [table] of mutation[1]) refuseWrite(store, ledger, partition, table);
  else refuseWrite(store, ledger, partition, mutation[0] === MUTATE.put ? mutation[1][0] : mutation[1]);
}

export function refuseWrite(store: Store, ledger: Ledger, partition: number, index: number): void {
  const records = store.tables[store.schema.published.index];
  if (ledger.prepared.size === 0 && records.segments[partition] === undefined && records !== store.tables[index])
    return;
  const { table } = store.tables[index];
  if (table === publishedTableOf(store.schema)) throw readOnly(table, 'only publishing changes it');
  const dataset = datasetOf(store, partition, table);
  if (dataset !== undefined) {
    throw readOnly(table, `it is published from the dataset ${dataset}; build a new version and publish that`);
  }
  if (ledger.load?.part[4]!.tables.some(([loaded]) => loaded === index))
    throw readOnly(table, 'its rows are being replaced');
}

function readOnly(table: TableModel, cause: string): GridError {
  return new GridError('READ_ONLY', `${(table.origin?.table ?? table).name} is read-only: ${cause}`);
}
