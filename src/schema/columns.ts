import type { ColumnJSON } from './json.ts';
import type { JsonValue } from './json-value.ts';
import type { ColumnType } from './model.ts';

export type ColumnKind = ColumnType['kind'];

/** What writes and filters take beside the type that reads give. */
interface AlsoAccepted {
  bigint: number;
  decimal: number;
  timestamp: string;
}

export type Accepted<Kind, Value> = Kind extends keyof AlsoAccepted ? Value | AlsoAccepted[Kind] : Value;

type ColumnOptions = Omit<ColumnJSON, 'name' | 'default'> & { readonly default?: unknown };

/** Any column, as the inferred types see it. */
export interface AnyColumn {
  readonly types: { kind: ColumnKind; value: unknown; input: unknown; null: null; filled: boolean };
}

/** `Null` is `null` or `never`. `Filled` says that an insert may leave the column out. */
export class Column<Kind extends ColumnKind, Value, Null extends null = never, Filled extends boolean = false> {
  /** For the compiler only. */
  declare readonly types: { kind: Kind; value: Value; input: Accepted<Kind, Value>; null: Null; filled: Filled };
  readonly options: ColumnOptions;

  constructor(options: ColumnOptions) {
    this.options = options;
  }

  /** The column takes null, which is also what an insert that leaves it out stores, unless it has a default. */
  nullable(): Column<Kind, Value, null, true> {
    return new Column({ ...this.options, nullable: true });
  }

  default(value: Accepted<Kind, Value> | Null): Column<Kind, Value, Null, true> {
    return new Column({ ...this.options, default: value });
  }

  /** Defaults a timestamp to the client's clock at the time of the write. */
  defaultNow(this: Column<'timestamp', Date, Null, Filled>): Column<'timestamp', Date, Null, true> {
    return new Column({ ...this.options, defaultNow: true });
  }
}

/** The column types. */
export const t = {
  /** Any safe integer. */
  int: (): Column<'int', number> => new Column({ type: 'int' }),
  /** A signed integer of 64 bits. */
  bigint: (): Column<'bigint', bigint> => new Column({ type: 'bigint' }),
  float: (): Column<'float', number> => new Column({ type: 'float' }),
  /** Exact, with `precision` digits of which `scale` follow the point. Read as text, such as `'12.50'`. */
  decimal: (precision: number, scale: number): Column<'decimal', string> =>
    new Column({ type: 'decimal', precision, scale }),
  /** Ordered by code point. */
  text: (): Column<'text', string> => new Column({ type: 'text' }),
  /** Ordered as declared. */
  enum: <const Values extends readonly string[]>(values: Values): Column<'enum', Values[number]> =>
    new Column({ type: 'enum', values }),
  uuid: (): Column<'uuid', string> => new Column({ type: 'uuid' }),
  boolean: (): Column<'boolean', boolean> => new Column({ type: 'boolean' }),
  /** `'YYYY-MM-DD'`, in no time zone. */
  date: (): Column<'date', string> => new Column({ type: 'date' }),
  /** Read as a `Date`. ISO 8601 text is also accepted, and keeps microseconds. */
  timestamp: (): Column<'timestamp', Date> => new Column({ type: 'timestamp' }),
  /** `Value` is taken on trust: only that it is JSON is checked. */
  json: <Value = JsonValue>(): Column<'json', NoInfer<Value>> => new Column({ type: 'json' }),
  bytes: (): Column<'bytes', Uint8Array> => new Column({ type: 'bytes' }),
  /** Text that the client fills with a nanoid when an insert leaves it out. */
  id: (): Column<'id', string> => new Column({ type: 'id' }),
} as const;
