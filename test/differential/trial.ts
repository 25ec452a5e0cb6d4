import { inspect, isDeepStrictEqual } from 'node:util';
import { type Grid, openGrid, schemaFromJSON } from '../../src/index.ts';
import type { Oracle, Outcome } from './oracle.ts';
import { Roughly } from './sql-aggregates.ts';
import { type Call, type Case, type Data, type Setup, type Table, tableNamed } from './world.ts';

export interface Disagreement {
  readonly call: Call;
  readonly setup: Setup;
  readonly expected: Outcome;
  readonly actual: Outcome & { readonly message?: string };
}

export const show = (value: unknown) =>
  inspect(value, { depth: null, maxArrayLength: null, maxStringLength: null, breakLength: 140, compact: 6 });

/** Makes the same calls on the oracle and on a grid for each setup. */
export class Trial {
  /** The calls that were compared, and what the oracle made of each. */
  readonly history: { call: Call; expected: Outcome }[] = [];
  disagreement: Disagreement | undefined;
  private readonly oracle: Oracle;
  private readonly world: Omit<Case, 'calls'>;
  private readonly grids: Grid[] = [];

  constructor(oracle: Oracle, world: Omit<Case, 'calls'>) {
    this.oracle = oracle;
    this.world = world;
  }

  async run(play: () => Promise<void>): Promise<this> {
    const { tables, partitions, setups } = this.world;
    await this.oracle.reset(tables);
    try {
      for (const { nodes, indexed } of setups) {
        this.grids.push(await openGrid({ schema: schemaOf(tables, indexed), nodes, partitions }));
      }
      await play();
    } finally {
      await Promise.all(this.grids.map((grid) => grid.close()));
    }
    return this;
  }

  /** Does nothing after a disagreement. */
  async compare(call: Call): Promise<void> {
    const { tables, partitions, setups } = this.world;
    // Bulk writes are atomic for each partition, so over several only those that succeed in any order have one outcome.
    const isSplit = partitions > 1 && call.method.endsWith('Many') && call.method !== 'getMany';
    const { kind, name, references } = tableNamed(tables, call.table);
    const refersToItself = kind === 'dimension' && references.some(({ to }) => to === name);
    if (this.disagreement || (isSplit && call.method === 'deleteMany' && refersToItself)) return;
    const expected = await this.oracle.answer(call);
    if (isSplit && 'codes' in expected) {
      const rows = Array.isArray(call.args[0]) ? call.args[0] : [];
      for (const row of rows) await this.compare({ ...call, method: call.method.replace('Many', ''), args: [row] });
      return;
    }
    this.history.push({ call, expected });
    for (const [at, grid] of this.grids.entries()) {
      const actual = await perform(grid, call).then(
        (value) => ({ value }),
        (error) => ({ codes: [error.code], message: error.code ? error.message : error.stack }),
      );
      if (!agrees(call, expected, actual)) this.disagreement ??= { call, setup: setups[at], expected, actual };
    }
  }
}

export function schemaOf(tables: readonly Table[], indexed: boolean) {
  return schemaFromJSON({
    format: 1,
    tables: tables.map(({ columns, indexes, partitionBy, ...table }) => ({
      ...table,
      columns: columns.map(({ wild: _wild, identifying: _identifying, ...column }) => column),
      indexes: indexed ? indexes : [],
      ...(table.kind === 'fact' && { partitionBy }),
    })),
  });
}

export async function perform(grid: Grid, { table, method, args, recipe }: Call): Promise<unknown> {
  const target: Data = grid.tables[table];
  if (recipe) return target.update(args[0], (draft: Data) => Object.assign(draft, args[1]), args[2]);
  const found = [];
  if (method === 'scan') {
    for await (const row of target.scan(...args)) found.push(row);
  } else if (method === 'page') {
    let page = { rows: [], next: undefined };
    do {
      page = await target.page({ ...args[0], after: page.next });
    } while (found.push(page.rows) < 100 && page.next !== undefined);
  } else {
    return target[method](...args);
  }
  return found;
}

export function agrees({ method, args }: Call, expected: Outcome, actual: Outcome): boolean {
  if ('codes' in actual) return 'codes' in expected && expected.codes.includes(actual.codes[0]);
  if ('codes' in expected) return false;
  const [wanted, got] = [expected.value, actual.value] as Data[][];
  if (method === 'scan' && args[0].orderBy === undefined)
    return isDeepStrictEqual(wanted.map(show).toSorted(), got.map(show).toSorted());
  if (method !== 'aggregate') return isDeepStrictEqual(wanted, got);
  const snapped = got.map((row, at) =>
    Object.fromEntries(
      Object.entries(row).map(([name, value]) => [name, isNear(wanted[at]?.[name], value) ? wanted[at][name] : value]),
    ),
  );
  return isDeepStrictEqual(wanted, snapped);
}

function isNear(wanted: unknown, got: unknown): boolean {
  return (
    wanted instanceof Roughly &&
    typeof got === 'number' &&
    Math.abs(got - wanted.value) <= 1e-9 * Math.max(1, Math.abs(got))
  );
}
