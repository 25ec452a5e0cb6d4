import type { Schema } from 'firngrid';
import { firngrid } from '../firngrid/build.ts';
import { Random } from '../workload/random.ts';
import { range } from '../workload/workload.ts';

const { defineSchema, dimension, fact, t } = firngrid;

export type Key = string | number;
export type Row = Record<string, Key | Date | null>;

const TYPES = {
  integer: t.int(),
  text: t.text(),
  uuid: t.uuid(),
  timestamptz: t.timestamp(),
  'numeric(8, 2)': t.decimal(8, 2),
};

export interface Column {
  readonly type: keyof typeof TYPES;
  /** Of the row with this number. */
  readonly value: (row: number) => Row[string];
  readonly isNullable?: boolean;
}

/** How a table of sales and its dimensions differ from the plain ones. */
export interface Shape {
  readonly key?: Column;
  readonly columns?: Readonly<Record<string, Column>>;
  readonly unique?: string;
  /** Dimensions in the chain that starts at a sale's item. */
  readonly depth?: number;
  readonly itemOf?: (sale: number) => number | null;
  readonly salesPerItem?: number;
  /** Replaces the dimension's column in the aggregate, which then keeps its ten best groups. */
  readonly groupBy?: string;
  /** Item 0 changes the column that the aggregate groups by, for as long as reads are timed. */
  readonly isHot?: boolean;
  /** Nine sales in ten are deleted after each load. */
  readonly isThinned?: boolean;
}

export interface Table {
  readonly name: string;
  /** The first is the key, and the second refers to the next table, if there is one. */
  readonly columns: Readonly<Record<string, Column>>;
}

export const KINDS = 20;
export const THINNING = 10;
const FAN_IN = 3;

export function drawn(row: number, stream: number, count: number): number {
  return new Random(1, stream, row).upTo(count) - 1;
}

export function integer(value: Column['value']): Column {
  return { type: 'integer', value };
}

export function text(value: Column['value']): Column {
  return { type: 'text', value };
}

/** One shape's tables, under names of their own, so that one cluster holds every shape. */
export class Tables {
  readonly shape: Shape;
  readonly sale: Table;
  /** From a sale's item outwards. */
  readonly dimensions: readonly Table[];
  readonly keyOf: (row: number) => Key;
  readonly itemOf: (sale: number) => number | null;

  constructor(prefix: string, shape: Shape) {
    const { key = integer((row) => row), depth = 1, salesPerItem = 10 } = shape;
    this.shape = shape;
    this.keyOf = key.value as Tables['keyOf'];
    this.itemOf = shape.itemOf ?? ((sale) => drawn(sale, 1, 1 + Math.floor(sale / salesPerItem)));
    const itemKey = (sale: number): Key | null => {
      const item = this.itemOf(sale);
      return item === null ? null : this.keyOf(item);
    };
    this.sale = {
      name: `${prefix}_sale`,
      columns: {
        id: key,
        item_id: { type: key.type, value: itemKey, isNullable: range(100).some((sale) => itemKey(sale) === null) },
        qty: integer((row) => 1 + (row % THINNING)),
        price: { type: 'numeric(8, 2)', value: (row) => (drawn(row, 2, 100_000) / 100).toFixed(2) },
        sold_at: { type: 'timestamptz', value: (row) => new Date(1.7e12 + row * 1000) },
        stock: integer(() => 0),
        note: text((row) => `note ${drawn(row, 3, 1e6)} of a sale`),
        ...shape.columns,
      },
    };
    this.dimensions = range(depth).map((level) => ({
      name: `${prefix}_d${level}`,
      columns: {
        [`id${level}`]: key,
        ...(level < depth - 1 && {
          [`parent${level}`]: { type: key.type, value: (row: number) => this.keyOf(Math.floor(row / FAN_IN)) },
        }),
        [`name${level}`]: text((row) => `Name ${row}`),
        [`kind${level}`]: text((row) => `kind ${row % KINDS}`),
      },
    }));
  }

  /** The rows of a dimension that this many sales can reach. */
  reach(level: number, sales: number): number {
    return sales === 0 ? 0 : 1 + Math.floor(sales / (this.shape.salesPerItem ?? 10) / FAN_IN ** level);
  }

  /** Parents first. DuckDB gets no constraints, which it does not use to answer a query. */
  ddl(isConstrained: boolean): string[] {
    const chain = [this.sale, ...this.dimensions];
    const tables = chain.map(({ name, columns }, at) => {
      const list = Object.entries(columns).map(([column, { type }], position) => {
        if (!isConstrained) return `${column} ${type}`;
        if (position === 1 && at + 1 < chain.length) return `${column} ${type} references ${chain[at + 1].name}`;
        return `${column} ${type} ${position === 0 ? 'primary key' : column === this.shape.unique ? 'unique' : ''}`;
      });
      return `create ${isConstrained ? 'unlogged' : ''} table ${name} (${list.join(', ')})`;
    });
    return [...tables.toReversed(), ...(isConstrained ? [`create index on ${this.sale.name} (item_id, sold_at)`] : [])];
  }
}

export function rowsOf({ columns }: Table, from: number, to: number): Row[] {
  const entries = Object.entries(columns);
  return range(to - from).map((at) => Object.fromEntries(entries.map(([name, { value }]) => [name, value(from + at)])));
}

/** Each table's reference is named `parent`. */
export function schemaOf(all: readonly Tables[]): Schema {
  const definitions = all.flatMap(({ sale, dimensions, shape: { unique } }) =>
    [sale, ...dimensions].map(({ name, columns }, at) => {
      const [key, by] = Object.keys(columns);
      const typed = Object.entries(columns).map(([column, { type, isNullable }]) => [
        column,
        isNullable ? TYPES[type].nullable() : TYPES[type],
      ]);
      const references = at < dimensions.length ? { parent: { to: dimensions[at].name, by: [by] } } : {};
      const common = { columns: Object.fromEntries(typed), key: [key], references };
      const ofSales = { indexes: [['item_id', 'sold_at']], unique: unique ? { [unique]: [unique] } : {} };
      return [name, at === 0 ? fact({ ...common, ...ofSales } as never) : dimension(common as never)];
    }),
  );
  return defineSchema(Object.fromEntries(definitions));
}
