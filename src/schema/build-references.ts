import type { TableDraft } from './draft.ts';
import type { ColumnType, ReferenceModel, TableModel } from './model.ts';
import { mistaken, describeColumns, readColumnList, readName, readObject, readOptions, refuse } from './reading.ts';
import { describeType, describeValue } from './values.ts';

/** Adds the reference to its table and to its target. */
export function addReference(from: TableDraft, input: unknown, tables: ReadonlyMap<string, TableDraft>): void {
  const name = readName(`${from.name}.references`, readObject(`${from.name}.references`, input).name);
  const place = `${from.name}.references.${name}`;
  const options = readOptions(place, input, ['name', 'to', 'by', 'inverse', 'onDelete']);
  const to =
    tables.get(options.to as string) ?? refuse(`${place}.to`, `no table ${mistaken(options.to, tables.keys())}`);
  if (from.kind === 'dimension' && to.kind === 'fact') {
    refuse(
      place,
      `a dimension cannot refer to a fact, since facts are never copied; ` +
        `make ${to.name} a dimension, make ${from.name} a fact, or keep the columns without the reference`,
    );
  }
  const columns = readColumnList(`${place}.by`, from, options.by);
  checkAgainstKey(`${place}.by`, from, columns, to);
  const reference: ReferenceModel = {
    name,
    index: from.references.length,
    referrerIndex: to.referrers.length,
    from,
    to,
    columns,
    nullable: columns.some((position) => from.columns[position].nullable),
    inverse: options.inverse === undefined ? undefined : readName(`${place}.inverse`, options.inverse),
    onDelete: readOnDelete(`${place}.onDelete`, options.onDelete),
  };
  from.references.push(reference);
  to.referrers.push(reference);
  for (const position of columns) from.columns[position].identifying = true;
}

/** Columns, references and inverses are all fields of one row object. */
export function checkFieldNames(table: TableModel): void {
  const owners = new Map(table.columns.map(({ name }) => [name, 'a column']));
  const claim = (name: string, owner: string): void => {
    const earlier = owners.get(name);
    if (earlier) refuse(table.name, `${describeValue(name)} names both ${earlier} and ${owner}; rename one`);
    owners.set(name, owner);
  };
  for (const { name } of table.references) claim(name, 'a reference');
  for (const { name, from, inverse } of table.referrers) {
    if (inverse !== undefined) claim(inverse, `the inverse of ${from.name}.references.${name}`);
  }
}

/** Whether equal values of the two types have equal cells. */
export function shareCells(left: ColumnType, right: ColumnType): boolean {
  if (left.kind === 'decimal' && right.kind === 'decimal') return left.scale === right.scale;
  if (left.kind === 'enum' && right.kind === 'enum') return sameList(left.values, right.values);
  return cellFamily(left) === cellFamily(right);
}

export function sameList<T>(left: readonly T[], right: readonly T[]): boolean {
  return left.length === right.length && left.every((item, at) => item === right[at]);
}

function cellFamily({ kind }: ColumnType): string {
  return kind === 'bigint' ? 'int' : kind === 'id' ? 'text' : kind;
}

function checkAgainstKey(place: string, from: TableModel, columns: readonly number[], to: TableModel): void {
  if (columns.length !== to.key.length) {
    refuse(place, `name one column for each of ${to.name}'s key ${describeColumns(to, to.key)}, in that order`);
  }
  columns.forEach((position, at) => {
    const column = from.columns[position];
    const target = to.columns[to.key[at]];
    if (shareCells(column.type, target.type)) return;
    refuse(
      place,
      `${column.name} is ${describeType(column.type)} but ${to.name}.${target.name} is ${describeType(target.type)}; ` +
        `give them one type${columns.length > 1 ? `, and follow the key's order ${describeColumns(to, to.key)}` : ''}`,
    );
  });
}

function readOnDelete(place: string, input: unknown): ReferenceModel['onDelete'] {
  if (input === undefined || input === 'restrict') return 'restrict';
  if (input !== 'cascade') refuse(place, `expected 'restrict' or 'cascade', got ${describeValue(input)}`);
  return input;
}
