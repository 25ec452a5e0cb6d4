import pg from 'pg';
import type { Entrant } from '../measure/contest.ts';
import { type Basket, OPENING_CENTS, priceOf, type Till } from '../workload/checkout.ts';
import { cycle } from '../workload/random.ts';
import { range } from '../workload/workload.ts';
import { Postgres } from './postgres.ts';

const POOL_SIZES = [1, 2, 4, 8];
const TABLES = ['product', 'account', 'orders', 'line'];

const FOREIGN_KEYS = `
  alter table checked.orders add foreign key (customer_id) references checked.account;
  alter table checked.line add foreign key (customer_id, order_no) references checked.orders,
    add foreign key (product_id) references checked.product`;

/** The account's row lock orders a customer's checkouts, so read committed is enough. */
function tablesIn(schema: string): string {
  return `
    create schema ${schema};
    create unlogged table ${schema}.product (id int, name text not null, price int not null, grams int not null,
      primary key (id) include (price));
    create unlogged table ${schema}.account (customer_id int primary key, balance int not null,
      order_count int not null default 0) with (fillfactor = 70);
    create unlogged table ${schema}.orders (customer_id int, no int, total int not null,
      placed_at timestamptz not null default now(), primary key (customer_id, no) );
    create unlogged table ${schema}.line (customer_id int, order_no int, no int, product_id int not null,
      qty int not null check (qty > 0), price int not null, primary key (customer_id, order_no, no));

    create function ${schema}.checkout(customer int, ids int[], qtys int[], out no int, out total int, out balance int)
    language plpgsql as $$
    declare prices int[]; listed int;
    begin
      if cardinality(ids) = 0 then raise exception 'the basket is empty'; end if;
      select array_agg(p.price), sum(p.price * item.qty) into prices, listed
        from unnest(ids, qtys) item (id, qty), lateral (select price from ${schema}.product where id = item.id offset 0) p;
      if cardinality(prices) is distinct from cardinality(ids) then raise exception 'there is no such product'; end if;
      total := case when listed >= 10000 then listed - listed / 10 else listed end;
      update ${schema}.account a set balance = a.balance - total, order_count = a.order_count + 1
        where customer_id = customer returning a.order_count, a.balance into strict no, balance;
      if balance < 0 then raise exception 'the account is % cents short', -balance; end if;
      insert into ${schema}.orders (customer_id, no, total) values (customer, no, total);
      insert into ${schema}.line select customer, checkout.no, item.at, item.id, item.qty, item.price
        from unnest(ids, qtys, prices) with ordinality item (id, qty, price, at);
    end $$;`;
}

/** A call is a whole transaction, so many can be in flight on one connection. */
function tillOver(schema: string, clients: readonly pg.Client[]): Till {
  const nextClient = cycle(clients);
  const text = `select * from ${schema}.checkout($1, $2, $3)`;
  const linesText = `select product_id, qty, price from ${schema}.line where customer_id = $1 and order_no = $2 order by no`;
  return {
    async checkout({ customerId, items }) {
      const values = [
        customerId,
        `{${items.map(({ productId }) => productId).join()}}`,
        `{${items.map(({ qty }) => qty).join()}}`,
      ];
      return (await nextClient().query({ name: schema, text, values })).rows[0];
    },
    lines: async (...values) => (await clients[0].query({ text: linesText, values, rowMode: 'array' })).rows,
  };
}

/** The checkout in PL/pgSQL over unlogged tables: with the example's foreign keys, and with none. */
export class PostgresTill {
  private readonly postgres: Postgres;
  private readonly clients: readonly pg.Client[];

  private constructor(postgres: Postgres, clients: readonly pg.Client[]) {
    this.postgres = postgres;
    this.clients = clients;
  }

  static async open(orders: readonly Basket[]): Promise<PostgresTill> {
    const postgres = await Postgres.start();
    const listed = (values: readonly number[]): string => `'{${values.join()}}'::int[]`;
    const lines = orders.flatMap(({ customerId, items }) =>
      items.map(({ productId, qty }, at) => [customerId, 1, at + 1, productId, qty, priceOf(productId)]),
    );
    await postgres.run(`${tablesIn('checked')} ${tablesIn('unchecked')}
      insert into checked.product select id, 'product ' || id, price, 500
        from unnest(${listed(orders.map((_, at) => priceOf(at + 1)))}) with ordinality listed (price, id);
      insert into checked.account select id, ${OPENING_CENTS}, 1 from generate_series(1, ${orders.length}) id;
      insert into checked.orders select id, 1, 0 from generate_series(1, ${orders.length}) id;
      insert into checked.line select * from unnest(${lines[0].map((_, at) => listed(lines.map((line) => line[at]))).join()});
      ${TABLES.map((table) => `insert into unchecked.${table} table checked.${table};`).join('')}
      ${FOREIGN_KEYS}`);
    await postgres.run('vacuum (freeze, analyze)');
    const clients = range(Math.max(...POOL_SIZES)).map(() => new pg.Client({ ...postgres.address, pipeline: true }));
    await Promise.all(clients.map((client) => client.connect()));
    return new PostgresTill(postgres, clients);
  }

  entrant(hasForeignKeys: boolean): Entrant<Till> {
    const tunings = POOL_SIZES.map((size) => ({
      name: `pool of ${size}`,
      client: tillOver(hasForeignKeys ? 'checked' : 'unchecked', this.clients.slice(0, size)),
    }));
    const name = `PostgreSQL, PL/pgSQL${hasForeignKeys ? '' : ', no foreign keys'}`;
    return { name, servers: [this.postgres.server], tunings };
  }

  async close(): Promise<void> {
    await Promise.all(this.clients.map((client) => client.end()));
    await this.postgres.close();
  }
}
