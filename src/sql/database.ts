import { loadModule } from 'libpg-query';
import { LIMITS } from '../base/limits.ts';
import type { Grid, TransactionOptions } from '../client/api.ts';
import { accessBehind, type SqlAccess } from '../client/sql.ts';
import type { Session } from '../client/transactions/session.ts';
import { runTransaction } from '../client/transactions/transaction.ts';
import { freshValues } from '../client/writes/generated.ts';
import type { TableView } from '../plan/view.ts';
import { type Extension, Names } from './binder/names.ts';
import { fail, SqlError } from './errors.ts';
import { type Environment, Prepared } from './prepared.ts';
import { Recent } from './recent.ts';
import { placed, splitStatements, type Statement } from './statement.ts';
import type { SqlType } from './values/value.ts';

const MOST_CACHED = 1024;
/** In characters of SQL, or of plans as JSON. */
const MOST_CACHED_LENGTH = 1024 * 1024;

/** A grid as SQL sees it. It keeps nothing of any one user, so one serves any number of connections. */
export class Database {
  readonly views: ReadonlyMap<string, TableView>;
  private readonly environment: Environment;
  private readonly statements: Recent<readonly Statement[]> = new Recent(MOST_CACHED, MOST_CACHED_LENGTH);
  private readonly byText: Recent<Prepared> = new Recent(MOST_CACHED, MOST_CACHED_LENGTH);
  /** The last way in which each was prepared. */
  private readonly prepared: WeakMap<Statement, { declared: readonly (SqlType | undefined)[]; prepared: Prepared }> =
    new WeakMap();

  private constructor({ transactor, parts }: SqlAccess, extension: Extension) {
    this.views = new Map(Object.entries(parts).map(([name, { view }]) => [name, view]));
    const steps: Environment['steps'] = new Recent(LIMITS.preparedPlans, 4 * MOST_CACHED_LENGTH);
    this.environment = {
      transactor,
      parts,
      names: new Names(this.views, extension),
      steps,
      generated: freshValues(transactor.link.host),
    };
  }

  static of(grid: Pick<Grid, 'sql'>, extension?: Extension): Promise<Database> {
    return Database.over(accessBehind(grid), extension);
  }

  static async over(access: SqlAccess, extension: Extension = {}): Promise<Database> {
    await loadModule();
    return new Database(access, extension);
  }

  /** Statements of any kind, such as BEGIN or SET, which `prepare` would refuse. Repeated texts are not parsed again. */
  split(text: string): readonly Statement[] {
    return this.statements.get(text) ?? this.statements.keep(text, splitStatements(text));
  }

  /** Checks a statement and finds its types, without running it. A type that is not `declared` is inferred. */
  prepare(statement: Statement, declared: readonly (SqlType | undefined)[] = []): Prepared {
    const known = this.prepared.get(statement);
    if (known?.declared.length === declared.length && known.declared.every((type, at) => type === declared[at]))
      return known.prepared;
    const prepared = new Prepared(statement, declared, this.environment);
    this.prepared.set(statement, { declared, prepared });
    return prepared;
  }

  /** For a text that has to be exactly one statement. */
  prepareText(text: string): Prepared {
    const known = this.byText.get(text);
    if (known !== undefined) return known;
    const [statement = fail('syntaxError', 'the text has no statement'), second] = splitStatements(text);
    if (second !== undefined)
      throw placed(new SqlError('syntaxError', 'only one statement can be run at a time', second.location), second);
    return this.byText.keep(text, this.prepare(statement));
  }

  /** As `grid.transaction`. It commits when `work` resolves, and with `maxAttempts: 1` never runs it again. */
  transaction<T>(work: (transaction: Session) => Promise<T>, options?: TransactionOptions): Promise<T> {
    return runTransaction(this.environment.transactor, work, options);
  }
}
