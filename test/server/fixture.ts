import { openGrid } from '../../src/index.ts';
import { servePostgres } from '../../src/server/postgres/serve-postgres.ts';
import { schemaFromSql } from '../../src/sql/index.ts';

export const DDL = `
  create table customer (id bigint primary key, name text not null, email text unique, tier bigint not null default 1);
  create table "order" (
    id bigint primary key, customer_id bigint not null references customer on delete cascade,
    total numeric(12, 2) not null, placed timestamptz, due date, paid boolean not null default false,
    token uuid, weight double precision, scan bytea, constraint positive check (total >= 0)
  );
  create index on customer (email);
  create index on "order" (customer_id, placed);`;

/** A three-node grid in this process, served over PostgreSQL's protocol. */
export async function served(secret?: string) {
  const grid = await openGrid({ schema: await schemaFromSql(DDL), nodes: 3, partitions: 16 });
  const server = await servePostgres({ host: '127.0.0.1', port: 0, secret, openGrid: async () => grid });
  const address = { host: '127.0.0.1', port: server.port, user: 'analyst', database: 'shop', password: secret };
  return { grid, address, close: () => server.close().then(() => grid.close()) };
}

export async function failureOf(call: PromiseLike<unknown>) {
  return call.then(
    () => Promise.reject(new Error('it succeeded')),
    (error) => error,
  );
}

/** Takes minutes, and little memory. */
export const LONG_QUERY =
  'select count(*) from generate_series(1, 90000) a where (select sum(b) from generate_series(a, a + 90000) b) > 0';
