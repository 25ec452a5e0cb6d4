import { GridError } from '../base/errors.ts';
import type { Budget, CallOptions } from '../client/cluster-link.ts';
import type { SqlAccess } from '../client/sql.ts';
import type { Attempt } from '../client/transactions/attempt.ts';
import { refuseMissingTargets } from '../client/transactions/missing-targets.ts';
import { Session } from '../client/transactions/session.ts';
import type { Generated } from '../client/writes/generated.ts';
import type { Names } from './binder/names.ts';
import { newColumn } from './binder/scope.ts';
import { bindStatement, type BoundStatement } from './binder/statement.ts';
import { fail } from './errors.ts';
import type { Column } from './expression.ts';
import { type Block, planBlock } from './planner/block.ts';
import type { Planning } from './planner/context.ts';
import { linesOf } from './planner/describe.ts';
import type { Result } from './result.ts';
import type { Select } from './select.ts';
import type { Steps } from './stages/request.ts';
import { checkBudget, Run, type RunBudget } from './stages/run.ts';
import { MomentViewpoint, TransactionViewpoint, type Viewpoint } from './stages/viewpoint.ts';
import { placed, type Statement } from './statement.ts';
import { TEXT } from './values/types.ts';
import type { Row, SqlType, Value } from './values/value.ts';
import { KeyedWrite } from './writes/keyed-write.ts';
import { TableRows } from './writes/rows.ts';
import type { Write } from './writes/write.ts';
import { Writer } from './writes/writer.ts';

export type Command = 'SELECT' | 'INSERT' | 'UPDATE' | 'DELETE' | 'EXPLAIN';

export interface RunOptions extends CallOptions, Pick<RunBudget, 'hold'> {
  /** From `Database.transaction`. Without one, a statement is a transaction of its own. */
  readonly transaction?: Session;
}

/** What the statements of one database share. */
export interface Environment extends SqlAccess {
  readonly names: Names;
  readonly steps: Steps;
  readonly generated: Generated;
}

interface Planned {
  readonly plan: Block | Writer;
  readonly wantsValues: boolean;
}

const PLAN_COLUMNS = [newColumn('QUERY PLAN', TEXT)];

/** When each transaction first ran a statement, which is its `now()`. */
const beginnings = new WeakMap<Attempt, number>();

/** A statement that has been checked, and can be run any number of times, also at once. */
export class Prepared {
  readonly statement: Statement;
  readonly command: Command;
  /** A parameter whose type nothing shows is text. */
  readonly parameters: readonly SqlType[];
  /** Undefined if it gives no rows. */
  readonly columns: readonly Column[] | undefined;
  private readonly environment: Environment;
  private readonly bound: BoundStatement;
  /** Outside a transaction, and inside one. */
  private readonly plans: (Planned | undefined)[] = [undefined, undefined];
  /** Of the schema, whose references and required columns the plans rely on. */
  private version: number = 0;

  constructor(statement: Statement, declared: readonly (SqlType | undefined)[], environment: Environment) {
    this.statement = statement;
    this.environment = environment;
    this.bound = this.bind(declared, undefined);
    const { body, isExplained, parameters } = this.bound;
    this.parameters = parameters;
    this.command = isExplained ? 'EXPLAIN' : 'command' in body ? body.command : 'SELECT';
    this.columns = isExplained ? PLAN_COLUMNS : 'command' in body ? body.returning?.columns : body.columns;
  }

  /** What PostgreSQL reports when the statement is complete. */
  tag(count: number): string {
    return this.command === 'EXPLAIN'
      ? this.command
      : `${this.command}${this.command === 'INSERT' ? ' 0' : ''} ${count}`;
  }

  checkCount(given: number): void {
    const { length } = this.parameters;
    if (given !== length)
      fail('protocolViolation', `the statement takes ${length} parameter${length === 1 ? '' : 's'}, but has ${given}`);
  }

  /** `values` must be of the types in `parameters`. All its reads show one moment, and its writes are all or nothing. */
  run(values: readonly Value[], options?: RunOptions): Promise<Result> {
    try {
      this.checkCount(values.length);
      const session = options?.transaction;
      const { link } = this.environment.transactor;
      const time = session === undefined ? link.budget(options) : session.budget(options);
      const budget: RunBudget = options?.hold === undefined ? time : { ...time, hold: options.hold };
      if (budget.signal !== undefined) checkBudget(budget, link.host.clock);
      const plan = this.planFor(values, session !== undefined);
      if (this.command === 'EXPLAIN') return Promise.resolve(resultOf(linesOf(plan.notes).map((line) => [line])));
      if (plan instanceof Writer) return this.write(plan, values, budget, session);
      if (session !== undefined)
        return session.read((version) => this.runIn(session, version, values, budget, (run) => select(plan, run)));
      const runAt = (viewpoint: Viewpoint): Run => new Run(values, viewpoint, budget, link.host.clock);
      if (plan.get?.isDirect) return plan.get.one(link, runAt(new MomentViewpoint(link))).then(resultOf);
      return link.moments.run(this, budget, (reads) => selectAlone(plan, runAt(new MomentViewpoint(reads))));
    } catch (error) {
      return Promise.reject(error);
    }
  }

  /** For a SELECT: the rows of each run. They have one viewpoint, outside any transaction, and one budget. */
  readAll(runs: readonly Run[]): Promise<(readonly Row[])[]> {
    const { plan, wantsValues } = this.planned(false);
    if (!wantsValues && (plan as Block).get?.isShared) return (plan as Block).get!.many(runs);
    return Promise.all(
      runs.map(async (run) => (await selectAlone(this.planFor(run.parameters, false) as Block, run)).rows),
    );
  }

  private write(
    writer: Writer,
    values: readonly Value[],
    budget: Budget,
    session: Session | undefined,
  ): Promise<Result> {
    const { transactor } = this.environment;
    const { link } = transactor;
    if (link.writeRefusal !== undefined) throw new GridError('READ_ONLY', link.writeRefusal);
    const { version } = this;
    const current = ({ attempt }: Session): Writer =>
      attempt.version === version ? writer : (this.planFor(values, true) as Writer);
    const work = (within: Session): Promise<Result> =>
      this.runIn(within, within.attempt.cache.version, values, budget, (run) =>
        current(within)
          .run(within.attempt, run)
          .catch((error: unknown) => Promise.reject(placed(error, this.statement))),
      );
    if (session !== undefined) return session.change(() => work(session));
    const transact = (): Promise<Result> =>
      transactor.write(budget, undefined, (attempt) => work(new Session(attempt)));
    if (writer.keyed === undefined) return transact();
    return writer.keyed.send(new Run(values, new MomentViewpoint(link), budget, link.host.clock), transact);
  }

  private runIn(
    session: Session,
    version: number,
    values: readonly Value[],
    budget: Budget,
    work: (run: Run) => Promise<Result>,
  ): Promise<Result> {
    const { attempt } = session;
    const { clock } = attempt.link.host;
    if (!beginnings.has(attempt)) beginnings.set(attempt, clock.now());
    const run = new Run(
      values,
      new TransactionViewpoint(session, this.environment.parts, version),
      budget,
      clock,
      beginnings.get(attempt),
    );
    if (version === 0 || !this.bound.joins) return work(run);
    return refuseMissingTargets(attempt, version, budget).then(() => work(run));
  }

  private planFor(values: readonly Value[], isInTransaction: boolean): Block | Writer {
    const { plan, wantsValues } = this.planned(isInTransaction);
    return wantsValues ? this.plan(this.bind(this.parameters, values), isInTransaction).plan : plan;
  }

  private planned(isInTransaction: boolean): Planned {
    const { version } = this.environment.transactor.link;
    if (version !== this.version) this.plans.fill(undefined);
    this.version = version;
    return (this.plans[Number(isInTransaction)] ??= this.plan(this.bound, isInTransaction));
  }

  private plan({ body }: BoundStatement, isInTransaction: boolean): Planned {
    const { steps, generated } = this.environment;
    // BETWEEN and its like repeat a subquery, which would double the work with each level of nesting.
    const blocks = new Map<Select, Block>();
    const planning: Planning = {
      steps,
      isInTransaction: isInTransaction || 'command' in body,
      shared: new Map(),
      wantsValues: false,
      plan(query, isNarrow) {
        if (!blocks.has(query)) blocks.set(query, planBlock(query, planning, isNarrow));
        return blocks.get(query)!;
      },
    };
    const writerOf = (write: Write): Writer => {
      const rows = new TableRows(write.view, generated);
      const keyed = isInTransaction ? undefined : KeyedWrite.of(write, rows, planning, this.environment);
      return new Writer(write, rows, planning, keyed);
    };
    const plan = 'command' in body ? writerOf(body) : planBlock(body, planning, false);

    return { plan, wantsValues: planning.wantsValues };
  }

  private bind(declared: readonly (SqlType | undefined)[], values: readonly Value[] | undefined): BoundStatement {
    try {
      return bindStatement(this.statement, this.environment.names, declared, values);
    } catch (error) {
      throw placed(error, this.statement);
    }
  }
}

async function select(plan: Block, run: Run): Promise<Result> {
  return resultOf((await plan.run([[]], run))[0]);
}

/** Outside a transaction. */
function selectAlone(plan: Block, run: Run): Promise<Result> {
  return plan.get === undefined ? select(plan, run) : plan.get.many([run]).then(([rows]) => resultOf(rows));
}

function resultOf(rows: readonly Row[]): Result {
  return { rows, count: rows.length };
}
