import pg from 'pg';
import type { Entrant } from '../measure/contest.ts';
import { cycle } from '../workload/random.ts';
import { type AccountKey, ACCOUNTS_IN_A_BRANCH, type Bank, OPENING_BALANCE, type Transfer } from '../workload/bank.ts';
import { range } from '../workload/workload.ts';
import { Postgres } from './postgres.ts';

const POOL_SIZES = [4, 8, 16, 32];
/** A serialization failure, and a deadlock. */
const RETRIED = ['40001', '40P01'];

const READ = 'select balance from account where branch = $1 and no = $2';
const WRITE = 'update account set balance = $3 where branch = $1 and no = $2';
const FUNCTION = `
  create function transfer(b1 int, n1 int, b2 int, n2 int, amount int) returns void language plpgsql as $$
  declare payer int; payee int;
  begin
    select balance into payer from account where branch = b1 and no = n1;
    select balance into payee from account where branch = b2 and no = n2;
    if payer < amount then return; end if;
    update account set balance = payer - amount where branch = b1 and no = n1;
    update account set balance = payee + amount where branch = b2 and no = n2;
  end $$`;

function run(client: pg.Client, text: string, ...values: number[]): Promise<pg.QueryArrayResult<number[]>> {
  return client.query({ name: text, text, values, rowMode: 'array' });
}

/** Two round trips, by pipelining: the begin with the reads, and the writes with the commit. */
async function transferInClient(client: pg.Client, { from, to, amount }: Transfer): Promise<void> {
  const [, ...found] = await Promise.all([
    run(client, 'begin'),
    run(client, READ, from.branch, from.no),
    run(client, READ, to.branch, to.no),
  ]).catch(async (error: unknown) => {
    await run(client, 'rollback');
    throw error;
  });
  const [payer, payee] = found.map(({ rows }) => rows[0][0]);
  const writes =
    payer < amount
      ? []
      : [
          run(client, WRITE, from.branch, from.no, payer - amount),
          run(client, WRITE, to.branch, to.no, payee + amount),
        ];
  // After a failed write, the commit rolls back.
  await Promise.all([...writes, run(client, 'commit')]);
}

async function retrying(attempt: () => Promise<unknown>): Promise<unknown> {
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof pg.DatabaseError && RETRIED.includes(error.code!))) throw error;
    }
  }
}

/** Lends each connection to one transaction at a time. */
function pooled(clients: readonly pg.Client[]): Bank['transfer'] {
  const idle = [...clients];
  const waiting: ((client: pg.Client) => void)[] = [];
  return async (transfer) => {
    const client = idle.pop() ?? (await new Promise<pg.Client>((resolve) => waiting.push(resolve)));
    try {
      return await retrying(() => transferInClient(client, transfer));
    } finally {
      if (waiting.length > 0) waiting.shift()!(client);
      else idle.push(client);
    }
  };
}

/** A call is a whole transaction, so many can be in flight on one connection. */
function stored(clients: readonly pg.Client[]): Bank['transfer'] {
  const nextClient = cycle(clients);
  return ({ from, to, amount }) =>
    retrying(() =>
      run(nextClient(), 'select transfer($1, $2, $3, $4, $5)', from.branch, from.no, to.branch, to.no, amount),
    );
}

/** Accounts in an unlogged table, with room on each page for updates in place, and every transaction serializable. */
export class PostgresBank {
  private readonly postgres: Postgres;
  private readonly clients: readonly pg.Client[];

  private constructor(postgres: Postgres, clients: readonly pg.Client[]) {
    this.postgres = postgres;
    this.clients = clients;
  }

  static async open(branches: number): Promise<PostgresBank> {
    const postgres = await Postgres.start();
    await postgres.run(`
      create unlogged table account (branch int, no int, balance int not null, primary key (branch, no))
        with (fillfactor = 70);
      insert into account select branch, no, ${OPENING_BALANCE}
        from generate_series(1, ${branches}) branch, generate_series(1, ${ACCOUNTS_IN_A_BRANCH}) no order by 1, 2;
      ${FUNCTION}`);
    await postgres.run('vacuum (freeze, analyze)');
    const options = '-c default_transaction_isolation=serializable -c deadlock_timeout=10ms';
    const clients = range(Math.max(...POOL_SIZES)).map(
      () => new pg.Client({ ...postgres.address, options, pipeline: true }),
    );
    await Promise.all(clients.map((client) => client.connect()));
    return new PostgresBank(postgres, clients);
  }

  /** The application decides between the reads and the writes, as it does with firngrid. */
  get interactive(): Entrant<Bank> {
    return this.entrant('PostgreSQL, serializable', POOL_SIZES, pooled);
  }

  get inFunction(): Entrant<Bank> {
    return this.entrant('PostgreSQL, serializable, PL/pgSQL', [1, 2, 4], stored);
  }

  async close(): Promise<void> {
    await Promise.all(this.clients.map((client) => client.end()));
    await this.postgres.close();
  }

  private entrant(name: string, sizes: readonly number[], over: typeof pooled): Entrant<Bank> {
    const value = async (text: string, ...values: number[]): Promise<number> =>
      Number((await run(this.clients[0], text, ...values)).rows[0][0]);
    const balance = ({ branch, no }: AccountKey): Promise<number> => value(READ, branch, no);
    const total = (): Promise<number> => value('select sum(balance) from account');
    const tunings = sizes.map((size) => ({
      name: `pool of ${size}`,
      client: { transfer: over(this.clients.slice(0, size)), balance, total },
    }));
    return { name, servers: [this.postgres.server], tunings };
  }
}
