import { GridError } from '../base/errors.ts';
import { fail } from './errors.ts';
import { IS_NULL, NOT } from './functions/comparisons.ts';
import type { Routine } from './functions/function.ts';
import { SQL_LIMITS } from './limits.ts';
import type { Select } from './select.ts';
import { BOOL } from './values/types.ts';
import type { SqlType, Value } from './values/value.ts';

/** A value that each row of a SELECT has. Columns are compared by identity. */
export interface Column {
  readonly name: string;
  readonly type: SqlType;
  /** PostgreSQL's `typmod`. */
  readonly modifier: number;
}

type Variant =
  /** `location` is kept for a literal whose type is still unknown. */
  | { readonly kind: 'constant'; readonly value: Value; readonly location?: number }
  | { readonly kind: 'parameter'; readonly index: number }
  | { readonly kind: 'now' }
  | { readonly kind: 'column'; readonly column: Column }
  | { readonly kind: 'call'; readonly routine: Routine }
  /** An array or a record of its arguments. */
  | { readonly kind: 'list' }
  /** These evaluate only the arguments that they need. A case's are tests and results in turn, then the default. */
  | { readonly kind: 'and' | 'or' | 'case' | 'coalesce' }
  /** The arguments are all that it knows of the outer row: they are the query's inputs. */
  | { readonly kind: 'subquery'; readonly gives: 'exists' | 'value' | 'array'; readonly query: Select };

/** A typed expression whose names are resolved. */
export type Expr = Variant & {
  readonly type: SqlType;
  readonly args: readonly Expr[];
  readonly terms: number;
  readonly depth: number;
  /** It reads no column, so it has one value in a run. */
  readonly isConstant: boolean;
};

export type ExprOf<Kind extends Expr['kind']> = Expr & { readonly kind: Kind };

const ids = new WeakMap<object, number>();
const keys = new WeakMap<Expr, string>();
let lastId = 0;

export function expr(variant: Variant, type: SqlType, args: readonly Expr[] = []): Expr {
  let [terms, depth, isConstant] = [1, 1, variant.kind !== 'column'];
  for (const arg of args) {
    terms += arg.terms;
    depth = Math.max(depth, arg.depth + 1);
    isConstant &&= arg.isConstant;
  }
  if (terms > SQL_LIMITS.terms) fail('statementTooComplex', `an expression may have ${SQL_LIMITS.terms} terms`);
  if (depth > 4 * SQL_LIMITS.depth) refuseDepth();
  return { ...variant, type, args, terms, depth, isConstant };
}

export function refuseDepth(): never {
  return fail('statementTooComplex', `a statement may be nested ${SQL_LIMITS.depth} deep`);
}

export function constant(value: Value, type: SqlType): Expr {
  return expr({ kind: 'constant', value }, type);
}

export function reference(column: Column): Expr {
  return expr({ kind: 'column', column }, column.type);
}

/** Works the result out at once if it can. A call that would fail is kept, since it may never be reached. */
export function call(routine: Routine, args: readonly Expr[]): Expr {
  if (routine.isVolatile !== true && args.every((arg) => arg.kind === 'constant')) {
    const values = args.map(({ value }) => value);
    try {
      const isNull = routine.takesNull !== true && values.includes(null);
      return constant(isNull ? null : routine.run(...(values as never[])), routine.returns);
    } catch (error) {
      if (!(error instanceof GridError)) throw error;
    }
  }
  return expr({ kind: 'call', routine }, routine.returns, args);
}

export function list(type: SqlType, args: readonly Expr[]): Expr {
  if (!args.every((arg) => arg.kind === 'constant')) return expr({ kind: 'list' }, type, args);
  return constant(
    args.map(({ value }) => value),
    type,
  );
}

export function isCall(of: Expr, name: string): of is ExprOf<'call'> {
  return of.kind === 'call' && of.routine.name === name;
}

export function junction(kind: 'and' | 'or', parts: readonly Expr[]): Expr {
  const args = parts.flatMap((part) => termsOf(kind, part));
  if (args.length === 0) return constant(kind === 'and', BOOL);
  return args.length === 1 ? args[0] : expr({ kind }, BOOL, args);
}

export function termsOf(kind: 'and' | 'or', of: Expr): readonly Expr[] {
  return of.kind === kind ? of.args : [of];
}

export function not(of: Expr): Expr {
  return isCall(of, NOT.name) ? of.args[0] : call(NOT, [of]);
}

export function isNull(of: Expr): Expr {
  return call(IS_NULL, [of]);
}

/** Equal for expressions that are written alike. */
export function keyOf(of: Expr): string {
  let key = keys.get(of);
  if (key === undefined) keys.set(of, (key = `${headOf(of)}:${idOf(of.type)}(${of.args.map(keyOf).join()})`));
  return key;
}

/** The terms for which `test` holds, without those inside them. */
export function findTerms(among: readonly Expr[], test: (term: Expr) => boolean): Expr[] {
  const found: Expr[] = [];
  const visit = (term: Expr): void => {
    if (test(term)) found.push(term);
    else term.args.forEach(visit);
  };
  among.forEach(visit);
  return found;
}

export function columnsIn(among: readonly Expr[]): Column[] {
  const references = findTerms(among, ({ kind }) => kind === 'column') as ExprOf<'column'>[];
  return [...new Set(references.map(({ column }) => column))];
}

/** Replaces columns, also in what replaces them. */
export function substitute(of: Expr, replacements: ReadonlyMap<Column, Expr>): Expr {
  if (of.kind === 'column')
    return replacements.has(of.column) ? substitute(replacements.get(of.column)!, replacements) : of;
  const args = of.args.map((arg) => substitute(arg, replacements));
  return args.every((arg, at) => arg === of.args[at]) ? of : expr(of, of.type, args);
}

function headOf(of: Expr): string {
  switch (of.kind) {
    case 'constant':
      if (of.value === null) return 'null';
      return (of.type.element ?? of.type).family === 'record'
        ? `#${idOf(of)}`
        : JSON.stringify(of.type.format(of.value));
    case 'parameter':
      return `$${of.index}`;
    case 'column':
      return `#${idOf(of.column)}`;
    case 'call':
      return of.routine.name;
    case 'subquery':
      return `${of.gives}#${idOf(of.query)}`;
    default:
      return of.kind;
  }
}

function idOf(thing: object): number {
  if (!ids.has(thing)) ids.set(thing, ++lastId);
  return ids.get(thing)!;
}
