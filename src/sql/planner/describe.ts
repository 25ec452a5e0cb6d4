import { CAST, RELABEL } from '../binder/coercion.ts';
import { fail } from '../errors.ts';
import type { Expr } from '../expression.ts';
import type { Sorting } from '../select.ts';
import type { Note } from '../stages/run.ts';

const LONGEST = 400;
const MOST_LINES = 10_000;
const WORDS = new Map([
  ['~~', 'LIKE'],
  ['~~*', 'ILIKE'],
  ['= any', '= ANY'],
  ['is distinct from', 'IS DISTINCT FROM'],
]);

/** Expressions as EXPLAIN shows them. */
export function describeAll(all: readonly Expr[], separator: string = ', '): string {
  const text = all.slice(0, LONGEST).map(describe).join(separator);
  return text.length > LONGEST ? `${text.slice(0, LONGEST).toWellFormed()}…` : text;
}

export function describeOrder(order: readonly Sorting[]): string {
  return order.map(({ by, descending }) => describeAll([by]) + (descending ? ' DESC' : '')).join(', ');
}

export function linesOf(notes: readonly Note[], indent: string = '', lines: string[] = []): string[] {
  for (const { text, under } of notes) {
    if (lines.length === MOST_LINES) fail('statementTooComplex', `EXPLAIN may give ${MOST_LINES} lines`);
    lines.push(indent + text.replace(/\p{Cc}/gu, ' '));
    linesOf(under, `${indent}  `, lines);
  }
  return lines;
}

function describe(of: Expr): string {
  switch (of.kind) {
    case 'constant': {
      if (of.value === null || typeof of.value === 'boolean') return String(of.value).toUpperCase();
      if ((of.type.element ?? of.type).family === 'record') return 'ROW(…)';
      const text = of.type.format(of.value);
      return ['integer', 'numeric', 'float'].includes(of.type.family) ? text : `'${text.replaceAll("'", "''")}'`;
    }
    case 'parameter':
      return `$${of.index + 1}`;
    case 'now':
      return 'now()';
    case 'column':
      return of.column.name;
    case 'subquery':
      return of.gives === 'exists' ? 'EXISTS (subquery)' : '(subquery)';
    case 'and':
    case 'or':
      return `(${describeAll(of.args, ` ${of.kind.toUpperCase()} `)})`;
    case 'call':
      return describeCall(of.routine.name, of);
    default:
      return `${of.kind.toUpperCase()}(${describeAll(of.args)})`;
  }
}

function describeCall(name: string, { args, type }: Expr): string {
  const operator = WORDS.get(name) ?? (/^\W+$/.test(name) ? name : undefined);
  if (operator !== undefined && args.length === 2) return `(${describeAll(args, ` ${operator} `)})`;
  const inner = describeAll(args);
  if (name === RELABEL) return inner;
  if (name === CAST) return `${inner}::${type.title}`;
  return name === 'not' ? `NOT ${inner}` : name === 'is null' ? `(${inner} IS NULL)` : `${name}(${inner})`;
}
