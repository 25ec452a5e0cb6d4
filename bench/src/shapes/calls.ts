import type { Grid } from 'firngrid';
import type { Key, Row, Table, Tables } from './tables.ts';

/** The features on one shape's tables, through one interface. */
export interface Calls {
  load(table: Table, rows: readonly Row[]): Promise<unknown>;
  thin(): Promise<unknown>;
  get(key: Key): Promise<unknown>;
  joined(key: Key): Promise<unknown>;
  list(item: Key): Promise<unknown>;
  scan(): Promise<unknown>;
  aggregate(): Promise<unknown>;
  insert(row: Row): Promise<unknown>;
  update(key: Key, stock: number): Promise<unknown>;
  remove(key: Key): Promise<unknown>;
  transfer(from: Key, to: Key): Promise<unknown>;
  setHotKind(kind: string): Promise<unknown>;
  /** Changes with every write. */
  totals(): Promise<unknown>;
  /** Tells of the row's stock whenever `announce` changes it. */
  watch?(key: Key, heard: (stock: number) => void): Promise<Watch>;
}

export interface Watch {
  announce(stock: number): Promise<unknown>;
  close(): Promise<void>;
}

export type Query = (text: string, parameters?: unknown[]) => Promise<readonly Record<string, unknown>[]>;

/** Something that takes SQL. */
export interface Database {
  readonly query: Query;
  readonly load: Calls['load'];
  /** Serializable, and run again after a conflict. */
  transaction?(work: (query: Query) => Promise<void>): Promise<unknown>;
  listen?(heard: (payload: string) => void): Promise<{ unlisten(): Promise<void> }>;
}

const LISTED = 20;
const BEST_GROUPS = 10;
const PATTERN = '%4242%';

export function typedCalls(grid: Grid, { sale: { name }, dimensions, shape, keyOf }: Tables): Calls {
  const sale = grid.tables[name];
  const joins = dimensions.reduce<object | true>((inner) => ({ with: { parent: inner } }), true) as object;
  const kind = `${'parent.'.repeat(dimensions.length)}kind${dimensions.length - 1}`;
  const grouped = {
    groupBy: { label: shape.groupBy ?? kind },
    select: { revenue: { sum: { mul: ['qty', 'price'] } }, sales: { count: true } },
    orderBy: [{ revenue: 'desc' }, { label: 'asc' }],
    ...(shape.groupBy && { limit: BEST_GROUPS }),
  } as const;
  return {
    load: (table, rows) => grid.tables[table.name].insertMany(rows),
    thin: () => sale.deleteMany({ where: { qty: { gt: 1 } } }),
    get: (key) => sale.get(key),
    joined: (key) => sale.get(key, joins),
    list: (item) => sale.find({ where: { item_id: item }, orderBy: { sold_at: 'desc' }, limit: LISTED }),
    scan: () => sale.find({ where: { note: { like: PATTERN }, qty: { lt: 8 } }, orderBy: { sold_at: 'asc' } }),
    aggregate: () => sale.aggregate(grouped),
    insert: (row) => sale.insert(row),
    update: (key, stock) => sale.update(key, { stock }),
    remove: (key) => sale.delete(key),
    transfer: (from, to) =>
      grid.transaction(async ({ tables }) => {
        const [giver, taker] = await tables[name].getMany([from, to], { select: ['stock'] });
        await tables[name].update(from, { stock: giver!.stock - 1 });
        await tables[name].update(to, { stock: taker!.stock + 2 });
      }),
    setHotKind: (kind0) => grid.tables[dimensions[0].name].update(keyOf(0), { kind0 }),
    totals: () => sale.aggregate({ select: { sales: { count: true }, stock: { sum: { mul: ['qty', 'stock'] } } } }),
    async watch(id, heard) {
      const live = sale.watch({ where: { id } }, ([row]) => heard(row.stock));
      await live.ready;
      return { announce: (stock) => sale.update(id, { stock }), close: () => live.close() };
    },
  };
}

export function sqlCalls(database: Database, { sale: { name, columns }, dimensions, shape, keyOf }: Tables): Calls {
  const { query, load } = database;
  const joins = dimensions.map(
    (table, level) => `left join ${table.name} on id${level} = ${level === 0 ? 'item_id' : `parent${level - 1}`}`,
  );
  const joined = `${name} ${joins.join(' ')}`;
  const places = Object.keys(columns).map((_, at) => `$${at + 1}`);
  const sql = {
    get: `select * from ${name} where id = $1`,
    joined: `select * from ${joined} where id = $1`,
    list: `select * from ${name} where item_id = $1 order by sold_at desc limit ${LISTED}`,
    scan: `select * from ${name} where note like '${PATTERN}' and qty < 8 order by sold_at`,
    aggregate: `select ${shape.groupBy ?? `kind${dimensions.length - 1}`} as label, sum(qty * price) as revenue,
      count(*) as sales from ${shape.groupBy ? name : joined} group by 1 order by 2 desc, 1
      ${shape.groupBy ? `limit ${BEST_GROUPS}` : ''}`,
    insert: `insert into ${name} values (${places.join(', ')})`,
    update: `update ${name} set stock = $2 where id = $1`,
    remove: `delete from ${name} where id = $1`,
    stocks: `select id, stock from ${name} where id in ($1, $2)`,
  };
  const notify = `with changed as (${sql.update} returning *) select pg_notify('live', to_json(changed)::text) from changed`;
  return {
    load,
    thin: () => query(`delete from ${name} where qty > 1`),
    get: (key) => query(sql.get, [key]),
    joined: (key) => query(sql.joined, [key]),
    list: (item) => query(sql.list, [item]),
    scan: () => query(sql.scan),
    aggregate: () => query(sql.aggregate),
    insert: (row) => query(sql.insert, Object.values(row)),
    update: (key, stock) => query(sql.update, [key, stock]),
    remove: (key) => query(sql.remove, [key]),
    transfer: (from, to) =>
      database.transaction!(async (inside) => {
        const rows = await inside(sql.stocks, [from, to]);
        const stockOf = (key: Key): number => Number(rows.find(({ id }) => String(id) === String(key))!.stock);
        await Promise.all([inside(sql.update, [from, stockOf(from) - 1]), inside(sql.update, [to, stockOf(to) + 2])]);
      }),
    setHotKind: (kind) => query(`update ${dimensions[0].name} set kind0 = $2 where id0 = $1`, [keyOf(0), kind]),
    totals: () => query(`select count(*) as sales, sum(qty * stock) as stock from ${name}`),
    watch:
      database.listen &&
      (async (key, heard) => {
        const listener = await database.listen!((payload) => heard(JSON.parse(payload).stock));
        return { announce: (stock) => query(notify, [key, stock]), close: () => listener.unlisten() };
      }),
  };
}
