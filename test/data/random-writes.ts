import { expect } from 'chai';
import fc from 'fast-check';
import type { Grid } from '../../src/index.ts';
import type { ForeignKey, PostgresOracle, Row } from './postgres-oracle.ts';

/** What the grid may say where PostgreSQL gives each SQLSTATE. */
const CODES = {
  23001: ['STILL_REFERENCED'],
  23505: ['DUPLICATE_KEY'],
  23503: ['MISSING_REFERENCE', 'STILL_REFERENCED'],
};

/** Sends the same seeded writes to both, expects the same outcomes, and counts them by kind. */
export async function writeAtRandom(grid: Grid, oracle: PostgresOracle, facts: string[], count: number) {
  const draws = fc.sample(fc.noBias(fc.nat()), { seed: 1, numRuns: count * 20 });
  const pick = <Item>(items: Item[]): Item => items[draws.pop()! % items.length];

  // Deleted rows stay in these lists, so some writes meet a missing row or parent.
  const known = new Map<string, Row[]>();
  for (const table of oracle.keys.keys()) known.set(table, await oracle.rows(table));
  const tables = [...known.keys()].filter((table) => known.get(table)!.length > 0);
  const anyTable = () => pick(pick([tables, tables.filter((table) => facts.includes(table))]));
  const outsideKey = ({ from, columns }: ForeignKey) =>
    !columns.some((column) => oracle.keys.get(from)!.includes(column));
  const movable = oracle.foreignKeys.filter((foreignKey) => tables.includes(foreignKey.from) && outsideKey(foreignKey));

  function pointing({ columns, to, targets, nullable }: ForeignKey): Row {
    const parent = nullable && pick([true, false, false, false]) ? undefined : pick(known.get(to)!);
    return Object.fromEntries(columns.map((column, at) => [column, parent?.[targets[at]] ?? null]));
  }
  const matching = (table: string) =>
    `(${oracle.keyOrder(table)}) = (select ${oracle.keyOrder(table, 'given')} from given)`;
  /** Runs a statement that reads `row` as the table `given`, and says whether it met a row. */
  async function postgres(table: string, row: Row, statement: string): Promise<boolean> {
    const json = JSON.stringify(row, (_, value) =>
      value instanceof Uint8Array ? `\\x${Buffer.from(value).toString('hex')}` : value,
    );
    const given = `with given as (select * from json_populate_record(null::${table}, $1::text::json))`;
    return (await oracle.query(`${given} ${statement} returning 1`, [json])).length > 0;
  }

  const writes = {
    insert(step: number) {
      const table = anyTable();
      const row = { ...pick(known.get(table)!) };
      const last = oracle.keys.get(table)!.at(-1)!;
      row[last] = typeof row[last] === 'number' ? 30_000 + step : `N${step}`;
      for (const foreignKey of oracle.foreignKeys)
        if (foreignKey.from === table) Object.assign(row, pointing(foreignKey));
      known.get(table)!.push(row);
      return [
        grid.tables[table].insert(row).then(Boolean),
        postgres(table, row, `insert into ${table} select * from given`),
      ];
    },
    repoint() {
      const foreignKey = pick(movable);
      const { from: table, columns } = foreignKey;
      const [row, patch] = [pick(known.get(table)!), pointing(foreignKey)];
      const statement = `update ${table} set (${columns.join()}) = (select ${columns.join()} from given) where ${matching(table)}`;
      const updated = grid.tables[table].update(oracle.keyOf(table, row), patch);
      return [
        updated.then(Boolean, (error) => (error.code === 'NOT_FOUND' ? false : Promise.reject(error))),
        postgres(table, { ...row, ...patch }, statement),
      ];
    },
    delete() {
      const table = anyTable();
      const row = pick(known.get(table)!);
      return [
        grid.tables[table].delete(oracle.keyOf(table, row)),
        postgres(table, row, `delete from ${table} where ${matching(table)}`),
      ];
    },
  };

  const applied = { insert: 0, repoint: 0, delete: 0, refused: 0 };
  for (let step = 0; step < count; step++) {
    const kind = pick(['insert', 'repoint', 'delete'] as const);
    const [ours, theirs] = await Promise.all(writes[kind](step).map((write) => write.catch((error) => error)));
    const context = `step ${step}, ${kind}: ${ours}; PostgreSQL: ${theirs}`;
    if (theirs instanceof Error) {
      expect(CODES[(theirs as any).code], context).to.include(ours.code);
      applied.refused++;
    } else {
      expect(ours, context).to.equal(theirs);
      applied[kind] += Number(theirs);
    }
  }
  return applied;
}
