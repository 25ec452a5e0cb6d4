import { GridError } from '../base/errors.ts';
import { isNumeric } from '../plan/expression-type.ts';
import { partitionPositions } from '../plan/keys.ts';
import type { Cells } from '../schema/cell.ts';
import type { SchemaModel, TableModel } from '../schema/model.ts';
import { droppedError, takesNull } from '../schema/standing.ts';
import { cellValidator } from '../schema/values.ts';
import { partitionOf } from '../wire/hash.ts';
import { rowError } from '../wire/key-failure.ts';
import { OUTDATED } from '../wire/migrations.ts';
import { needsTransaction } from '../wire/needs-transaction.ts';
import { type Edit, MUTATE, type Mutation, type RowBatch, type Target } from '../wire/requests.ts';

type Accepts = (cell: unknown) => boolean;

interface TableRules {
  readonly table: TableModel;
  readonly row: readonly Accepts[];
  readonly key: readonly Accepts[];
  readonly partitionInKey: readonly number[];
  /** Compiled when the table is first written. */
  isRow: Accepts | undefined;
}

/**
 * The client has already told its user about bad values. This stops a faulty client from storing cells that would
 * later break the node, so it runs before anything changes and says little.
 */
export class MutationValidator {
  private readonly rules: readonly TableRules[];
  readonly partitionCount: number;
  readonly schema: SchemaModel;

  constructor(schema: SchemaModel, partitionCount: number) {
    this.partitionCount = partitionCount;
    this.schema = schema;
    this.rules = schema.stored.map((table) => {
      const row = table.columns.map((column): Accepts =>
        column.standing === 'dropped'
          ? (cell) => cell === null
          : cellValidator({ ...column, nullable: takesNull(column) }),
      );
      return {
        table,
        row,
        key: table.key.map((column) => row[column]),
        partitionInKey: partitionPositions(table),
        isRow: undefined,
      };
    });
  }

  /** Returns the table that was called. */
  check(mutation: Mutation, partition: number): TableModel {
    const table = this.checkShape(mutation, partition);
    expect(table.standing === undefined, 'its table');
    if (needsTransaction(this.schema.stored, mutation)) throw this.unfit(table, 'writing without a transaction');
    return table;
  }

  private checkShape(mutation: Mutation, partition: number): TableModel {
    switch (mutation[0]) {
      case MUTATE.insert: {
        const tables = list(mutation[1]).map((batch) => this.checkBatch(batch, partition));
        expect(tables.length === 1 || (tables.length > 1 && tables.every(({ kind }) => kind === 'fact')), 'its tables');
        return tables[0];
      }
      case MUTATE.put: {
        const keep = list(mutation[2]);
        const { table, row } = this.rulesFor(mutation[1][0]);
        for (const column of keep) expect(isEditable(table, column), 'a column to keep');
        const orKept = (accepts: Accepts, at: number): Accepts =>
          keep.includes(at) ? (cell) => cell === null || accepts(cell) : accepts;
        return this.checkBatch(mutation[1], partition, keep.length === 0 ? undefined : row.map(orKept));
      }
      case MUTATE.update:
        this.checkEdits(mutation[1], mutation[3]);
        return this.checkTarget(mutation[1], mutation[2], partition);
      case MUTATE.upsert:
        this.checkEdits(mutation[1], mutation[3]);
        return this.checkBatch([mutation[1], [mutation[2]]], partition);
      case MUTATE.delete:
        return this.checkTarget(mutation[1], mutation[2], partition);
      default:
        throw malformed('its kind');
    }
  }

  isKey(table: number, key: Cells): boolean {
    return fits(key, this.rules[table].key);
  }

  partitionOfKey(table: number, key: Cells): number {
    const rules = this.rulesFor(table);
    if (!fits(key, rules.key)) throw malformed(`a key of ${rules.table.name}`);
    expect(!rules.partitionInKey.includes(-1), 'its partition');
    return partitionOf(key, rules.partitionInKey, this.partitionCount);
  }

  checkBatch(batch: RowBatch, partition: number, accepts?: readonly Accepts[]): TableModel {
    expect(Array.isArray(batch) && batch.length === 2, 'a batch');
    const rules = this.rulesFor(batch[0]);
    const { table } = rules;
    const isRow = (rules.isRow ??= compileFits(rules.row));
    for (const row of list(batch[1])) {
      if (!(accepts === undefined ? isRow(row) : fits(row, accepts)))
        throw this.rowRefusal(table, row, accepts ?? rules.row);
      expect(partitionOf(row, table.partitionBy, this.partitionCount) === partition, 'its partition');
    }
    return table;
  }

  /** The node that has a key which does not tell its partition takes the client's word. */
  checkKeyIn(table: number, key: Cells, partition: number): void {
    const { table: model, partitionInKey } = this.rulesFor(table);
    expect(this.isKey(table, key), `a key of ${model.name}`);
    expect(
      partitionInKey.includes(-1) || partitionOf(key, partitionInKey, this.partitionCount) === partition,
      'its partition',
    );
  }

  tableAt(table: number): TableModel {
    return this.rulesFor(table).table;
  }

  private checkTarget(table: number, { key, where }: Target, partition: number): TableModel {
    if (key === undefined) expect(where !== undefined, 'its target');
    else this.checkKeyIn(table, key, partition);
    return this.rulesFor(table).table;
  }

  private checkEdits(index: number, edits: readonly Edit[]): void {
    const { table, row } = this.rulesFor(index);
    for (const [column, how, cell] of list(edits)) {
      expect(isEditable(table, column), 'a column to edit');
      const { type, name, standing, isRequired } = table.columns[column];
      if (standing === 'dropped') throw droppedError('column', table.columns[column]);
      if (isRequired === true && cell === null)
        throw new GridError('INVALID_ROW', `${table.name}: ${name} cannot be null`);
      const isStep =
        type.kind === 'float' ? typeof cell === 'number' : Number.isSafeInteger(cell) || typeof cell === 'bigint';
      expect(how === 'set' ? row[column](cell) : how === 'add' && isNumeric(type) && isStep, 'an edit');
    }
  }

  private rulesFor(table: number): TableRules {
    expect(Number.isInteger(table) && this.rules[table] !== undefined, 'its table');
    const rules = this.rules[table];
    if (rules.table.standing === 'dropped') throw droppedError('table', rules.table);
    return rules;
  }

  private rowRefusal(table: TableModel, row: Cells, accepts: readonly Accepts[]): GridError {
    const isShaped = Array.isArray(row) && row.length === accepts.length;
    const refused = isShaped ? table.columns.filter(({ index }) => !accepts[index](row[index])) : [];
    const [{ name, index, isRequired, standing } = table.columns[0]] = refused;
    if (refused.every(({ index: at }) => !table.key.includes(at)) && isRequired === true && row[index] === null)
      return rowError('INVALID_ROW', table, row, `${name} cannot be null`);
    const isOlder = isShaped ? standing === 'dropped' : Array.isArray(row) && row.length < accepts.length;
    return isOlder ? this.unfit(table, `a row of ${table.name}`) : malformed(`a row of ${table.name}`);
  }

  /** For what may have been right before a migration. The client then makes it anew. */
  private unfit({ origin }: TableModel, part: string): GridError {
    return this.schema.version > 0 && origin === undefined
      ? new GridError('SCHEMA_MISMATCH', OUTDATED)
      : malformed(part);
  }
}

function fits(cells: Cells, accepts: readonly Accepts[]): boolean {
  if (!Array.isArray(cells) || cells.length !== accepts.length) return false;
  for (let at = 0; at < accepts.length; at++) if (!accepts[at](cells[at])) return false;
  return true;
}

/** As `fits`, with each test called from a place of its own, where it can be inlined. */
function compileFits(accepts: readonly Accepts[]): Accepts {
  const tests = accepts.map((_, at) => `accepts${at}(cells[${at}])`);
  const source = `
    const [${accepts.map((_, at) => `accepts${at}`).join(', ')}] = accepts;
    return (cells) => Array.isArray(cells) && cells.length === ${accepts.length} && ${tests.join(' && ')};`;
  // oxlint-disable-next-line typescript/no-implied-eval
  return new Function('accepts', source)(accepts) as Accepts;
}

function isEditable({ columns, key }: TableModel, column: number): boolean {
  return Number.isInteger(column) && columns[column] !== undefined && !key.includes(column);
}

export function list<T>(items: readonly T[]): readonly T[] {
  expect(Array.isArray(items), 'a list');
  return items;
}

export function expect(holds: boolean, part: string): void {
  if (!holds) throw malformed(part);
}

function malformed(part: string): GridError {
  return new GridError('INVALID_ROW', `the request does not fit the cluster's schema, in ${part}`);
}
