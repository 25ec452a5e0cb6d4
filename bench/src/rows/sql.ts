import { deepStrictEqual, ok } from 'node:assert';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { profile } from '../firngrid/profiles.ts';
import { entrant } from '../measure/contest.ts';
import { type Figure, figure, type Result, timedFigure, timesBetter, timesTheCost } from '../measure/figure.ts';
import { driveFor, IN_FLIGHT, interleave, sample } from '../measure/timing.ts';
import { progress } from '../options.ts';
import { scratchDirectory } from '../processes/child.ts';
import { TABLES, TpchData } from '../tpch/data.ts';
import {
  type Engine,
  openDuckDb,
  openFirngrid,
  openPostgres,
  type Rows,
  SOURCE,
  tableDefinitions,
} from '../tpch/engines.ts';
import { cycle } from '../workload/random.ts';
import { range } from '../workload/workload.ts';
import { firngridAgainst, row, type Row, type Run } from './row.ts';
import { using } from './stores.ts';

/** Enough for a million lines with any seed. */
const ORDERS = 252_000;
const WARM_UP_SECONDS = 0.3;
const PROFILE_SECONDS = 1;
const KEYS = 1000;

interface Timed {
  readonly isOnePass: boolean;
  /** Of firngrid, DuckDB and PostgreSQL. */
  readonly figures: readonly Figure[];
}

/** Not comparable to published TPC-H results: the data is only shaped like TPC-H's. */
export const tpch: Row = row([], async (_, run) => {
  const folder = scratchDirectory();
  const data = new TpchData(Math.ceil(ORDERS * run.options.scale), run.options.seed);
  let lines = 0;
  for (const table of TABLES) {
    const definition = tableDefinitions().find((text) => text.startsWith(`CREATE TABLE ${table} `))!;
    lines = await data.write(folder, table, definition.match(/(?<=^\s+)[a-z]+_[a-z]+/gm)!);
  }
  progress(`  loading ${lines.toLocaleString('en-US')} lines`);
  const timings = await using(openFirngrid(folder), (grid) =>
    using(openDuckDb(folder), (duckDb) =>
      using(openPostgres(folder), (postgres) => timeAll([grid, duckDb, postgres], run)),
    ),
  );
  const onePass = timings.filter(({ isOnePass }) => isOnePass);
  const size = `${lines.toLocaleString('en-US')} lines`;
  return [
    ...timings.flatMap(({ isOnePass, figures: [own, ...peers] }, at) =>
      peers.map((peer) => timesBetter(`TPC-H query ${at + 1}${isOnePass ? ', one pass' : ''}`, own, peer)),
    ),
    meanAgainst(`TPC-H, ${size}: geometric mean of the ${onePass.length} one-pass queries`, onePass, 1, 2),
    ...[1, 2].map((peer) =>
      meanAgainst(`TPC-H, ${size}: geometric mean of all ${timings.length} queries`, timings, peer),
    ),
  ];
});

export const keyedSelect: Row = row(['oneNode'], async ({ oneNode }, run) => {
  const { grid } = oneNode.client;
  const nextId = cycle((await grid.tables.customer.find({ select: ['id'], limit: KEYS })).map(({ id }) => id));
  const select = async (id: number): Promise<unknown> =>
    (await grid.sql('select * from customer where id = $1', [id]))[0];
  const get = (id: number): Promise<unknown> => grid.tables.customer.get(id);
  const [bySql, byGet] = await firngridAgainst(
    run,
    { client: select, nodes: oneNode.nodes },
    {
      entrants: [entrant('firngrid, get', oneNode.nodes, get)],
      inFlight: IN_FLIGHT,
      unit: 'µs',
      async check(read) {
        const id = nextId();
        deepStrictEqual(await read(id), await get(id));
      },
      call: (read) => read(nextId()),
    },
  );
  return [timesTheCost('SELECT by key', bySql, byGet)];
});

async function timeAll(
  engines: [Awaited<ReturnType<typeof openFirngrid>>, Engine, Engine],
  { options }: Run,
): Promise<Timed[]> {
  const timings: Timed[] = [];
  for (const name of range(22).map((at) => `q${String(at + 1).padStart(2, '0')}`)) {
    const sql = readFileSync(join(SOURCE, 'queries', `${name}.sql`), 'utf8');
    const sides = await Promise.all(engines.map(async (engine) => ({ engine, ask: await engine.prepare(sql) })));
    const [own, duckDb, postgres] = [await sides[0].ask(), await sides[1].ask(), await sides[2].ask()];
    deepStrictEqual(linesOf(own, String), linesOf(postgres, String), `${name} differs from PostgreSQL's answer`);
    checkRoughly(name, own, duckDb);
    for (const { ask } of sides.slice(0, 2)) await driveFor(ask, 1, WARM_UP_SECONDS);
    const samples = await interleave(sides, options.rounds, ({ engine, ask }) =>
      sample(engine.servers, () => ask().then(() => 1)),
    );
    const plan = await (await engines[0].prepare(`explain ${sql}`))();
    const isOnePass = plan.filter((line) => /^ *Read /.test(line['QUERY PLAN'] as string)).length === 1;
    timings.push({ isOnePass, figures: samples.map((ofSide, at) => timedFigure(engines[at].name, ofSide, 'ms')) });
    if (options.profile)
      await profile(options.profile, name, engines[0].servers, () => driveFor(sides[0].ask, 1, PROFILE_SECONDS));
  }
  return timings;
}

/** Sorted, since rows that tie may come in any order. */
function linesOf(rows: Rows, show: (value: unknown) => string): string[] {
  return rows.map((each) => Object.values(each).map(show).join('|')).toSorted();
}

/** DuckDB divides decimals as floats. */
function checkRoughly(name: string, own: Rows, duckDb: Rows): void {
  const [ours, theirs] = [own, duckDb].map((rows) => linesOf(rows, String).flatMap((line) => line.split('|')));
  const agrees = (text: string, at: number): boolean =>
    text === theirs[at] || Math.abs(Number(text) - Number(theirs[at])) <= 1e-9 * Math.abs(Number(text));
  ok(ours.length === theirs.length && ours.every(agrees), `${name} differs from DuckDB's answer`);
}

function meanAgainst(operation: string, timings: readonly Timed[], peer: number, times?: number): Result {
  const meanOf = (side: number): Figure => {
    const logarithms = timings.reduce((sum, { figures }) => sum + Math.log(figures[side].value), 0);
    return figure(timings[0].figures[side].name, [Math.exp(logarithms / timings.length)], 'ms');
  };
  return timesBetter(operation, meanOf(0), meanOf(peer), times);
}
