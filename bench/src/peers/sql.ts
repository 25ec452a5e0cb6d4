import { LATEST_COUNT, type JoinedLine, type JoinedOrder, type TableName } from '../workload/shop.ts';

export interface SqlTypes {
  readonly int: string;
  readonly text: string;
  readonly money: string;
  readonly time: string;
}

interface SqlTable {
  /** In the order of the workload's rows. A column named `<table>Id` refers to that table. */
  readonly columns: Readonly<Record<string, keyof SqlTypes>>;
  readonly key: string;
}

export const SQL_TABLES: Readonly<Record<TableName, SqlTable>> = {
  region: { columns: { id: 'int', name: 'text' }, key: 'id' },
  nation: { columns: { id: 'int', name: 'text', regionId: 'int' }, key: 'id' },
  category: { columns: { id: 'int', name: 'text' }, key: 'id' },
  supplier: { columns: { id: 'int', name: 'text', nationId: 'int' }, key: 'id' },
  customer: { columns: { id: 'int', name: 'text', email: 'text', nationId: 'int' }, key: 'id' },
  product: { columns: { id: 'int', name: 'text', price: 'money', supplierId: 'int', categoryId: 'int' }, key: 'id' },
  order: { columns: { id: 'int', customerId: 'int', status: 'text', placedAt: 'time' }, key: 'id' },
  line: { columns: { orderId: 'int', no: 'int', productId: 'int', qty: 'int', price: 'money' }, key: '"orderId", no' },
};

export function columnList(table: TableName, types: SqlTypes): string {
  return Object.entries(SQL_TABLES[table].columns)
    .map(([name, type]) => `"${name}" ${types[type]} not null`)
    .join(', ');
}

const ORDER_COLUMNS = 'o.id, o."customerId", o.status, o."placedAt", c.name, c.email, n.id, n.name, r.id, r.name';
const ORDER_WIDTH = 10;
const ORDER_JOINS = `join customer c on c.id = o."customerId" join nation n on n.id = c."nationId"
  join region r on r.id = n."regionId"`;
const LINE_COLUMNS = `l.no, l.qty, cast(l.price as text), p.id, p.name, cast(p.price as text), p."categoryId",
  s.id, s.name, s."nationId"`;
const LINE_JOINS = 'join product p on p.id = l."productId" join supplier s on s.id = p."supplierId"';

type OrderCells = [number, number, string, Date | number, string, string, number, string, number, string, ...unknown[]];
type LineCells = [number, number, string, number, string, string, number, number, string, number];

/** Which orders a query reads: `from` names them `o`, and `$1` is its parameter. */
export interface OrderSource {
  readonly from: string;
  readonly orderBy: readonly string[];
}

export const ONE_ORDER: OrderSource = { from: '(select * from "order" where id = $1) o', orderBy: [] };
export const LATEST_ORDERS: OrderSource = {
  from: `(select * from "order" where "customerId" = $1 order by "placedAt" desc limit ${LATEST_COUNT}) o`,
  orderBy: ['o."placedAt" desc'],
};

/** A way to write the join, and to turn its rows, read as arrays, into objects. */
export interface JoinForm {
  readonly name: string;
  sql(source: OrderSource): string;
  assemble(rows: readonly unknown[][]): JoinedOrder[];
}

function orderFrom(row: readonly unknown[]): JoinedOrder {
  const [id, customerId, status, placedAt, name, email, nationId, nationName, regionId, regionName] = row as OrderCells;
  const nation = { id: nationId, name: nationName, regionId, region: { id: regionId, name: regionName } };
  const customer = { id: customerId, name, email, nationId, nation };
  return { id, customerId, status, placedAt: new Date(placedAt), customer, lines: [] };
}

function lineFrom(orderId: number, cells: readonly unknown[]): JoinedLine {
  const [no, qty, price, productId, name, listPrice, categoryId, supplierId, supplierName, nationId] =
    cells as LineCells;
  const supplier = { id: supplierId, name: supplierName, nationId };
  const product = { id: productId, name, price: listPrice, supplierId, categoryId, supplier };
  return { orderId, no, productId, qty, price, product };
}

/** One row for each line, with its order's columns repeated. */
export const FLAT_JOIN: JoinForm = {
  name: 'flat rows',
  sql: ({ from, orderBy }) => `select ${ORDER_COLUMNS}, ${LINE_COLUMNS} from ${from} ${ORDER_JOINS}
    join line l on l."orderId" = o.id ${LINE_JOINS} order by ${[...orderBy, 'l.no'].join(', ')}`,
  assemble(rows) {
    const orders: JoinedOrder[] = [];
    let order: JoinedOrder | undefined;
    for (const row of rows) {
      if (!order || order.id !== row[0]) orders.push((order = orderFrom(row)));
      order.lines.push(lineFrom(order.id, row.slice(ORDER_WIDTH)));
    }
    return orders;
  },
};

/** One row for each order, with its lines as JSON text. The arguments name the dialect's JSON functions. */
export function jsonJoin(aggregate: string, array: string): JoinForm {
  return {
    name: 'lines as JSON',
    sql: ({ from, orderBy }) => `select ${ORDER_COLUMNS},
      (select cast(${aggregate}(${array}(${LINE_COLUMNS}) order by l.no) as text)
        from line l ${LINE_JOINS} where l."orderId" = o.id)
      from ${from} ${ORDER_JOINS} ${orderBy.length > 0 ? `order by ${orderBy.join(', ')}` : ''}`,
    assemble: (rows) =>
      rows.map((row) => {
        const order = orderFrom(row);
        const lines: unknown[][] = JSON.parse(row[ORDER_WIDTH] as string);
        for (const cells of lines) order.lines.push(lineFrom(order.id, cells));
        return order;
      }),
  };
}
