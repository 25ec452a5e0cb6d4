import { GridError, messageOf } from '../base/errors.ts';
import type { Grid } from '../client/api.ts';
import { BulkError } from '../client/writes/bulk-error.ts';
import type { ReferenceModel } from '../schema/model.ts';
import { readBatches } from './batches.ts';
import { fileError, type Place } from './file-error.ts';
import type { LoadStep } from './load-plan.ts';
import type { FileRow, TableFile } from './table-file.ts';

/** What puts a row's deferred references back. */
interface FillIn {
  readonly file: TableFile;
  readonly line: number;
  readonly key: unknown;
  readonly patch: Record<string, unknown>;
}

const UPDATES_AT_ONCE = 256;

/** Stores files in a grid and keeps count of what it stored. */
export class Loader {
  /** Rows by table. */
  readonly stored: Map<string, number> = new Map();
  private readonly grid: Grid;
  private readonly write: 'insertMany' | 'putMany';
  private readonly fillIns: FillIn[] = [];
  private inDoubt: number = 0;

  constructor(grid: Grid, replace: boolean) {
    this.grid = grid;
    this.write = replace ? 'putMany' : 'insertMany';
  }

  async load({ file, deferred, rows }: LoadStep, onBytes: (count: number) => void): Promise<void> {
    this.stored.set(file.table.name, 0);
    let writing = Promise.resolve();
    try {
      for await (const batch of readBatches(file, rows, onBytes)) {
        await writing;
        if (deferred.length > 0 || rows.deferred.size > 0) {
          for (const row of batch) this.defer(file, row, [...deferred, ...(rows.deferred.get(row.line) ?? [])]);
        }
        // The next batch is read meanwhile; a failure is met at the next await.
        writing = this.store(file, batch);
        writing.catch(() => {});
      }
    } finally {
      await writing;
    }
  }

  async fillIn(): Promise<void> {
    for (let start = 0; start < this.fillIns.length; start += UPDATES_AT_ONCE) {
      const group = this.fillIns.slice(start, start + UPDATES_AT_ONCE);
      const results = await Promise.allSettled(
        group.map(({ file, key, patch }) => this.grid.tables[file.table.name].update(key, patch)),
      );
      for (const [index, result] of results.entries()) {
        const { file, line, patch } = group[index];
        if (result.status === 'rejected')
          throw placed({ path: file.path, line, column: Object.keys(patch).join(', ') }, result.reason);
      }
    }
  }

  /** For after a failure. */
  describeStored(): string {
    const counts = [...this.stored].filter(([, rows]) => rows > 0).map(([table, rows]) => `${table} ${rows}`);
    if (counts.length === 0 && this.inDoubt === 0) return 'Nothing was stored.';
    return [
      `Rows stored: ${counts.join(', ') || 'none for certain'}`,
      ...(this.inDoubt > 0 ? [`${this.inDoubt} more may have been`] : []),
      ...(this.fillIns.length > 0 ? ['references on a cycle may still be null'] : []),
      'to finish, import again with --replace.',
    ].join('; ');
  }

  private defer(file: TableFile, { line, values }: FileRow, references: readonly ReferenceModel[]): void {
    const { table } = file;
    const patch: Record<string, unknown> = {};
    for (const position of references.flatMap(({ columns }) => columns)) {
      const { name, nullable } = table.columns[position];
      if (!nullable || (values[name] ?? null) === null) continue;
      patch[name] = values[name];
      values[name] = null;
    }
    if (Object.keys(patch).length === 0) return;
    const keyColumns = table.key.map((position) => table.columns[position]);
    const absent = keyColumns.find((column) => !file.has(column));
    if (absent !== undefined)
      throw fileError(
        { path: file.path, line },
        `a row on a cycle of references needs its key, and the header lacks ${absent.name}`,
      );
    const key = Object.fromEntries(keyColumns.map(({ name }) => [name, values[name]]));
    this.fillIns.push({ file, line, patch, key: keyColumns.length === 1 ? key[keyColumns[0].name] : key });
  }

  private async store({ table, path }: TableFile, batch: readonly FileRow[]): Promise<void> {
    const before = this.stored.get(table.name)!;
    try {
      this.stored.set(
        table.name,
        before + (await this.grid.tables[table.name][this.write](batch.map(({ values }) => values))),
      );
    } catch (error) {
      if (!(error instanceof BulkError)) throw placed({ path }, error);
      this.stored.set(table.name, before + error.stored);
      this.inDoubt = error.inDoubt.length;
      throw placed({ path, line: error.row === undefined ? undefined : batch[error.row].line }, error.cause);
    }
  }
}

function placed(place: Place, error: unknown): unknown {
  return error instanceof GridError ? fileError(place, messageOf(error), error.code) : error;
}
