import { expect } from 'chai';
import { connectThrough } from '../../src/client/connect.ts';
import { gridLinks } from '../../src/client/grid-links.ts';
import { loadSql } from '../../src/embed/load-sql.ts';
import { openGrid } from '../../src/index.ts';
import { follow, schemaFromPostgres } from '../../src/transfer/follow/index.ts';
import { startPostgres } from './programs.ts';
import { createSource, expectEqualTables, LOGICAL } from './source.ts';

export const SHOP = `
  create table customer (id int primary key, email text unique deferrable, boss int references customer deferrable, note text);
  create table sale (id bigint primary key, customer_id int references customer on delete set null on update cascade, n int);
  create table line (sale_id bigint references sale on delete cascade on update cascade, no int, primary key (sale_id, no));
  insert into customer select id, id || '@x', nullif(id + 1, 301) from generate_series(1, 300) id;
  insert into sale select id, id % 5 + 1, 0 from generate_series(1, 20) id;
  insert into line select id, no from sale, generate_series(1, 2) no;`;

export const failure = (call) =>
  call.then(
    () => expect.fail('it succeeded'),
    (error) => error,
  );

/** Gives a suite a server, and closes what each of its tests opens. */
export function useFollowing() {
  let server;
  const opened = [];
  before(async () => void (server = await startPostgres(...LOGICAL)));
  afterEach(async () => {
    for (const each of opened.splice(0).reverse()) await each.close();
  });
  after(() => server.stop());

  const keep = (thing) => (opened.push(thing), thing);
  const newGrid = async (schema, options?) => keep(await openGrid({ schema, partitions: 8, ...options }));

  const newSource = async (script) => keep(await createSource(server.port, script));

  async function followed(script, { schema, facts, gridOptions, ...options } = {}) {
    const source = await newSource(script);
    const notes = [];
    const onNote = (note) => notes.push(note);
    schema ??= await schemaFromPostgres(source.url, { onNote, facts });
    const grid = await newGrid(schema, gridOptions?.(schema));
    const start = async (more) => keep(await follow(source.url, grid, { onNote, ...options, ...more }));
    const scene = { source, grid, notes, start, follower: await start() };
    await scene.follower.ready();
    /** With a new client, which sees the cluster's schema as it is now. */
    const connect = async () => {
      const { host, map } = gridLinks.get(grid);
      return keep(await connectThrough(host, [map.members[0].url], { loadSql }));
    };
    const inStep = async (script = 'select', paths?) => {
      await source.rows(script);
      await scene.follower.caughtUp();
      const fresh = await connect();
      await expectEqualTables(source, fresh, paths);
      return fresh;
    };
    return Object.assign(scene, { inStep, connect });
  }

  return { keep, newGrid, newSource, followed, port: () => server.port };
}
