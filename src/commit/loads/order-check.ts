import { GridError } from '../../base/errors.ts';
import { LIMITS } from '../../base/limits.ts';
import type { TableModel } from '../../schema/model.ts';
import { publishedTableOf } from '../../schema/published-table.ts';
import { isLive } from '../../schema/standing.ts';
import type { Store } from '../../storage/store.ts';
import { LOAD, type LoadOrder, type LoadStep } from '../../wire/loads.ts';
import { LONGEST_TRANSACTION_ID } from '../../wire/transactions.ts';
import { expect, list } from '../mutation-validator.ts';
import { datasetOf, recordsIn } from './published.ts';

const LONGEST_NAME = 64;
const LONGEST_PUBLISHING = 256 * 1024;
const NEEDS_EMPTY = 'a restore needs an empty cluster';

/** As `MutationValidator.check`, for a load's step. */
export function checkLoadStep(store: Store, step: LoadStep, partition: number): void {
  if (step[0] === LOAD.records) return;
  expect(isName(step[1]), 'its id');
  if (step[0] === LOAD.finish) return;
  if (step[0] === LOAD.prepare)
    return expect(typeof step[2] === 'string' && step[2].length <= LONGEST_TRANSACTION_ID, 'its transaction');
  expect(step[0] === LOAD.stage, 'its kind');
  const [, , order, pieces] = step;
  const { segments, publishing } = order;
  checkVersion(store, order);
  const tables = tablesOf(store, order);
  expect(new Set(list(segments).map(({ table }) => table)).size === segments.length, 'its segments');
  for (const segment of segments) {
    expect(order.tables.includes(segment.table) && segment.partition === partition, "a segment's place");
    expect(isName(segment.hash) && Number.isSafeInteger(segment.bytes) && segment.bytes > 0, "a segment's size");
    if (segment.bytes <= LIMITS.segmentBytes) continue;
    const cause = `has more than ${LIMITS.segmentBytes} bytes in partition ${partition}; use more partitions`;
    throw new GridError('LIMIT_EXCEEDED', `${segment.table} ${cause}`);
  }
  for (const piece of list(pieces)) expect(Number.isInteger(piece[0]) && piece[2] instanceof Uint8Array, 'a piece');
  if (publishing === null) return;
  expect(isName(publishing.dataset) && JSON.stringify(publishing).length <= LONGEST_PUBLISHING, 'what it publishes');
  expect(
    list(publishing.tables).every((name) => order.tables.includes(name)),
    'what it publishes',
  );
  expect(!tables.some((table) => table === publishedTableOf(store.schema) || table.ttlColumn !== undefined), 'a table');
}

/** Its rows were checked against one version of the schema, and a migration under way would not look at them. */
export function checkVersion({ schema }: Store, { version = 0 }: LoadOrder): void {
  if (version === schema.version && !schema.isMigrating) return;
  throw new GridError('CONFLICT', 'a migration is changing the schema');
}

export function tablesOf({ schema }: Store, order: LoadOrder): TableModel[] {
  const names = new Set(list(order.tables));
  const tables = schema.stored.filter((table) => isLive(table) && names.has(table.name));
  const needed = tables.flatMap(({ references, entryTables }) => [
    ...references.filter(isLive).map(({ to }) => to),
    ...entryTables,
  ]);
  expect(tables.length === names.size && needed.every(({ name }) => names.has(name)), 'its tables');
  return tables;
}

/** Throws unless the order was made for what the partition has now, and would replace nothing by surprise. */
export function checkClaim(store: Store, partition: number, order: LoadOrder): void {
  const { publishing } = order;
  if (publishing !== null && (recordsIn(store, partition).get(publishing.dataset)?.load ?? null) !== publishing.after)
    throw new GridError('CONFLICT', `someone else has changed what is published of ${publishing.dataset}`);
  for (const table of tablesOf(store, order)) {
    const { name } = table.origin?.table ?? table;
    const owner = datasetOf(store, partition, table);
    if (owner !== undefined && owner !== publishing?.dataset) {
      const remedy = publishing === null ? NEEDS_EMPTY : 'unpublish that first';
      throw new GridError('PRECONDITION_FAILED', `${name} is published from the dataset ${owner}; ${remedy}`);
    }
    if (owner !== undefined || publishing?.replacesLive || !store.tables[table.index].segments[partition]?.size)
      continue;
    const remedy = publishing === null ? NEEDS_EMPTY : 'to lose them, publish with --allow-drop';
    throw new GridError('PRECONDITION_FAILED', `${name} has live rows; ${remedy}`);
  }
}

function isName(value: unknown): boolean {
  return typeof value === 'string' && value.length <= LONGEST_NAME && value.isWellFormed();
}
