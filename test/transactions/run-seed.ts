import { AssertionError, expect } from 'chai';
import { type Grid, openGrid } from '../../src/index.ts';
import { Dice } from '../differential/dice.ts';
import { QueryDrawer } from '../differential/draw-queries.ts';
import { drawTables } from '../differential/draw-schema.ts';
import { WriteDrawer } from '../differential/draw-writes.ts';
import type { Outcome } from '../differential/oracle.ts';
import { agrees, perform, schemaOf, show } from '../differential/trial.ts';
import { type Call, type Data, READS, type Table } from '../differential/world.ts';
import type { TransactionOracle } from './oracle.ts';

const TRANSACTIONS = 10;

/** Adds unique constraints, cascades from dimensions and surrogate keys. PostgreSQL cannot defer a check, so none stay. */
function drawSchema(dice: Dice): Table[] {
  const tables = drawTables(dice);
  const isTarget = (table: Table) => tables.some(({ references }) => references.some(({ to }) => to === table.name));
  return tables.map((table) => {
    const rest = table.key.filter((name) => !table.partitionBy.includes(name));
    const key = rest.length > 0 && !isTarget(table) && dice.chance(0.7) ? rest : table.key;
    const plain = table.columns.filter(({ type }) => type !== 'json' && type !== 'float').map(({ name }) => name);
    const unique = dice.times(0, 1, () => ({ name: 'only', columns: dice.some(plain, 2, 3) }));
    const references = table.references.map((each) =>
      dice.chance(0.6) ? { ...each, onDelete: 'cascade' as const } : each,
    );
    return {
      ...table,
      key,
      references,
      unique: unique.filter(({ columns }) => !columns.every((name) => key.includes(name))),
      checks: [],
    };
  });
}

const outcomeOf = (call: Promise<unknown>) =>
  call.then(
    (value) => ({ value }),
    (error) =>
      error instanceof AssertionError
        ? Promise.reject(error)
        : { codes: [error.code], message: error.code ? error.message : error.stack },
  );

/** Draws a schema and transactions, runs each on both sides, and counts what became of them. */
export async function runSeed(oracle: TransactionOracle, seed: number) {
  const dice = new Dice(seed);
  const tables = drawSchema(dice);
  const stored = new Map<string, Data[]>(tables.map(({ name }) => [name, []]));
  const spread = dice.pick([8, 20]);
  const writes = new WriteDrawer(dice, tables, stored, spread, spread);
  const counts = { calls: 0, refusedCalls: 0, committed: 0, refused: 0 };
  const history: Call[][] = [];
  const findAll = ({ name }: { name: string }): Call => ({ table: name, method: 'find', args: [{}] });
  const check = (call: Call, expected: Outcome, actual: Outcome) => {
    if (agrees(call, expected, actual)) return;
    const context = show({ seed, tables, transaction: history.at(-1), call });
    expect(show(actual), context).to.equal(show(expected));
    expect.fail(context);
  };

  /** The oracle goes first, so that each call can be drawn to suit the rows that the calls before it have left. */
  async function rehearse(draws: (() => Call)[]) {
    const steps: [Call, Outcome][] = [];
    await oracle.begin();
    for (const draw of draws) {
      const call = draw();
      steps.push([call, await oracle.answer(call)]);
      if (READS.includes(call.method)) continue;
      if (draws.length === 1) break;
      stored.set(call.table, ((await oracle.answer(findAll({ name: call.table }))) as any).value);
    }
    history.push(steps.map(([call]) => call));
    return { steps, refusal: await oracle.commit() };
  }

  async function compareTables(grid: Grid) {
    await oracle.begin();
    for (const table of tables) {
      const expected = await oracle.answer(findAll(table));
      check(findAll(table), expected, await outcomeOf(perform(grid, findAll(table))));
      const rows: Data[] = (expected as any).value;
      stored.set(table.name, rows);
      for (const { name, columns } of table.unique ?? []) {
        // A Date has lost the microseconds that such a column may hold.
        if (table.columns.some((each) => columns.includes(each.name) && each.wild && each.type === 'timestamp'))
          continue;
        const row = dice.pick(rows.filter((each) => columns.every((column) => each[column] !== null)));
        const value =
          row && (columns.length === 1 ? row[columns[0]] : Object.fromEntries(columns.map((at) => [at, row[at]])));
        if (row) expect(await grid.tables[table.name].getBy(name, value)).to.eql(row);
      }
    }
    await oracle.commit();
  }

  async function transact(grid: Grid, draws: (() => Call)[]) {
    const { steps, refusal } = await rehearse(draws);
    const isConcurrent = dice.chance(0.3) && !steps.some(([call]) => call.method === 'page');
    const ended = await outcomeOf(
      grid.transaction(async (tx) => {
        const started = isConcurrent ? steps.map(([call]) => outcomeOf(perform(tx as Grid, call))) : [];
        for (const [at, [call, expected]] of steps.entries()) {
          check(call, expected, await (started[at] ?? outcomeOf(perform(tx as Grid, call))));
        }
      }),
    );
    check({ table: '', method: 'commit', args: [] }, refusal ? { codes: refusal } : { value: undefined }, ended);
    counts.calls += steps.length;
    counts.refusedCalls += steps.filter(([, outcome]) => 'codes' in outcome).length;
    counts[refusal ? 'refused' : 'committed']++;
    await compareTables(grid);
  }

  /** A plain write to one row is a transaction of its own. */
  async function writePlainly(grid: Grid, draw: () => Call) {
    const { steps, refusal } = await rehearse([draw]);
    const [[call, outcome]] = steps;
    const refusals = [...(refusal ?? []), ...('codes' in outcome ? outcome.codes : [])];
    check(call, refusals.length > 0 ? { codes: refusals } : outcome, await outcomeOf(perform(grid, call)));
  }

  const singleWrite = (): Call => {
    const call = writes.write();
    return call.method.endsWith('Many') ? singleWrite() : call;
  };
  const read = () => new QueryDrawer(dice, dice, tables, stored).read();

  await oracle.reset(tables);
  const grid = await openGrid({
    schema: schemaOf(tables, dice.chance(0.5)),
    nodes: dice.pick([1, 3]),
    partitions: dice.pick([1, 7, 32]),
  });
  try {
    for (const table of tables) {
      await transact(grid, [() => writes.load(table)]);
      if (stored.get(table.name)!.length > 0) continue;
      for (const row of writes.load(table).args[0])
        await writePlainly(grid, () => ({ table: table.name, method: 'put', args: [row] }));
      await compareTables(grid);
    }
    for (let turn = 0; turn < TRANSACTIONS; turn++) {
      await transact(grid, dice.times(1, 4, () => [() => writes.write(), ...dice.times(0, 2, () => read)]).flat());
      await writePlainly(grid, singleWrite);
      await compareTables(grid);
    }
  } finally {
    await grid.close();
  }
  return counts;
}
