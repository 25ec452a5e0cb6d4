import type { ReferenceModel, TableModel } from '../schema/model.ts';
import { cellWriter } from '../schema/values.ts';
import { fileError } from './file-error.ts';
import { parentsFirst, type Dependency } from './parents-first.ts';
import type { FileRow, TableFile } from './table-file.ts';

/** How the rows of a table that refers to itself must be loaded. Both maps are by line. */
export interface RowOrder {
  /** The last line among a row's ancestors, where that is below its own. */
  readonly awaits: ReadonlyMap<number, number>;
  /** A row's references that lie on a cycle. */
  readonly deferred: ReadonlyMap<number, readonly ReferenceModel[]>;
}

interface RowDependency extends Dependency {
  readonly reference: ReferenceModel;
}

const LINES_NAMED = 10;

/** Reads through a file whose table refers to itself, keeping only keys. Refuses a cycle that cannot be loaded. */
export async function orderRows(file: TableFile): Promise<RowOrder> {
  const awaits = new Map<number, number>();
  const deferredByLine = new Map<number, ReferenceModel[]>();
  const { lines, dependencies } = await readDependencies(file);
  const { order, deferred, cycle } = parentsFirst(lines.length, dependencies);
  if (cycle.length > 0) {
    const named = cycle.slice(0, LINES_NAMED).map(({ child }) => lines[child]);
    const cause =
      `the rows on lines ${named.join(', ')}${cycle.length > LINES_NAMED ? '…' : ''} refer to each other ` +
      `through ${cycle[0].reference.name}, so none can be stored first; make that reference nullable`;
    throw fileError({ path: file.path, line: named[0] }, cause, 'MISSING_REFERENCE');
  }

  const parents = lines.map((): number[] => []);
  for (const dependency of dependencies) {
    const { child, parent, reference } = dependency;
    if (!deferred.has(dependency)) parents[child].push(lines[parent]);
    else deferredByLine.set(lines[child], [...(deferredByLine.get(lines[child]) ?? []), reference]);
  }
  for (const row of order) {
    const last = Math.max(...parents[row].map((parent) => awaits.get(parent) ?? parent));
    if (last > lines[row]) awaits.set(lines[row], last);
  }
  return { awaits, deferred: deferredByLine };
}

async function readDependencies(file: TableFile): Promise<{ lines: number[]; dependencies: RowDependency[] }> {
  const { table } = file;
  const references = table.references.filter(({ to }) => to === table);
  const lines: number[] = [];
  if (references.length === 0) return { lines, dependencies: [] };

  const keyOf = keyNamer(table, table.key);
  const parentKeysOf = references.map(({ columns }) => keyNamer(table, columns));
  const rowByKey = new Map<string | undefined, number>();
  const parentKeys: (string | undefined)[][] = [];
  for await (const rows of file.rows()) {
    for (const row of rows) {
      rowByKey.set(keyOf(row), lines.length);
      lines.push(row.line);
      parentKeys.push(parentKeysOf.map((parentKeyOf) => parentKeyOf(row)));
    }
  }
  rowByKey.delete(undefined);

  // A parent that is not in the file is the grid's to find, and a row may refer to itself.
  const dependencies = parentKeys.flatMap((keys, child) =>
    references.flatMap((reference, index) => {
      const parent = rowByKey.get(keys[index]) ?? child;
      return parent === child ? [] : [{ child, parent, reference, nullable: reference.nullable }];
    }),
  );
  return { lines, dependencies };
}

/** Gives equal keys the same name, however they are spelled, and none to one with a null or an absent column. */
function keyNamer(table: TableModel, positions: readonly number[]): (row: FileRow) => string | undefined {
  const columns = positions.map((position) => table.columns[position]);
  const writers = columns.map(cellWriter);
  return ({ values }) => {
    const key = columns.map(({ name }) => values[name] ?? null);
    return key.includes(null) ? undefined : JSON.stringify(key.map((value, index) => String(writers[index](value))));
  };
}
