import type { Grid, UntypedRow, WriteOptions } from '../../src/client/api.ts';
import { type Action, type Child, type Join, joinName, type Patch } from './calls.ts';
import { keyOf } from './rows.ts';
import type { Row, Table } from './tables.ts';

/** Makes the call through the public API. */
export function perform(grid: Grid, action: Action, options: WriteOptions): Promise<unknown> {
  const { table } = action;
  const api = grid.tables[table.name];
  switch (action.kind) {
    case 'insert':
      return api.insert({ ...action.row, ...nested(action.children) }, options);
    case 'put':
      return api.put(action.row, options);
    case 'upsert':
      return api.upsert(action.row, { update: edits(action.patch), ...options });
    case 'update':
      return api.update(apiKey(table, action.row), edits(action.patch), conditional(action.when, options));
    case 'recipe': {
      const { set, add } = action.patch;
      const recipe = (draft: UntypedRow): void => void Object.assign(draft, set, { n: (draft.n as number) + add });
      return api.update(apiKey(table, action.row), recipe, options);
    }
    case 'delete':
      return api.delete(apiKey(table, action.row), conditional(action.when, options));
    case 'insertMany':
    case 'putMany':
      return api[action.kind](action.rows, options);
    case 'updateMany': {
      const where = table.ballast === undefined ? action.where : { ...action.where, id: { lt: table.keys.length } };
      return api.updateMany({ where, set: edits(action.patch), ...options });
    }
    case 'deleteMany':
      return api.deleteMany({ where: { or: action.rows }, ...options });
    case 'get':
      return api.get(apiKey(table, action.keys[0]), { ...including(action.joins), ...options });
    case 'getMany':
      return api.getMany(
        action.keys.map((key) => apiKey(table, key)),
        { ...including(action.joins), ...options },
      );
    case 'find':
      return api.find({ where: action.where, ...including(action.joins), ...options });
    case 'scan':
      return collect(api.scan({ where: action.where, ...including(action.joins), ...options }));
    case 'count':
      return api.count({ where: action.through ? { [action.through.name]: { n: { gte: 0 } } } : {}, ...options });
    case 'census': {
      const groupBy = Object.fromEntries(table.key.map((column) => [column, column]));
      return api.aggregate({ groupBy, select: { rows: { count: true }, tag: { max: 'tag' } }, ...options });
    }
  }
}

function apiKey(table: Table, row: Row): unknown {
  return table.key.length === 1 ? row[table.key[0]] : keyOf(table, row);
}

function edits({ set, add }: Patch): UntypedRow {
  return add === 0 ? set : { ...set, n: { increment: add } };
}

function conditional(when: Row | undefined, options: WriteOptions): object {
  return when === undefined ? options : { if: when, ...options };
}

function including(joins: readonly Join[]): object {
  if (joins.length === 0) return {};
  const entries = joins.map((join) => [joinName(join), join.joins.length === 0 || including(join.joins)] as const);
  return { with: Object.fromEntries(entries) };
}

function nested(children: readonly Child[]): object {
  const lists: Record<string, object[]> = {};
  for (const { reference, row } of children) {
    const own = Object.entries(row).filter(([column]) => !reference.by.includes(column));
    (lists[reference.inverse] ??= []).push(Object.fromEntries(own));
  }
  return lists;
}

async function collect(rows: AsyncIterable<unknown>): Promise<unknown[]> {
  const all: unknown[] = [];
  for await (const row of rows) all.push(row);
  return all;
}
