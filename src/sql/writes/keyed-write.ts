import { GridError } from '../../base/errors.ts';
import { hasCode } from '../../client/link/call-error.ts';
import type { Link } from '../../client/link/link.ts';
import type { SqlAccess } from '../../client/sql.ts';
import { plainWiring } from '../../client/table.ts';
import type { Channel } from '../../client/writes/channel.ts';
import { storedBatches } from '../../client/writes/row-writer.ts';
import type { Cell, Cells } from '../../schema/cell.ts';
import type { ColumnModel } from '../../schema/model.ts';
import { cellValidator } from '../../schema/values.ts';
import { type Edit, MUTATE, type Mutation, type WriteResult } from '../../wire/requests.ts';
import { type Column, type Expr, isCall } from '../expression.ts';
import { BlockContext, type Planning } from '../planner/context.ts';
import { isKnown, namedCells, namingOf } from '../planner/keyed.ts';
import type { Result } from '../result.ts';
import { evaluateAll, NO_ROW } from '../stages/evaluate.ts';
import type { Run } from '../stages/run.ts';
import { cellOf } from '../values/cells.ts';
import { negate } from '../values/integers.ts';
import type { TableRows } from './rows.ts';
import type { Change, Insert, Write } from './write.ts';

const NO_ROWS: Result = { rows: [], count: 0 };
const ONE_ROW: Result = { rows: [], count: 1 };

/** Gives undefined, or throws, for values that no mutation can express. */
type Making<T> = (run: Run) => T | undefined;

/** A statement that writes one row and need not read it first, so it is one of the typed API's mutations. */
export class KeyedWrite {
  private readonly mutationIn: Making<Mutation>;
  private readonly finish: (mutation: Mutation, result: WriteResult) => Result;
  private readonly link: Link;
  private readonly channel: Channel;

  private constructor(mutationIn: Making<Mutation>, finish: KeyedWrite['finish'], link: Link, channel: Channel) {
    this.mutationIn = mutationIn;
    this.finish = finish;
    this.link = link;
    this.channel = channel;
  }

  static of(
    write: Write,
    rows: TableRows,
    planning: Planning,
    { transactor, parts }: SqlAccess,
  ): KeyedWrite | undefined {
    const { returning } = write;
    // An expression could fail, and the row would have been written by then.
    const returned = returning?.outputs.map((of) => (of.kind === 'column' ? returning.inputs.indexOf(of.column) : -1));
    if (returned !== undefined && (write.command === 'DELETE' || returned.includes(-1))) return undefined;
    const context = new BlockContext(planning);
    const mutationIn =
      write.command === 'INSERT' ? insertOf(write, rows, context) : changeOf(write, rows, context, returned);
    if (mutationIn === undefined) return undefined;
    const finish = (mutation: Mutation, result: WriteResult): Result => {
      if (returned === undefined) return result === 0 ? NO_ROWS : ONE_ROW;
      // An insert answers with what it sent, which a column that is dropped meanwhile does not change.
      const batches = mutation[0] === MUTATE.insert ? mutation[1] : storedBatches(result);
      const values = rows.valuesOf(batches[0][1][0]);
      return { rows: [returned.map((at) => values[at])], count: 1 };
    };
    const { channel } = plainWiring(
      transactor,
      Object.values(parts).find(({ view }) => view === write.view)!,
    );
    return new KeyedWrite(mutationIn, finish, transactor.link, channel);
  }

  /** `transact` runs the statement as any other. Only that can tell whether a bad value is an error, and which. */
  send(run: Run, transact: () => Promise<Result>): Promise<Result> {
    const mutation = this.tryMutation(run);
    if (mutation === undefined) return transact();
    return this.channel
      .write({ mutation, budget: run.budget, idempotencyKey: undefined, filter: undefined }, (result) =>
        this.finish(mutation, result),
      )
      .catch((error: unknown) => {
        if (hasCode(error, 'NOT_FOUND')) return NO_ROWS;
        if (hasCode(error, 'INVALID_ROW')) return transact();
        throw error;
      });
  }

  private tryMutation(run: Run): Mutation | undefined {
    try {
      const mutation = this.mutationIn(run);
      return mutation && this.link.version > 0 ? this.link.schema!.fit(mutation) : mutation;
    } catch (error) {
      if (error instanceof GridError) return undefined;
      throw error;
    }
  }
}

function insertOf(insert: Insert, rows: TableRows, context: BlockContext): Making<Mutation> | undefined {
  const { view, lists, onConflict } = insert;
  if (lists?.length !== 1 || onConflict !== undefined || !lists[0].every(isKnown)) return undefined;
  const values = context.evaluators(lists[0]);
  return (run) => {
    const cells = rows.proposed(insert, evaluateAll(values, NO_ROW, run), 0);
    return [MUTATE.insert, [[view.table.index, [cells]]], false];
  };
}

function changeOf(
  change: Change,
  rows: TableRows,
  context: BlockContext,
  returned: readonly number[] | undefined,
): Making<Mutation> | undefined {
  const { command, view, source, assigned, defaulted, keyLocation } = change;
  const { table } = view;
  const { sources, conditions } = source.from;
  const [target] = sources;
  if (sources.length > 1 || target.kind !== 'table' || keyLocation !== undefined || defaulted.length > 0)
    return undefined;
  const places = new Map(target.columns.map((column, at) => [column, { path: [], column: view.columns[at] }]));
  const naming = namingOf({ kind: 'tree', root: view, places, joined: [] }, conditions);
  if (naming === undefined || naming.unique !== undefined || conditions.length > table.key.length) return undefined;
  const editors = assigned.map((position, at) => {
    const value = source.outputs[table.key.length + at];
    if (!isKnown(value)) return incrementOf(value, target.columns[position], view.columns[position], context);
    const evaluate = context.evaluator(value);
    return (run: Run): Edit => [view.columns[position].index, 'set', rows.cellOf(position, evaluate(NO_ROW, run))];
  });
  if (!editors.every((editor) => editor !== undefined)) return undefined;
  const returning = returned?.map((at) => view.columns[at].index) ?? false;
  const keyIn: Making<Cells> = namedCells(table, naming, context);
  return (run) => {
    const key = keyIn(run);
    if (key === undefined) return undefined;
    if (command === 'DELETE') return [MUTATE.delete, table.index, { key }];
    const edits = editors.map((editor) => editor(run));
    if (!edits.every((edit) => edit !== undefined)) return undefined;
    return [MUTATE.update, table.index, { key }, edits, returning];
  };
}

/** For `column = column + amount`, or minus, in exact arithmetic. */
function incrementOf(value: Expr, own: Column, column: ColumnModel, context: BlockContext): Making<Edit> | undefined {
  const sum = isCall(value, `modifier ${own.modifier}`) ? value.args[0] : value;
  const isMinus = isCall(sum, '-');
  if ((!isMinus && !isCall(sum, '+')) || sum.args.length !== 2 || !['integer', 'numeric'].includes(sum.type.family))
    return undefined;
  const [left, right] = sum.args;
  if (left.kind !== 'column' || left.column !== own || !isKnown(right)) return undefined;
  const [evaluate, accepts] = [context.evaluator(right), cellValidator(column)];
  return (run) => {
    const given = cellOf(evaluate(NO_ROW, run), column.type) as number | bigint | undefined;
    const amount: Cell | undefined = given !== undefined && isMinus ? negate(given) : given;
    return amount !== undefined && accepts(amount) ? [column.index, 'add', amount] : undefined;
  };
}
