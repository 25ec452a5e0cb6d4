import { GridError } from '../../base/errors.ts';
import { LIMITS } from '../../base/limits.ts';
import { describeValue } from '../../schema/value-error.ts';
import type { Transaction, TransactionOptions, TransactionTable } from '../api.ts';
import type { SqlCall } from '../sql.ts';
import { sessionTable } from '../table.ts';
import { checkCallOptions } from '../writes/options.ts';
import type { TableParts } from '../writes/table-parts.ts';
import type { Attempt } from './attempt.ts';
import { escapeError, type Mark } from './guard.ts';
import { Session } from './session.ts';
import type { Terms, Transactor } from './transactor.ts';

const OPTIONS = ['signal', 'timeoutMs', 'idempotencyKey', 'maxAttempts'];
const DEFAULT_ATTEMPTS = 50;

/** A grid's tables by name, with no prototype. */
export type PartsByName = Readonly<Record<string, TableParts>>;

/** Opens a table when it is first asked for, since a schema may have a thousand and a transaction use one. */
class TablesOnDemand implements ProxyHandler<PartsByName> {
  private readonly session: Session;
  private readonly opened: Map<TableParts, TransactionTable> = new Map();

  constructor(session: Session) {
    this.session = session;
  }

  get(all: PartsByName, name: string): TransactionTable | undefined {
    const parts = all[name];
    if (parts === undefined) return undefined;
    let table = this.opened.get(parts);
    if (table === undefined) this.opened.set(parts, (table = sessionTable(this.session, parts)));
    return table;
  }

  set(): boolean {
    return false;
  }
}

/** The `tx` of one session. */
export function openTransaction(session: Session, all: PartsByName, sql: SqlCall): Transaction {
  return { tables: new Proxy(all, new TablesOnDemand(session)) as unknown as Transaction['tables'], sql };
}

/** Runs an application's transaction. `work` gets a new session for each attempt. */
export function runTransaction<T>(
  transactor: Transactor,
  work: (session: Session) => T | PromiseLike<T>,
  options: TransactionOptions | undefined,
): Promise<T> {
  try {
    if (transactor.guard.isInside) throw escapeError('grid.transaction', 'pass tx to the code that needs it');
    const terms = termsOf(transactor, options);
    const { idempotencyKey, budget } = terms;
    const run = (): Promise<T> => transactor.run(terms, (attempt) => runCallback(transactor, attempt, work));
    if (idempotencyKey === undefined) return run();
    // A repeat must not run the callback again, which may have effects of its own.
    return transactor.recall<T>(idempotencyKey, budget).then((earlier) => (earlier ? earlier.result : run()));
  } catch (error) {
    return Promise.reject(error);
  }
}

/** Settles once the callback and all its writes have, or the budget has run out. */
function runCallback<T>(
  transactor: Transactor,
  attempt: Attempt,
  work: (session: Session) => T | PromiseLike<T>,
): Promise<T> {
  const { guard } = transactor;
  const session = new Session(attempt);
  const mark: Mark = { isOpen: true };
  return new Promise((resolve, reject) => {
    const end = (): void => {
      if (!mark.isOpen) return;
      stopWatching();
      session.close();
      guard.leave(mark);
    };
    const fail = (error: unknown): void => {
      end();
      reject(error);
    };
    const succeed = (result: T): void => {
      const unsettled = session.end();
      if (unsettled !== undefined) return void unsettled.then(() => succeed(result), fail);
      end();
      resolve(result);
    };
    const stopWatching = transactor.watch(attempt.budget, fail);
    try {
      Promise.resolve(guard.enter(mark, work, session)).then(succeed, fail);
    } catch (error) {
      fail(error);
    }
  });
}

function termsOf({ link }: Transactor, options: TransactionOptions | undefined): Terms {
  const key = checkCallOptions('transaction', OPTIONS, options);
  const maxAttempts = options?.maxAttempts ?? DEFAULT_ATTEMPTS;
  if (!Number.isSafeInteger(maxAttempts) || maxAttempts < 1) {
    const cause = `maxAttempts must be a whole number from 1, got ${describeValue(maxAttempts)}`;
    throw new GridError('INVALID_QUERY', `transaction: ${cause}`);
  }
  return {
    budget: link.budget(options),
    idempotencyKey: key === undefined ? undefined : `transaction:${key}`,
    maxAttempts,
    outlook: 'loose',
    mostResultBytes: LIMITS.transactionResultBytes,
  };
}
