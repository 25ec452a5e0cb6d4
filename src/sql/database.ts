import { loadModule } from 'libpg-query';
import type { Cancel } from '../base/host.ts';
import { LIMITS } from '../base/limits.ts';
import type { Grid } from '../client/api.ts';
import { accessBehind, type SqlAccess } from '../client/sql.ts';
import { Session } from '../client/transactions/session.ts';
import type { Terms } from '../client/transactions/transactor.ts';
import { freshValues } from '../client/writes/generated.ts';
import type { TableView } from '../plan/view.ts';
import { type Extension, Names } from './binder/names.ts';
import { fail, SqlError } from './errors.ts';
import { type Environment, Prepared, type RunOptions } from './prepared.ts';
import { Recent } from './recent.ts';
import { Run } from './stages/run.ts';
import { MomentViewpoint } from './stages/viewpoint.ts';
import { placed, splitStatements, type Statement } from './statement.ts';
import type { Row, SqlType, Value } from './values/value.ts';

const MOST_CACHED = 1024;
/** In characters of SQL, or of plans as JSON. */
const MOST_CACHED_LENGTH = 1024 * 1024;

export interface Query {
  readonly prepared: Prepared;
  readonly values: readonly Value[];
}

/** All that holds for one version of the schema. */
interface Edition {
  readonly views: ReadonlyMap<string, TableView>;
  readonly environment: Environment;
  readonly byText: Recent<Prepared>;
  /** The last way in which each was prepared. */
  readonly prepared: WeakMap<Statement, { declared: readonly (SqlType | undefined)[]; prepared: Prepared }>;
}

/** A grid as SQL sees it. It keeps nothing of any one user, so one serves any number of connections. */
export class Database {
  private readonly access: SqlAccess;
  private readonly extend: () => Extension;
  private readonly statements: Recent<readonly Statement[]> = new Recent(MOST_CACHED, MOST_CACHED_LENGTH);
  private known: Edition | undefined = undefined;

  private constructor(access: SqlAccess, extend: () => Extension) {
    this.access = access;
    this.extend = extend;
  }

  get views(): ReadonlyMap<string, TableView> {
    return this.edition.views;
  }

  private get edition(): Edition {
    const { transactor, parts } = this.access;
    if (this.known?.environment.parts === parts) return this.known;
    const views = new Map(Object.entries(parts).map(([name, { view }]) => [name, view]));
    const steps: Environment['steps'] = new Recent(LIMITS.preparedPlans, 4 * MOST_CACHED_LENGTH);
    const [names, generated] = [new Names(views, this.extend()), freshValues(transactor.link.host)];
    const environment = { transactor, parts, names, steps, generated };
    const byText = new Recent<Prepared>(MOST_CACHED, MOST_CACHED_LENGTH);
    return (this.known = { views, environment, byText, prepared: new WeakMap() });
  }

  static of(grid: Pick<Grid, 'sql'>, extend?: () => Extension): Promise<Database> {
    return Database.over(accessBehind(grid), extend);
  }

  static async over(access: SqlAccess, extend: () => Extension = () => ({})): Promise<Database> {
    await loadModule();
    return new Database(access, extend);
  }

  /** Statements of any kind, such as BEGIN or SET, which `prepare` would refuse. Repeated texts are not parsed again. */
  split(text: string): readonly Statement[] {
    return this.statements.get(text) ?? this.statements.keep(text, splitStatements(text));
  }

  /** Checks a statement and finds its types, without running it. A type that is not `declared` is inferred. */
  prepare(statement: Statement, declared: readonly (SqlType | undefined)[] = []): Prepared {
    const known = this.edition.prepared.get(statement);
    if (known?.declared.length === declared.length && known.declared.every((type, at) => type === declared[at]))
      return known.prepared;
    const prepared = new Prepared(statement, declared, this.edition.environment);
    this.edition.prepared.set(statement, { declared, prepared });
    return prepared;
  }

  /** For a text that has to be exactly one statement. */
  prepareText(text: string): Prepared {
    const known = this.edition.byText.get(text);
    if (known !== undefined) return known;
    const [statement = fail('syntaxError', 'the text has no statement'), second] = splitStatements(text);
    if (second !== undefined)
      throw placed(new SqlError('syntaxError', 'only one statement can be run at a time', second.location), second);
    return this.edition.byText.keep(text, this.prepare(statement));
  }

  /** The rows of some SELECTs, all at one moment. `reader` is any object that stands for whoever keeps asking. */
  readTogether(reader: object, queries: readonly Query[], options: RunOptions): Promise<(readonly Row[])[]> {
    const { link } = this.access.transactor;
    const { clock } = link.host;
    const budget = { ...link.budget(options), hold: options.hold };
    const places = new Map<Prepared, number[]>();
    queries.forEach(({ prepared }, at) => places.get(prepared)?.push(at) ?? places.set(prepared, [at]));
    return link.moments.run(reader, budget, async (reads) => {
      const viewpoint = new MomentViewpoint(reads);
      // They do not run in order, so with times of their own a later `now()` could be the earlier.
      const now = clock.now();
      const results: (readonly Row[])[] = [];
      const reading = Array.from(places, async ([prepared, own]) => {
        const found = await prepared.readAll(
          own.map((at) => new Run(queries[at].values, viewpoint, budget, clock, now)),
        );
        own.forEach((at, place) => (results[at] = found[place]));
      });
      await Promise.all(reading);
      return results;
    });
  }

  /**
   * A transaction with one attempt, which commits when `work` resolves. No user's code runs in it, so unlike
   * `grid.transaction` it does not watch for calls that escape, which would slow every promise in the process.
   */
  transaction(work: (transaction: Session) => Promise<void>): Promise<void> {
    const { transactor } = this.access;
    const budget = transactor.link.budget({ timeoutMs: LIMITS.timeoutMs });
    const terms: Terms = { budget, idempotencyKey: undefined, maxAttempts: 1, outlook: 'loose', mostResultBytes: 0 };
    return transactor.run(terms, (attempt) => {
      const session = new Session(attempt);
      let stopWatching: Cancel;
      return new Promise<void>((resolve, reject) => {
        stopWatching = transactor.watch(budget, reject);
        work(session).then(resolve, reject);
      }).finally(() => {
        stopWatching();
        session.close();
      });
    });
  }
}
