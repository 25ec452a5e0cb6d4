import { checkOptionNames, invalidOption } from '../../base/options.ts';
import type { Schema } from '../../schema/define.ts';
import type { ColumnsOf, TableName, TablesOf, Where } from '../../schema/rows.ts';
import { didYouMean } from '../../schema/suggest.ts';
import { describeValue } from '../../schema/value-error.ts';
import { validateSchema } from '../agree-schema.ts';
import type { ReferenceQuery, WithOption } from '../api-query.ts';
import type { Job, JobFunctions, JobKey, JobRow, Procedure, ProcedureTables } from './api-code.ts';

type Synchronous<Result> = [Extract<Result, PromiseLike<unknown>>] extends [never]
  ? unknown
  : 'a procedure cannot be async';

/**
 * A function that runs at the data, as one atomic write. A call's key is a value of `table`'s partition columns, and
 * `run` reaches the facts that have that value. It may be run more than once for a call, so it should have no other effects.
 */
export function procedure<S extends Schema, Key, Input = undefined, Result = void>(
  schema: S,
  table: TableName<S>,
  run: ((tables: ProcedureTables<S>, key: Key, input: Input) => Result) & Synchronous<Result>,
): Procedure<Key, Input, Result> {
  checkTable('procedure', schema, table);
  checkFunction('procedure: its third argument', run);
  return { kind: 'firngrid procedure', schema, table, run };
}

/** Map and reduce over all of a table's joined rows, at one snapshot. Keys, values and results must be plain data. */
export function job<
  S extends Schema,
  N extends TableName<S>,
  Key extends JobKey,
  Value,
  Input = undefined,
  Result = { key: Key; value: Value },
  Selected extends keyof ColumnsOf<N, TablesOf<S>> = keyof ColumnsOf<N, TablesOf<S>>,
  const With = {},
>(
  schema: S,
  table: N,
  parts: ReferenceQuery<Selected, WithOption<N, TablesOf<S>, With>> &
    JobFunctions<NoInfer<JobRow<S, N, Selected, With>>, NoInfer<Where<S, N>>, Input, Key, Value, Result>,
): Job<Input, Result> {
  checkTable('job', schema, table);
  checkOptionNames('job', parts, ['where', 'select', 'with', 'map', 'reduce', 'finish']);
  checkFunction('job: map', parts.map);
  checkFunction('job: reduce', parts.reduce);
  if (parts.finish !== undefined) checkFunction('job: finish', parts.finish);
  return { kind: 'firngrid job', schema, table, parts: parts as Job['parts'] };
}

function checkTable(caller: string, schema: Schema, table: string): void {
  validateSchema(schema);
  const { tableByName } = schema.model;
  if (tableByName.has(table)) return;
  const hint = typeof table === 'string' ? didYouMean(table, tableByName.keys()) : '';
  throw invalidOption(`${caller}: the schema has no table ${describeValue(table)}${hint}`);
}

function checkFunction(subject: string, given: unknown): void {
  if (typeof given !== 'function') throw invalidOption(`${subject} must be a function, got ${describeValue(given)}`);
  if (given.constructor.name.startsWith('Async'))
    throw invalidOption(`${subject} cannot be async: it runs at the data, where nothing needs awaiting`);
}
