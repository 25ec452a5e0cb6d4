import { GridError } from '../../base/errors.ts';
import { LIMITS } from '../../base/limits.ts';
import { describeValue } from '../../schema/value-error.ts';
import type { Transaction, TransactionOptions, TransactionTable } from '../api.ts';
import { sessionTable } from '../table.ts';
import { checkCallOptions } from '../writes/options.ts';
import type { TableParts } from '../writes/table-parts.ts';
import type { Attempt } from './attempt.ts';
import { escapeError, type Mark } from './guard.ts';
import { Session } from './session.ts';
import { abortedError, type Terms, type Transactor } from './transactor.ts';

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
export function openTransaction(session: Session, all: PartsByName): Transaction {
  return { tables: new Proxy(all, new TablesOnDemand(session)) as unknown as Transaction['tables'] };
}

/** Runs an application's transaction. `work` gets a new session for each attempt. */
export async function runTransaction<T>(
  transactor: Transactor,
  work: (session: Session) => T | PromiseLike<T>,
  options: TransactionOptions | undefined,
): Promise<T> {
  if (transactor.guard.isInside) throw escapeError('grid.transaction', 'pass tx to the code that needs it');
  const terms = termsOf(transactor, options);
  const { idempotencyKey, budget } = terms;
  if (budget.signal?.aborted) throw abortedError(budget.signal);
  // A repeat must not run the callback again, which may have effects of its own.
  const earlier = idempotencyKey === undefined ? undefined : await transactor.recall<T>(idempotencyKey, budget);
  return earlier ? earlier.result : await transactor.run(terms, (attempt) => runCallback(transactor, attempt, work));
}

async function runCallback<T>(
  transactor: Transactor,
  attempt: Attempt,
  work: (session: Session) => T | PromiseLike<T>,
): Promise<T> {
  const { guard } = transactor;
  const session = new Session(attempt);
  const mark: Mark = { isOpen: true };
  try {
    const result = await transactor.within(attempt.budget, Promise.resolve(guard.enter(mark, () => work(session))));
    const unsettled = session.end();
    if (unsettled !== undefined) await transactor.within(attempt.budget, unsettled);
    return result;
  } finally {
    session.close();
    guard.leave(mark);
  }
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
