import type { TimeUnit } from '../plan/plan.ts';
import type { Accepted, AnyColumn, ColumnKind } from '../schema/columns.ts';
import type { ColumnFilter } from '../schema/condition.ts';
import type { Tables } from '../schema/define.ts';
import type { NumericKind, ValueOf, WhereOf } from '../schema/rows.ts';
import type { Skip } from '../schema/skip.ts';
import type { Infer, Items, Part } from '../schema/type-tools.ts';
import type { CountQuery, OrderedKind, Orderings, Path, PathEnd } from './api-query.ts';

export interface Arithmetic<Operand> {
  readonly add?: readonly [Operand, Operand, ...Operand[]];
  readonly sub?: readonly [Operand, Operand, ...Operand[]];
  readonly mul?: readonly [Operand, Operand, ...Operand[]];
  readonly div?: readonly [Operand, Operand, ...Operand[]];
}

type Operands<Given, Operator = keyof Arithmetic<never>> = Items<Part<Given, Operator>>;

/** A path, a number, decimal text, or arithmetic on those. */
type Expression<N extends keyof T, T extends Tables, Given, Kinds> = [Given] extends [never]
  ? Path<N, T, '', Kinds>
  : | Path<N, T, Given, Kinds>
    | Extract<Given, number | bigint | `${number}`>
    | ([Extract<Given, object>] extends [never] ? never : Arithmetic<Expression<N, T, Operands<Given>, NumericKind>>);

/** One of the functions, which skip nulls, and perhaps a filter of its own. */
export interface Measure<Value, Amount, Filter> {
  readonly count?: true | Value;
  readonly countDistinct?: Value;
  readonly sum?: Amount;
  readonly avg?: Amount;
  readonly min?: Value;
  readonly max?: Value;
  readonly where?: Filter | Skip;
}

type Measures<N extends keyof T, T extends Tables, Given> = {
  readonly [Name in keyof Given]: Measure<
    Expression<N, T, Part<Given[Name], 'count' | 'countDistinct' | 'min' | 'max'>, OrderedKind>,
    Expression<N, T, Part<Given[Name], 'sum' | 'avg'>, NumericKind>,
    WhereOf<N, T>
  >;
};

export interface TimeBucket<Of> {
  readonly trunc: TimeUnit;
  readonly of: Of;
  /** An IANA time zone; UTC by default. */
  readonly tz?: string;
}

type Groups<N extends keyof T, T extends Tables, Given> = Given extends readonly unknown[]
  ? readonly Path<N, T, Given[number], OrderedKind>[]
  : {
      readonly [Name in keyof Given]: Given[Name] extends string
        ? Path<N, T, Given[Name], OrderedKind>
        : TimeBucket<Path<N, T, Part<Given[Name], 'of'> | '', 'date' | 'timestamp'>>;
    };

/** A fractional literal is exact beside a decimal, and a float otherwise. */
type KindOf<N extends keyof T, T extends Tables, Given> = Given extends bigint
  ? 'bigint'
  : Given extends number
    ? `${Given}` extends `${bigint}`
      ? 'int'
      : 'fraction'
    : Given extends string
      ? [PathEnd<N, T, Given>] extends [never]
        ? 'decimal'
        : KindAt<PathEnd<N, T, Given>>
      : Widest<KindOf<N, T, Operands<Given>> | ('div' extends keyof Given ? 'fraction' : never)>;

type KindAt<End> = End extends AnyColumn ? End['types']['kind'] : never;

type Widest<Kinds> = 'float' extends Kinds
  ? 'float'
  : 'decimal' extends Kinds
    ? 'decimal'
    : 'fraction' extends Kinds
      ? 'float'
      : 'bigint' extends Kinds
        ? 'bigint'
        : 'int';

/** A field of the result, shaped as a column so that `having` can filter it as one. */
interface Output<Kind extends ColumnKind, Value, Null extends null> {
  readonly types: { kind: Kind; value: Value; input: Accepted<Kind, Value>; null: Null; filled: false };
}

type NumericOutput<Kind, Null extends null> = Kind extends 'decimal'
  ? Output<'decimal', string, Null>
  : Kind extends 'bigint'
    ? Output<'bigint', bigint, Null>
    : Output<'float', number, Null>;

type PathOutput<End, Null = Extract<End, null>> = End extends AnyColumn
  ? Output<End['types']['kind'], End['types']['value'], End['types']['null'] | (Null & null)>
  : never;

type MeasureOutput<N extends keyof T, T extends Tables, Given> = Given extends { sum: infer Of }
  ? NumericOutput<KindOf<N, T, Of>, never>
  : Given extends { avg: infer Of }
    ? NumericOutput<KindOf<N, T, Of> extends 'decimal' ? 'decimal' : 'float', null>
    : Given extends { min: infer Of } | { max: infer Of }
      ? [PathEnd<N, T, Of>] extends [never]
        ? NumericOutput<KindOf<N, T, Of>, null>
        : PathOutput<PathEnd<N, T, Of>, null>
      : Output<'int', number, never>;

/** A list of paths names each group after its path. */
type NamedGroups<Given> = Given extends readonly (infer Name extends string)[] ? { [P in Name]: P } : Given;

type Outputs<N extends keyof T, T extends Tables, By, Select> = {
  [Name in keyof By | keyof Select]: Name extends keyof By
    ? PathOutput<PathEnd<N, T, By[Name] extends { of: infer Of } ? Of : By[Name]>>
    : MeasureOutput<N, T, Part<Select, Name>>;
};

export interface AggregateQuery<Filter, By, Select, Having, Order> extends CountQuery<Filter> {
  /** Paths or time buckets by name, or a list of paths. Without it there is one group. */
  readonly groupBy?: By;
  readonly select?: Select;
  /** A filter over the names in `groupBy` and `select`. */
  readonly having?: Having | Skip;
  readonly orderBy?: Order;
  readonly limit?: number;
}

export type AggregateOf<N extends keyof T, T extends Tables, By, Select> = AggregateQuery<
  WhereOf<N, T>,
  Infer<By, Groups<N, T, By>>,
  Infer<Select, Measures<N, T, Select>>,
  NoInfer<ColumnFilter<Outputs<N, T, NamedGroups<By>, Select>>>,
  NoInfer<Orderings<keyof NamedGroups<By> | keyof Select>>
>;

export type Group<N extends keyof T, T extends Tables, By, Select> =
  Outputs<N, T, NamedGroups<By>, Select> extends infer Fields extends Record<keyof Fields, AnyColumn>
    ? { [Name in keyof Fields]: ValueOf<Fields[Name]> }
    : never;
