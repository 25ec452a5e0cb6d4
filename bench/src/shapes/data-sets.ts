import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Schema } from 'firngrid';
import { CLI_PATH, firngrid } from '../firngrid/build.ts';
import { driveFor, IN_FLIGHT } from '../measure/timing.ts';
import type { Options } from '../options.ts';
import { cycle } from '../workload/random.ts';
import type { Database } from './calls.ts';
import { gridSql, openDuckDb, run } from './databases.ts';
import { checkSame, type Pair, profiled, type Side, timeOnce, timeRounds, type Timing } from './duel.ts';
import { startNodes } from './nodes.ts';

interface DataSet {
  readonly facts: string;
  readonly from: string;
  readonly key: string;
  readonly label: string;
  readonly amount: string;
}

const FOLDER = join(import.meta.dirname, '../../../../shared/data');

export const DATA_SETS: Readonly<Record<string, DataSet>> = {
  chinook: {
    facts: 'invoice,invoice_line',
    from: 'invoice_line join track using (track_id) join album using (album_id) join artist using (artist_id)',
    key: 'invoice_line_id',
    label: 'artist.name',
    amount: 'invoice_line.unit_price * quantity',
  },
  northwind: {
    facts: 'orders,order_details',
    from: 'order_details join products using (product_id) join categories using (category_id)',
    key: 'order_id',
    label: 'category_name',
    amount: 'quantity',
  },
  sakila: {
    facts: 'payment',
    from: 'payment join rental using (rental_id) join inventory using (inventory_id) join film using (film_id)',
    key: 'payment_id',
    label: 'title',
    amount: 'amount',
  },
  tpch: {
    facts: 'orders,lineitem',
    from: `lineitem join orders on o_orderkey = l_orderkey join customer on c_custkey = o_custkey
      join nation on n_nationkey = c_nationkey`,
    key: 'l_orderkey',
    label: 'n_name',
    amount: 'l_extendedprice * l_quantity',
  },
};

/** Imports a folder of CSV files with each side's command, then asks both the same SQL. */
export async function timeDataSet(
  subject: string,
  postgres: Side<Database>,
  postgresUrl: string,
  options: Options & { nodes: number },
): Promise<Timing[]> {
  const { facts, from, key, label, amount } = DATA_SETS[subject];
  const folder = join(FOLDER, subject);
  const ddlFile = join(folder, 'schema.sql');
  const ddl = readFileSync(ddlFile, 'utf8');
  const definitions = ddl.match(/CREATE TABLE [^;]+/g)!;
  const files = definitions.map((text) => text.split(' ')[2]).map((table) => [table, join(folder, `${table}.csv`)]);
  const shown = await run(process.execPath, [CLI_PATH, 'schema', 'show', ddlFile, '--facts', facts, '--json']);
  const schema: Schema = firngrid.schemaFromJSON(JSON.parse(shown.stdout));
  const nodes = await startNodes(options.nodes, schema);
  const duckDb = await openDuckDb();
  try {
    for (const definition of definitions) {
      // DuckDB does not read PostgreSQL's notation for bytes.
      await duckDb.query(definition.replaceAll('bytea', 'text'));
      await postgres.client.query(definition.replace('CREATE', 'CREATE UNLOGGED'));
    }
    for (const [table, file] of files) await duckDb.query(`copy ${table} from '${file}' (header)`);
    const script = files
      .map(([table, file]) => `\\copy ${table} from '${file}' (format csv, header)`)
      .concat(ddl.match(/ALTER TABLE [^;]+/g)!);
    const own = { name: 'firngrid', servers: nodes.servers, client: gridSql(nodes.grid) };
    const pair: Pair<Database> = [own, postgres];
    const imported = await timeOnce(pair, async (client) => {
      if (client === own.client) await run(process.execPath, [CLI_PATH, 'import', folder, '--url', own.servers[0].url]);
      else await run('psql', ['-Xq', '-v', 'ON_ERROR_STOP=1', postgresUrl, ...script.flatMap((line) => ['-c', line])]);
      return 1;
    });
    await postgres.client.query('vacuum analyze');
    const keys = (await postgres.client.query(`select ${key} as id from ${from}`)).map(({ id }) => id);
    const timings: Timing[] = [{ subject, feature: 'import command', rows: keys.length, figures: imported }];
    const columns = `${label} as label, ${amount} as amount`;
    const reads: [string, Pair<Database>, string, unknown[][]][] = [
      ['joined get', pair, `select ${columns} from ${from} where ${key} = $1 order by 1, 2`, keys.map((id) => [id])],
      [
        'aggregate',
        [own, { name: 'DuckDB', servers: [], client: duckDb }],
        `select ${label} as label, sum(${amount}) as amount from ${from} group by 1 order by 2 desc, 1 limit 10`,
        [[]],
      ],
    ];
    for (const [feature, against, text, parameters] of reads) {
      const next = cycle(parameters);
      await checkSame(against, feature, ({ query }) => query(text, parameters[0]));
      const figures = await profiled(options, `${subject} ${feature}`, own.servers, () =>
        timeRounds(against, options.rounds, ({ query }, round) => {
          // These nodes are new, so they need longer to warm up.
          const seconds = options.seconds * (round === 0 ? 8 : 1);
          return driveFor(() => query(text, next()), parameters.length > 1 ? IN_FLIGHT : 1, seconds);
        }),
      );
      timings.push({ subject, feature, rows: keys.length, figures });
    }
    return timings;
  } finally {
    await postgres.client.query(`drop table if exists ${files.map(([table]) => table).join(', ')} cascade`);
    await duckDb.close();
    await nodes.close();
  }
}
