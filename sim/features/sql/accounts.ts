import { loadModule } from 'libpg-query';
import type { Grid, SqlCall } from '../../../src/client/api.ts';
import { hasCode } from '../../../src/client/link/call-error.ts';
import { dimension, fact, t } from '../../../src/schema/index.ts';
import { Database, type Query } from '../../../src/sql/database.ts';
import { checkTotals } from '../../checkers/totals.ts';
import type { Dice } from '../../world/dice.ts';
import type { Feature } from '../feature.ts';
import { featureOf } from '../transactions/activity.ts';
import { type Job, loading, type Play, type Race } from '../transactions/play.ts';

// Loading takes real time, which must not pass inside a trial.
await loadModule();

const START = 10;

/** Each finds all the money, in more than one stage. */
const COUNTS = {
  subqueries: 'select (select sum(balance) from account) + (select sum(reserve) from branch) as cash',
  union: `select sum(part) as cash from (
    select balance as part from account where id % 2 = 0 union all
    select reserve from branch union all
    select balance from account where id % 2 = 1) parts`,
  'left join': `select sum(reserve + coalesce(held, 0)) as cash from branch
    left join (select branch_id, sum(balance) as held from account group by 1) sums on branch_id = id`,
  'correlated subquery': `select sum(reserve + coalesce((select sum(balance) from account where branch_id = b.id), 0)) as cash
    from branch b`,
};

/** A pipeline's reads: the first shares one request among its keys, and the second cannot. */
const BALANCE = 'select balance from account join branch b on b.id = branch_id where account.id = $1';
const RESERVE = 'select reserve from branch where id = $1 and id >= $1';

export const SQL: Feature = featureOf('sql', 0.1, ({ dice }) => new Accounts(dice));

/** SQL statements move money between partitions, and queries of several stages must find all of it. */
class Accounts implements Play {
  readonly tables: Play['tables'];
  private readonly dice: Dice;
  private readonly branches: number;
  private readonly accounts: readonly number[];
  private readonly databases: Map<Grid, Promise<Database>> = new Map();

  constructor(dice: Dice) {
    this.dice = dice;
    this.branches = dice.int(1, 3);
    this.accounts = [...Array(dice.int(3, 6)).keys()];
    this.tables = {
      branch: dimension({ columns: { id: t.int(), reserve: t.int() }, key: ['id'] }),
      account: fact({
        columns: { id: t.int(), branch_id: t.int(), balance: t.int() },
        key: ['id'],
        // By its branch, an account is found through a locator, and moves when it is given to another.
        partitionBy: [dice.chance(0.3) ? 'branch_id' : 'id'],
        references: { branch: { to: 'branch', by: ['branch_id'] } },
      }),
    };
  }

  load(): Job {
    const { branches, accounts } = this;
    return loading(async ({ sql, options }) => {
      await sql('insert into branch select id, $1 from generate_series(0, $2 - 1) id', [START, branches], options);
      await sql(
        'insert into account select id, id % $1, $2 from unnest($3::int[]) id',
        [branches, START, accounts],
        options,
      );
    });
  }

  drawRace(): Race {
    const { dice } = this;
    const [hot, ...others] = dice.shuffled(this.accounts);
    const pair = (): number[] => dice.shuffled([hot, dice.pick(others)]);
    const write = (): Job =>
      dice.pick([() => this.sweep(pair()), () => this.deposit(pair()), () => this.rehome(hot)])();
    return {
      transaction: write,
      rival: write,
      witness: () => (dice.chance(0.3) ? this.countTogether() : this.count()),
    };
  }

  audit(): Job[] {
    return [this.count(), this.countTogether()];
  }

  /** It conserves money only if the balance that it reads is the one that it replaces. */
  private sweep([to, from]: number[]): Job {
    const text = `update account set balance = balance + case id when $1 then 1 else -1 end *
      (select balance / 2 + 1 from account where id = $2) where id in ($1, $2)`;
    return {
      text: `sweep half of account ${from} into ${to}`,
      writes: true,
      run: ({ sql, options }) => sql(text, [to, from], options),
    };
  }

  /** A statement that fails after it has changed a row must leave the transaction as it was. */
  private deposit([from, other]: number[]): Job {
    const [amount, stumbles] = [this.dice.int(1, 5), this.dice.chance(0.3)];
    const stumble = (sql: SqlCall): Promise<unknown> =>
      sql('update account set balance = nullif(id, $1) + 100 where id in ($2, $1)', [from, other]).catch(
        (error: unknown) => {
          if (!hasCode(error, 'INVALID_ROW')) throw error;
        },
      );
    return {
      text: `move ${amount} from account ${from} to its branch`,
      writes: true,
      run: (caller) =>
        caller.transact(async (_, sql) => {
          const [{ branch_id: branch }] = await sql(
            'update account set balance = balance - $2 where id = $1 returning branch_id',
            [from, amount],
          );
          if (stumbles) await stumble(sql);
          await caller.dally();
          await sql('update branch set reserve = reserve + $2 where id = $1', [branch, amount]);
        }),
    };
  }

  private rehome(id: number): Job {
    const branch = this.dice.int(0, this.branches - 1);
    const text = this.dice.pick([
      'insert into account values ($1, $2, 0) on conflict (id) do update set branch_id = excluded.branch_id',
      'update account set branch_id = $2 where id = $1',
    ]);
    return {
      text: `give account ${id} to branch ${branch}`,
      writes: true,
      run: ({ sql, options }) => sql(text, [id, branch], options),
    };
  }

  private count(): Job {
    const [name, text] = this.dice.pick(Object.entries(COUNTS));

    return {
      text: `count the money in SQL, by ${name}`,
      writes: false,
      run: async ({ sql, options }) =>
        // A sum of sums is numeric, and so comes as a string.
        this.checkCash(name, Number((await sql(text, [], options))[0].cash)),
    };
  }

  /** As a PostgreSQL connection runs the reads of a pipeline. */
  private countTogether(): Job {
    const { databases } = this;
    return {
      text: 'count the money in SQL, by a query for each row',
      writes: false,
      run: async ({ grid, options }) => {
        if (!databases.has(grid)) databases.set(grid, Database.of(grid));
        const database = await databases.get(grid)!;
        const each = (text: string, ids: readonly number[]): Query[] =>
          ids.map((id) => ({ prepared: database.prepareText(text), values: [id] }));
        const queries = [...each(BALANCE, this.accounts), ...each(RESERVE, [...Array(this.branches).keys()])];
        const amounts = (await database.readTogether(this, queries, options)).flat(2) as number[];
        this.checkCash(
          'queries that run together',
          amounts.reduce((sum, amount) => sum + amount, 0),
        );
      },
    };
  }

  private checkCash(read: string, cash: number): void {
    checkTotals(read, { cash }, {}, { cash: START * (this.branches + this.accounts.length), gold: 0, silver: 0 });
  }
}
