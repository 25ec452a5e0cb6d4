import type { Grid } from '../../src/index.ts';
import type { PostgresOracle, Row } from './postgres-oracle.ts';

export type CopyCounts = Record<string, Record<string, number>>;

const LOCATED_AT_ONCE = 1000;

const valuesAt = (row: Row, columns: string[]) => JSON.stringify(columns.map((column) => row[column]));

/** By node and table, how many dimension rows the node's facts reach, from PostgreSQL's rows and the grid's `locate`. */
export async function reachableCounts(grid: Grid, oracle: PostgresOracle, facts: string[]): Promise<CopyCounts> {
  const tables = new Map<string, Map<string, Row>>();
  for (const [table, key] of oracle.keys) {
    tables.set(table, new Map((await oracle.rows(table)).map((row) => [valuesAt(row, key), row])));
  }
  const { nodes } = await grid.status();
  const reached = new Map(nodes.map(({ id }) => [id, new Set<Row>()]));
  const counts = Object.fromEntries(
    nodes.map(({ id }) => [id, Object.fromEntries([...tables.keys()].map((table) => [table, 0]))]),
  );

  function follow(node: string, table: string, row: Row): void {
    for (const { from, columns, to } of oracle.foreignKeys) {
      const parent = from === table && !facts.includes(to) ? tables.get(to)!.get(valuesAt(row, columns)) : undefined;
      if (parent === undefined || reached.get(node)!.has(parent)) continue;
      reached.get(node)!.add(parent);
      counts[node][to]++;
      follow(node, to, parent);
    }
  }
  for (const table of facts) {
    const rows = [...tables.get(table)!.values()];
    for (let start = 0; start < rows.length; start += LOCATED_AT_ONCE) {
      const some = rows.slice(start, start + LOCATED_AT_ONCE);
      const places = await Promise.all(some.map((row) => grid.locate(table, oracle.keyOf(table, row))));
      for (const [at, row] of some.entries()) follow(places[at].leader!, table, row);
    }
  }
  return counts;
}

export async function copyCounts(grid: Grid): Promise<CopyCounts> {
  const copiesOf = (tables) => Object.fromEntries(Object.keys(tables).map((table) => [table, tables[table].copies]));
  return Object.fromEntries((await grid.status()).nodes.map(({ id, tables }) => [id, copiesOf(tables)]));
}
