import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { GridError } from '../../src/base/errors.ts';
import type { Host } from '../../src/base/host.ts';
import { connectThrough } from '../../src/client/connect.ts';
import { loadSql } from '../../src/embed/load-sql.ts';
import { defineSchema, fact, type Grid, t } from '../../src/index.ts';
import { exportFile, importFile } from '../../src/transfer/index.ts';
import { partitionOf } from '../../src/wire/hash.ts';
import { INSPECT } from '../../src/wire/inspect.ts';
import { LOAD } from '../../src/wire/loads.ts';
import { PIN } from '../../src/wire/moments.ts';
import { ASK } from '../../src/wire/requests.ts';
import type { Grant } from '../../src/wire/rights.ts';
import { TRANSACT } from '../../src/wire/transactions.ts';
import { scratchFolder } from '../support/processes.ts';
import { type code, type Guarded, positionOf, schema, tables as definitions } from './fixture.ts';
import { rawClient } from './raw-client.ts';

export interface Visit {
  readonly cluster: Guarded;
  readonly host: Host;
  readonly token: string | undefined;
}

export interface Door {
  /** The kinds of request that it is the test of. */
  readonly asks?: readonly (keyof typeof ASK)[];
  readonly enough: Grant;
  /** Just short of `enough`. Null where any token will do. */
  readonly lacking: Grant | null;
  /** What the refusal of `lacking` says. */
  readonly refusal?: RegExp;
  /** Rejects with UNAUTHORIZED if it is turned away. */
  readonly knock: (visit: Visit) => Promise<unknown>;
}

const NAMES = schema.model.tables.map(({ name }) => name);
const [CUSTOMER, SALE] = ['customer', 'sale'].map(positionOf);
const allBut = (name: string) => NAMES.filter((each) => each !== name);
const homeOf = (id: number) => partitionOf([id], [0], 8);
let ids = 100;

function typed(use: (grid: Grid<typeof schema>) => Promise<unknown>, reads?: 'analytics'): Door['knock'] {
  return async ({ cluster, host, token }) => {
    const grid = await connectThrough(host, [cluster.url], { schema, token, loadSql, reads });
    return use(grid as unknown as Grid<typeof schema>).finally(() => grid.close());
  };
}

function raw(use: (client: Awaited<ReturnType<typeof rawClient>>) => Promise<unknown>): Door['knock'] {
  return async ({ cluster, host, token }) => use(await rawClient(cluster.url, token, {}, host));
}

function postgres(sql: string): Door['knock'] {
  return async ({ cluster, token }) => {
    try {
      return (await (await cluster.signIn('token', token ?? '')).query(sql)).rows;
    } catch (error) {
      const { code, message } = error as { code: string; message: string };
      throw ['28P01', '42501'].includes(code) ? new GridError('UNAUTHORIZED', message) : error;
    }
  };
}

function http(path: string, form?: Record<string, string>): Door['knock'] {
  return async ({ cluster, token }) => {
    const response = await fetch(cluster.url.replace('ws', 'http') + path, {
      headers: { 'x-firngrid-console': '', ...(token !== undefined && { authorization: `Bearer ${token}` }) },
      ...(form && { method: 'POST', body: new URLSearchParams(form) }),
    });
    const text = await response.text();
    if ([401, 403].includes(response.status) || text.includes('the token lacks'))
      throw new GridError('UNAUTHORIZED', text);
    if (!response.ok) throw new Error(`${response.status}: ${text}`);
    return text;
  };
}

async function watched(live: { ready: Promise<unknown>; close(): Promise<void> }) {
  await live.ready.finally(() => live.close());
}

/** The token that lacks the table has every right on every other. */
function reading(table: string, others: string[], knock: Door['knock'], ...asks: (keyof typeof ASK)[]): Door {
  const lacking = { admin: allBut(table), call: ['*'], monitor: true };
  return { asks, enough: { read: [table, ...others] }, lacking, refusal: new RegExp(`read right on ${table}`), knock };
}

function writing(table: string, others: string[], knock: Door['knock'], ...asks: (keyof typeof ASK)[]): Door {
  const lacking = { read: ['*'], admin: allBut(table), call: ['*'] };
  return {
    asks,
    enough: { write: [table, ...others] },
    lacking,
    refusal: new RegExp(`write right on ${table}`),
    knock,
  };
}

function monitoring(knock: Door['knock'], ...asks: (keyof typeof ASK)[]): Door {
  return { asks, enough: { monitor: true }, lacking: { admin: allBut('sale') }, refusal: /monitor right/, knock };
}

function administering(knock: Door['knock'], ...asks: (keyof typeof ASK)[]): Door {
  const lacking = { write: ['*'], admin: NAMES, call: ['*'] };
  return { asks, enough: { admin: ['*'] }, lacking, refusal: /admin right on every table/, knock };
}

function calling(name: string, knock: Door['knock'], ...asks: (keyof typeof ASK)[]): Door {
  const lacking = { write: ['*'], admin: NAMES, call: ['another'] };
  return { asks, enough: { call: [name] }, lacking, refusal: new RegExp(`right to call "${name}"`), knock };
}

function open(knock: Door['knock'], ...asks: (keyof typeof ASK)[]): Door {
  return { asks, enough: { call: ['nothing'] }, lacking: null, knock };
}

const step = (part: unknown[], unchanged: unknown = null) =>
  raw((client) => client.write(homeOf(-1), [TRANSACT.commit, `step${++ids}`, [], 0, part, unchanged, null]));

const countOf = (table: number) => ({ kind: 'groups', table, groupBy: [], measures: [{ kind: 'count' }] });

const scanning = (table: string) =>
  raw((client) => (client.send([ASK.prepare, 0, countOf(positionOf(table))]), client.ask(ASK.read, 0, null, [], null)));

// prettier-ignore
export const DOORS: Record<string, Door> = {
  'get': reading('customer', [], typed(({ tables }) => tables.customer.get(1)), 'prepare', 'get'),
  'find': reading('customer', [], typed(({ tables }) => tables.customer.find({})), 'read'),
  'scan': reading('customer', [], typed(({ tables }) => tables.customer.scan({})[Symbol.asyncIterator]().next())),
  'a unique value': reading('customer', [], typed(({ tables }) => tables.customer.getBy('email', 'none'))),
  'history': reading('customer', [], typed(({ tables }) => tables.customer.history(1))),
  'a past moment': reading('customer', [], typed(({ tables }) => tables.customer.get(1, { asOf: new Date(Date.now() - 5) }))),
  'a hidden table of entries': reading('customer', [], scanning('customer.unique.email')),
  'a hidden table of history': reading('customer', [], scanning('customer.history')),
  'a hidden table of the cluster': administering(scanning('.published')),

  'a joined row': reading('customer', ['sale'], typed(({ tables }) => tables.sale.get(1, { with: { customer: true } }))),
  'a row two joins away': reading('region', ['sale', 'customer'], typed(({ tables }) => tables.sale.get(1, { with: { customer: { with: { region: true } } } }))),
  'a table that a join passes': reading('customer', ['sale', 'region'], typed(({ tables }) => tables.sale.count({ where: { customer: { region: { name: 'north' } } } }))),
  'a joined filter': reading('customer', ['sale'], typed(({ tables }) => tables.sale.count({ where: { customer: { email: { like: 'p%' } } } }))),
  'a joined order': reading('customer', ['sale'], typed(({ tables }) => tables.sale.find({ orderBy: { 'customer.email': 'asc' } }))),
  'a joined group': reading('customer', ['sale'], typed(({ tables }) => tables.sale.aggregate({ groupBy: { who: 'customer.email' }, select: { n: { count: true } } }))),
  'a joined measure': reading('customer', ['sale'], typed(({ tables }) => tables.sale.aggregate({ select: { top: { max: 'customer.email' } } }))),
  'children': reading('note', ['sale'], typed(({ tables }) => tables.sale.get(1, { with: { notes: true } }))),
  'a filter on children': reading('note', ['sale'], typed(({ tables }) => tables.sale.count({ where: { notes: { some: { text: { like: 'p%' } } } } }))),
  "a dimension's referrers": reading('sale', ['customer'], typed(({ tables }) => tables.customer.get(1, { with: { sales: true } }))),
  'SQL': reading('customer', ['sale'], typed(({ sql }) => sql('select email from sale join customer c on c.id = "customerId"'))),
  'a subquery': reading('note', ['sale'], typed(({ sql }) => sql('select id from sale s where (select count(*) from note where "saleId" = s.id) > 0'))),

  'a live query': reading('customer', [], typed(({ tables }) => watched(tables.customer.watch({}, () => {})))),
  'a live join': reading('customer', ['sale'], typed(({ tables }) => watched(tables.sale.watch({ with: { customer: true } }, () => {})))),
  'a live total': reading('customer', ['sale'], typed(({ tables }) => watched(tables.sale.watchAggregate({ groupBy: { who: 'customer.email' }, select: { n: { count: true } } }, () => {})))),
  'the change feed': reading('customer', ['sale'], raw((client) => client.ask(ASK.changes, [0], [[SALE, CUSTOMER], null])), 'changes'),
  'the change feed of no table': monitoring(raw((client) => client.ask(ASK.changes, [0], [[], null]))),

  'insert': writing('sale', [], typed(({ tables }) => tables.sale.insert({ id: ++ids, customerId: 1 })), 'write'),
  'a nested insert': writing('line', ['sale'], typed(({ tables }) => tables.sale.insert({ id: ++ids, customerId: 1, lines: [{ no: 1 }] }))),
  'put': writing('sale', [], typed(({ tables }) => tables.sale.put({ id: ++ids, customerId: 1 }))),
  'upsert': writing('sale', [], typed(({ tables }) => tables.sale.upsert({ id: 1, customerId: 1 }, { update: { total: { increment: 1 } } }))),
  'update': writing('sale', [], typed(({ tables }) => tables.sale.update(1, { total: { increment: 1 } }))),
  'delete': writing('line', [], typed(({ tables }) => tables.line.delete({ saleId: 1, no: 2 }))),
  'a cascade': writing('line', ['sale'], typed(({ tables }) => tables.sale.delete(-1))),
  'a cascade from an expiry': writing('item', ['basket'], typed(({ tables }) => tables.basket.put({ id: 1, endsAt: new Date(4e12) }))),
  "a write's joined filter": {
    ...reading('customer', [], typed(({ tables }) => tables.sale.updateMany({ where: { customer: { email: { like: 'p%' } } }, set: { total: 5 } }))),
    enough: { read: ['customer'], write: ['sale'] },
  },
  'a write with a unique value': writing('customer', [], typed(({ tables }) => tables.customer.insert({ id: ++ids, email: `${ids}`, regionId: 1 }))),
  "a transaction's read": reading('customer', [], typed((grid) => grid.transaction(({ tables }) => tables.customer.get(1)))),
  "a transaction's write": writing('region', ['sale'], typed((grid) => grid.transaction(async ({ tables }) => {
    await tables.sale.update(1, { total: { increment: 1 } });
    await tables.region.insert({ id: ++ids, name: 'new' });
  }))),
  "a step's expected rows": { ...reading('customer', [], step([[], [[CUSTOMER, [[-1]], [0]]], [], []])), enough: { write: ['customer'] } },
  "a step's unchanged tables": { ...reading('customer', [], step([[], [], [], []], [[CUSTOMER], 0, 0])), enough: { write: ['customer'] } },
  "a step's provided rows": writing('customer', [], step([[], [], [[CUSTOMER, [[-1]]]], []])),
  "a step's unique entries": writing('customer', [], raw((client) => client.write(partitionOf(['none'], [0], 8),
    [TRANSACT.commit, `step${++ids}`, [], 0, [[[positionOf('customer.unique.email'), [], [['none']]]], [], [], []], null, null]))),
  "a step's locks": {
    enough: { write: ['customer'] }, lacking: { read: ['*'] }, refusal: /write right on any table/,
    knock: raw(async (client) => {
      await client.write(homeOf(-1), [TRANSACT.prepare, `step${++ids}`, homeOf(-1), [[], [[CUSTOMER, [[-1]], [0]]], [], []]]);
      await client.write(homeOf(-1), [TRANSACT.abort, `step${ids}`]);
    }),
  },

  'who holds a row': {
    asks: ['holders'], enough: { read: ['customer', 'card', 'sale', 'line', 'note'] }, lacking: { admin: allBut('sale') },
    knock: raw(async (client) => {
      const ask = () => client.ask(ASK.holders, CUSTOMER, [1]) as Promise<{ nodes: unknown }>;
      // A home that has never been asked cannot tell anyone yet.
      await ask();
      if ((await ask()).nodes === null) throw new GridError('UNAUTHORIZED', 'the node does not tell');
    }),
  },
  'the map': open(raw((client) => client.ask(ASK.map)), 'map'),
  'a snapshot': open(raw((client) => client.ask(ASK.pin, [PIN.clock, 0, 0])), 'pin'),
  'cancelling': open(raw((client) => (client.send([ASK.cancel, 9]), client.ask(ASK.map))), 'cancel'),
  'status': monitoring(typed((grid) => grid.status()), 'status'),
  'activity': monitoring(raw((client) => client.ask(ASK.inspect, [INSPECT.activity])), 'inspect'),
  'the path to a copy': reading('sale', ['customer', 'card', 'line', 'note'], raw((client) => client.ask(ASK.inspect, [INSPECT.row, CUSTOMER, [1]]))),
  'a first schema': administering(raw((client) => client.ask(ASK.schema, schema.toJSON())), 'schema'),
  'backups': administering(typed((grid) => grid.backups.list()), 'archive'),
  'loads': administering(raw((client) => client.ask(ASK.load, 0, [LOAD.records])), 'load'),

  'a change feed in use': reading('customer', [], typed(async (grid) => {
    const feed = grid.changes({ tables: ['customer'] });
    await feed.ready.finally(() => feed.close());
  })),
  'an export': reading('customer', [], typed((grid) => exportFile(grid, 'customer', join(scratchFolder(), 'customer.csv')))),
  'an import': writing('card', ['customer'], typed(async (grid) => {
    const file = join(scratchFolder(), 'card.csv');
    await writeFile(file, `id,customerId\n${++ids},1\n`);
    return importFile(grid, 'card', file);
  })),
  'a procedure': calling('tip', typed((grid) => grid.module<typeof code>().procedures.tip(1)), 'call'),
  'a job': calling('census', typed((grid) => grid.module<typeof code>().jobs.census()), 'job'),
  "a follower's position": administering(scanning('.followed')),
  "a follower's marker": administering(step([[[positionOf('.followed'), [], [[-1]]]], [], [], []])),
  "an analytics node's feed": administering(raw((client) => client.ask(ASK.tail, ['reader', { received: 0, applied: 0, rssBytes: 0 }, []])), 'tail'),
  'a read at an analytics node': reading('customer', [], typed(({ tables }) => tables.customer.count(), 'analytics')),
  'a join at an analytics node': reading('customer', ['sale'], typed(({ tables }) => tables.sale.find({ with: { customer: true } }), 'analytics')),
  'a job at an analytics node': calling('census', typed((grid) => grid.module<typeof code>().jobs.census(), 'analytics')),

  'PostgreSQL': reading('customer', [], postgres('select * from customer')),
  "PostgreSQL's join": reading('customer', ['sale'], postgres('select email from sale join customer c on c.id = "customerId"')),
  "PostgreSQL's write": writing('sale', [], postgres('update sale set total = total + 1 where id = 1')),
  "PostgreSQL's transaction": writing('sale', [], postgres('begin; update sale set total = total + 1 where id = 1; commit')),
  'metrics': monitoring(http('/metrics')),
  "the console's members": monitoring(http('/console/members', {})),
  "the console's SQL": reading('customer', [], http('/console/sql', { text: 'select * from customer' })),

  // Last, since they change the cluster.
  'a migration': {
    asks: ['migrate'], enough: { admin: ['extra'] }, lacking: { write: ['*'], admin: NAMES }, refusal: /admin right on extra/,
    knock: typed((grid) => grid.migrate(defineSchema({ ...definitions, extra: fact({ columns: { id: t.int() }, key: ['id'] }) }))),
  },
  'drain': administering(raw((client) => client.ask(ASK.drain)), 'drain'),
};
