import { GridError } from '../base/errors.ts';
import type { SqlAccess, SqlRows, SqlRunner } from '../client/sql.ts';
import { checkCallOptions } from '../client/writes/options.ts';
import type { UntypedRow } from '../schema/rows.ts';
import { describeValue } from '../schema/value-error.ts';
import { Database } from './database.ts';
import type { Column } from './expression.ts';
import type { Prepared } from './prepared.ts';
import type { Result } from './result.ts';
import { fromJavaScript, javaScriptReader } from './values/javascript.ts';

const OPTIONS = ['signal', 'timeoutMs'];

type Finisher = (result: Result) => SqlRows;

/** What `grid.sql` does: JavaScript's values in, and objects out. */
export async function openRunner(access: SqlAccess): Promise<SqlRunner> {
  const database = await Database.over(access);
  const finishers = new WeakMap<Prepared, Finisher>();
  return (text, given = [], options, transaction) => {
    try {
      if (typeof text !== 'string') throw refusal('the text of a statement', text);
      if (!Array.isArray(given)) throw refusal('an array of parameters', given);
      if (options !== undefined) checkCallOptions('sql', OPTIONS, options);
      const prepared = database.prepareText(text);
      prepared.checkCount(given.length);
      const values = prepared.parameters.map((type, at) => fromJavaScript(given[at], type, at + 1));
      let finish = finishers.get(prepared);
      if (finish === undefined) finishers.set(prepared, (finish = finisherFor(prepared.columns ?? [])));
      return prepared.run(values, transaction === undefined ? options : { ...options, transaction }).then(finish);
    } catch (error) {
      return Promise.reject(error);
    }
  };
}

function refusal(expected: string, given: unknown): GridError {
  return new GridError('INVALID_QUERY', `sql: expected ${expected}, got ${describeValue(given)}`);
}

function finisherFor(columns: readonly Column[]): Finisher {
  const names = propertyNames(columns);
  const readers = columns.map(({ type }) => javaScriptReader(type));
  // A copy of this has every property already, even one named __proto__.
  const blank: UntypedRow = Object.fromEntries(names.map((name) => [name, null]));
  return ({ rows, count }) => {
    const objects = rows.map((row) => {
      const object: Record<string, unknown> = { ...blank };
      for (let at = 0; at < names.length; at++) object[names[at]] = readers[at](row[at]);
      return object;
    });
    return Object.defineProperty(objects, 'count', { value: count }) as SqlRows;
  };
}

/** An object cannot have a name twice, so a repeat gets a number: `id`, `id_1`. */
export function propertyNames(columns: readonly Column[]): string[] {
  const taken = new Set(columns.map(({ name }) => name));
  const repeats = new Map<string, number>();
  return columns.map(({ name }) => {
    let repeat = repeats.get(name) ?? 0;
    while (repeat > 0 && taken.has(`${name}_${repeat}`)) repeat++;
    repeats.set(name, repeat + 1);
    return repeat === 0 ? name : `${name}_${repeat}`;
  });
}
