import { inspect } from 'node:util';
import type { Logger } from 'pino';
import type { SlowRequest } from '../../node/observation/activity.ts';
import { describeAccess } from '../../plan/access-path.ts';
import type { TableModel } from '../../schema/model.ts';
import { ASK, MUTATE, type Mutation, OUTCOME, type Request } from '../../wire/requests.ts';
import { isTransactionStep, TRANSACT } from '../../wire/transactions.ts';
import { describePlan } from './describe-plan.ts';
import { nameIn } from './names.ts';
import type { StatementRun } from './statement-runs.ts';

/** When a node is overloaded every request is slow, and logging them all would add to the load. */
const MOST_A_SECOND = 10;
const LONGEST_TEXT = 2000;

type Fields = Record<string, string | number | undefined>;

/** Logs slow requests by their shape. Users' values appear only if `showsValues`, and error messages never. */
export class SlowLog {
  /** Those that were left out too. */
  count: number = 0;
  private readonly logger: Logger;
  private readonly showsValues: boolean;
  private loggedThisSecond: number = 0;
  private leftOut: number = 0;

  constructor(logger: Logger, showsValues: boolean) {
    this.logger = logger;
    this.showsValues = showsValues;
  }

  /** The request may be one that was refused as malformed. */
  request({ request, plan, outcome, elapsedMs }: SlowRequest, tables: readonly TableModel[]): void {
    this.add(elapsedMs, () => ({
      kind: nameIn(ASK, request[0]),
      outcome: nameIn(OUTCOME, outcome),
      ...(request[0] === ASK.write && writeFields(request, tables)),
      ...(request[0] === ASK.call && outcome === OUTCOME.ok && { query: request[4][0] }),
      ...(plan !== undefined && {
        table: plan.table.name,
        access: request[0] === ASK.get ? 'key' : describeAccess(plan.table, plan.plan).access,
        query: clipped(describePlan(plan.table, plan.plan)),
      }),
      values: this.showsValues ? clipped(valuesOf(request)) : undefined,
    }));
  }

  statement(run: StatementRun): void {
    this.add(run.elapsedMs, () => ({ kind: 'sql', query: clipped(run.describe(this.showsValues)) }));
  }

  private add(elapsedMs: number, fields: () => Fields): void {
    this.count++;
    if (this.loggedThisSecond === MOST_A_SECOND) {
      this.leftOut++;
      return;
    }
    if (this.loggedThisSecond++ === 0) setTimeout(() => this.endSecond(), 1000).unref();
    this.logger.warn({ ms: Math.round(elapsedMs * 10) / 10, ...fields() }, 'slow query');
  }

  private endSecond(): void {
    if (this.leftOut > 0) this.logger.warn({ count: this.leftOut }, 'more slow queries in the last second');
    this.loggedThisSecond = this.leftOut = 0;
  }
}

function writeFields(
  [, , , at, write]: Extract<Request, readonly [typeof ASK.write, ...unknown[]]>,
  tables: readonly TableModel[],
): Fields {
  const partition = Number.isInteger(at) ? at : undefined;
  if (!Array.isArray(write)) return { partition };
  if (isTransactionStep(write)) return { partition, query: `transaction: ${nameIn(TRANSACT, write[0])}` };
  const [table, rows] = subjectOf(write);
  return {
    partition,
    table: tables.find(({ index }) => index === table)?.name,
    query: nameIn(MUTATE, write[0]),
    rows: Array.isArray(rows) ? rows.length : undefined,
  };
}

function subjectOf(mutation: Mutation): readonly unknown[] {
  const first = mutation[0] === MUTATE.insert ? mutation[1]?.[0] : mutation[1];
  return Array.isArray(first) ? first : [first];
}

function valuesOf(request: Request): string {
  const values = request[0] === ASK.get ? { keys: request[3], parameters: request[4] } : request.at(4);
  return inspect(values, { depth: 4, maxArrayLength: 16, maxStringLength: 200, breakLength: Infinity, compact: true });
}

function clipped(text: string): string {
  return text.length > LONGEST_TEXT ? `${text.slice(0, LONGEST_TEXT).toWellFormed()}…` : text;
}
