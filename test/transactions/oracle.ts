import { codeOf, Oracle, type Outcome, Refusal } from '../differential/oracle.ts';
import { listed } from '../differential/sql-values.ts';
import type { Call, Table } from '../differential/world.ts';

const DEFERRED_CODES = ['DUPLICATE_KEY', 'MISSING_REFERENCE', 'STILL_REFERENCED'];

/** Answers calls inside a PostgreSQL transaction, with unique constraints and foreign keys deferred to its end. */
export class TransactionOracle extends Oracle {
  override async reset(tables: readonly Table[]): Promise<void> {
    await this.db.exec('rollback');
    await super.reset(tables);
    for (const { name, unique = [] } of tables) {
      for (const { columns } of unique) {
        await this.db.exec(`alter table ${name} add unique (${listed(columns)}) deferrable initially deferred`);
      }
    }
  }

  async begin(): Promise<void> {
    await this.db.exec('begin');
  }

  override async answer(call: Call): Promise<Outcome> {
    await this.db.exec('savepoint call');
    const outcome = await super.answer(call);
    await this.db.exec('codes' in outcome ? 'rollback to call' : 'release call');
    return outcome;
  }

  /** Undefined if it commits. A transaction may break several rules, and the grid may then name any of their kind. */
  async commit(): Promise<readonly string[] | undefined> {
    return this.db.exec('commit').then(
      () => undefined,
      (error) => (DEFERRED_CODES.includes(codeOf(error, false)) ? DEFERRED_CODES : Promise.reject(error)),
    );
  }

  protected override async apply(statements: readonly string[]): Promise<void> {
    if (statements.length === 0) return;
    await this.db.exec(statements.join(';\n')).catch((error) => Promise.reject(new Refusal([codeOf(error, false)])));
  }
}
