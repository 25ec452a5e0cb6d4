import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Grid } from 'firngrid';
import { WebSocket } from 'ws';
import { CLI_PATH, firngrid } from './firngrid/build.ts';
import { hardware, markdownTable } from './measure/report.ts';
import { benchCommand, names, progress, whole, type Options } from './options.ts';
import { Postgres } from './peers/postgres.ts';
import { LOOPBACK } from './processes/child.ts';
import { type Calls, sqlCalls, typedCalls } from './shapes/calls.ts';
import { type Case, CASES, type Interface, withRehearsals } from './shapes/cases.ts';
import { DATA_SETS, timeDataSet } from './shapes/data-sets.ts';
import { firngridCommand, gridSql, openDuckDb, overProtocol, psql } from './shapes/databases.ts';
import type { Timing } from './shapes/duel.ts';
import { timeCase } from './shapes/features.ts';
import { type Nodes, startNodes, TIMEOUT_MS } from './shapes/nodes.ts';
import { ranking } from './shapes/ranking.ts';
import { timeStartUp } from './shapes/start-up.ts';
import { schemaOf, Tables } from './shapes/tables.ts';

const PAGE = join(import.meta.dirname, '../../docs/shapes.md');
const RESULTS = /(?<=<!-- shapes -->\n)[^]*(?=<!-- end of shapes -->)/;
const START_UP = 'start-up';
const NAMES = [...CASES.map(({ name }) => name), ...Object.keys(DATA_SETS), START_UP];

const command = benchCommand('shapes', { rounds: 3, seconds: 0.03 })
  .description(`Ranks the gaps to the peers. --only matches parts of these names: ${NAMES.join(', ')}.`)
  .option('--nodes <count>', 'nodes in the cluster', whole, 2)
  .option('--features <names>', 'time only these features of the generated tables', names)
  .option('--page', 'write the results into docs/shapes.md')
  .parse();
const options = command.opts<Options & { nodes: number; features?: string[]; page?: true }>();
const chosen = NAMES.filter((name) => options.only?.some((part) => name.includes(part)) ?? true);
if (chosen.length === 0) command.error(`Nothing matches --only. The names are: ${NAMES.join(', ')}.`);
if (options.page && (options.only || options.features)) command.error('--page needs a whole run.');

const timings: Timing[] = [];
const failed: string[] = [];
let startUp: string[][] = [];
const server = await Postgres.start();
const { port, user } = server.address as { port: number; user: string };
const postgres = { name: 'PostgreSQL', servers: [server.server], client: overProtocol(port, user, true) };

async function attempt(name: string, work: () => Promise<unknown>): Promise<void> {
  if (!chosen.includes(name)) return;
  progress(name);
  await work().catch((error: unknown) => {
    console.error(`"${name}" failed:`, error);
    failed.push(name);
  });
}

/** The browser's build of the client, in this process, over `ws` in place of a browser's WebSocket. */
async function connectAsBrowser(url: string): Promise<Grid> {
  Object.assign(globalThis, { WebSocket });
  const { connect }: typeof firngrid = await import(pathToFileURL(join(CLI_PATH, '../../browser/index.js')).href);
  return connect(url, { timeoutMs: TIMEOUT_MS });
}

async function measure(subject: Case, tables: Tables, { grid, servers, pgPort }: Nodes): Promise<Timing[]> {
  const duckDb = await openDuckDb();
  const opened: { close(): unknown }[] = [duckDb];
  const closedLater = <T extends { close(): unknown }>(client: T): T => (opened.push(client), client);
  const interfaces: Record<Interface, () => Calls | Promise<Calls>> = {
    client: () => typedCalls(grid, tables),
    'in-process': async () => typedCalls(closedLater(await firngrid.openGrid({ schema: schemaOf([tables]) })), tables),
    'browser client': async () => typedCalls(closedLater(await connectAsBrowser(servers[0].url)), tables),
    SQL: () => sqlCalls(gridSql(grid), tables),
    "PostgreSQL's protocol": () => sqlCalls(closedLater(overProtocol(pgPort, user, false)), tables),
    'command line': () => sqlCalls(firngridCommand(servers[0].url), tables),
  };
  const list = [tables.sale, ...tables.dimensions].map(({ name }) => name).join(', ');
  for (const statement of tables.ddl(true)) await postgres.client.query(statement);
  for (const statement of tables.ddl(false)) await duckDb.query(statement);
  const peer = subject.through === 'command line' ? psql(port, user) : postgres.client;
  const sides = {
    own: { name: 'firngrid', servers, client: await interfaces[subject.through]() },
    postgres: { ...postgres, client: sqlCalls(peer, tables) },
    duckDb: { name: 'DuckDB', servers: [], client: sqlCalls(duckDb, tables) },
    settle: () => Promise.all([postgres.client.query(`vacuum analyze ${list}`), duckDb.query('analyze')]),
  };
  const found = await timeCase(subject, tables, sides, options);
  await postgres.client.query(`drop table ${list}`);
  for (const client of opened) await client.close();
  return found;
}

await attempt(START_UP, async () => (startUp = await timeStartUp(options.rounds)));
const cases = withRehearsals(CASES.filter(({ name }) => chosen.includes(name))).map((subject) => ({
  ...subject,
  features: options.features?.filter((name) => subject.features?.includes(name) ?? true) ?? subject.features,
}));
if (cases.length > 0) {
  const tables = cases.map(({ shape }, at) => new Tables(`case${at}`, shape));
  const nodes = await startNodes(options.nodes, schemaOf(tables));
  for (const [at, subject] of cases.entries()) {
    await attempt(subject.name, async () => {
      const found = await measure(subject, tables[at], nodes);
      if (!subject.isRehearsal) timings.push(...found);
    });
  }
  await nodes.close();
}
for (const name of Object.keys(DATA_SETS)) {
  const url = `postgres://${user}@${LOOPBACK}:${port}/postgres`;
  await attempt(name, async () => timings.push(...(await timeDataSet(name, postgres, url, options))));
}
progress('done');

const { scale, nodes, rounds, seconds } = options;
const markdown = [
  `${hardware()}. Nodes: ${nodes}. Scale ${scale}. Median of ${rounds} rounds; a round of reads lasts ${seconds} s.`,
  ...(timings.length > 0 ? ranking(timings) : []),
  ...(startUp.length > 0 ? [markdownTable(['start-up and idling', 'figure'], startUp)] : []),
  ...failed.map((name) => `"${name}" failed, and has no figure.`),
].join('\n\n');
if (options.page) {
  const page = readFileSync(PAGE, 'utf8');
  writeFileSync(
    PAGE,
    page.replace(RESULTS, () => `\n${markdown}\n\n`),
  );
}
const json = { hardware: hardware(), scale, nodes, rounds, seconds, timings, startUp, failed };
// A case that failed may have left a client open, so the exit is explicit.
process.stdout.write(`${options.json ? JSON.stringify(json, null, 2) : markdown}\n`, () =>
  process.exit(failed.length > 0 ? 1 : 0),
);
