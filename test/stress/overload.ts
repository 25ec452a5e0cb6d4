// Finds the rate that saturates three nodes, offers ten times that, and checks that no write is lost and no node dropped.
import { parseArgs } from 'node:util';
import { expect } from 'chai';
import { formatBytes } from '../../src/base/format.ts';
import { connect, defineSchema, fact, GridError, t } from '../../src/index.ts';
import { range } from '../client/fixture.ts';
import { scratchFolder, startNode, until } from '../support/processes.ts';
import { pace } from './pace.ts';

const { values } = parseArgs({ options: { seconds: { type: 'string', default: '10' }, disk: { type: 'boolean' } } });
const SECONDS = Number(values.seconds);
const OVERLOAD = 10;
const CLIENTS = 8;
const BINS = 8;
const ROWS_PER_BIN = 20_000;
const TIMEOUT_MS = 2000;

const schema = defineSchema({
  stock: fact({
    columns: { bin: t.int(), id: t.int(), name: t.text(), count: t.int() },
    key: ['bin', 'id'],
    partitionBy: ['bin'],
  }),
  note: fact({ columns: { id: t.int(), body: t.bytes() }, key: ['id'] }),
});

const coordinator = scratchFolder();
const nodes = await Promise.all(
  range(3).map(() => startNode(coordinator, { data: values.disk ? scratchFolder() : undefined })),
);
const urls = nodes.map(({ url }) => url);
const admin = await connect(urls, { schema, timeoutMs: 120_000 });
const clients = await Promise.all(range(CLIENTS).map(() => connect(urls, { schema, timeoutMs: TIMEOUT_MS })));
const healthy = () => until('health', () => admin.status().then((status) => status.healthy && status), 120_000);
await healthy();
for (const bin of range(BINS))
  await admin.tables.stock.insertMany(range(ROWS_PER_BIN).map((id) => ({ bin, id, name: `item ${id}`, count: 0 })));
const { epoch } = await healthy();

/** How each write ended. One that is in neither list may have been applied. */
const notes = { next: 0, applied: [] as number[], refused: [] as number[] };
const recounts = range(BINS).map(() => ({ applied: 0, unknown: 0 }));

async function ending(call: Promise<unknown>): Promise<'applied' | 'refused' | 'unknown'> {
  try {
    await call;
    return 'applied';
  } catch (error) {
    if (!(error instanceof GridError)) throw error;
    expect(error.code, error.message).to.be.oneOf([
      'UNAVAILABLE',
      'LIMIT_EXCEEDED',
      'OUT_OF_MEMORY',
      'OUTCOME_UNKNOWN',
    ]);
    return error.code === 'OUTCOME_UNKNOWN' ? 'unknown' : 'refused';
  }
}

type Tables = (typeof admin)['tables'];

async function writeNote({ note }: Tables, body: Uint8Array) {
  const id = notes.next++;
  const end = await ending(note.insert({ id, body }));
  if (end !== 'unknown') notes[end].push(id);
  return end;
}

async function recount({ stock }: Tables, bin: number) {
  const end = await ending(stock.updateMany({ where: { bin }, set: { count: { increment: 1 } } }));
  if (end !== 'refused') recounts[bin][end]++;
  return end;
}

const SMALL = new Uint8Array(16);
const LARGE = new Uint8Array(16 * 1024);
const query = ({ stock }: Tables, serial: number) =>
  ending(stock.count({ where: { name: { like: `%_${serial}_%` } } }));

/** The first three cost a node far more than a client. For the last, one client process cannot offer ten times as much. */
const LOADS: Record<string, (tables: Tables, serial: number) => Promise<string>> = {
  queries: query,
  'writes of 20,000 rows': (tables, serial) => recount(tables, serial % BINS),
  mixed: (tables, serial) =>
    serial % 50 === 0
      ? recount(tables, (serial / 50) % BINS)
      : serial % 10 === 0
        ? query(tables, serial)
        : writeNote(tables, serial % 10 === 1 ? LARGE : SMALL),
  'small writes': (tables) => writeNote(tables, SMALL),
};

async function saturatingRate(load: (typeof LOADS)[string], callers: number) {
  const began = performance.now();
  let done = 0;
  let serial = 0;
  const caller = async (at: number) => {
    while (performance.now() - began < 3000)
      if ((await load(clients[at % CLIENTS].tables, serial++)) === 'applied') done++;
  };
  await Promise.all(range(callers).map(caller));
  return (1000 * done) / (performance.now() - began);
}

console.log('| load | saturates at, /s | offered, /s | served, /s | largest node |\n| --- | --- | --- | --- | --- |');
for (const [name, load] of Object.entries(LOADS)) {
  const isClientBound = name === 'small writes';
  const rate = await saturatingRate(load, isClientBound ? 1024 : 16);
  let served = 0;
  const began = performance.now();
  const offered = await pace(OVERLOAD * rate, SECONDS, async (serial) => {
    if ((await load(clients[serial % CLIENTS].tables, serial)) === 'applied') served++;
  });
  const rates = [rate, offered / SECONDS, (1000 * served) / (performance.now() - began)].map(Math.round);
  const status = await healthy();
  console.log(
    `| ${name} | ${rates.join(' | ')} | ${formatBytes(Math.max(...status.nodes.map((node) => node.rssBytes)))} |`,
  );
  expect(status.epoch, `the map's epoch\n${nodes.map(({ output }) => output).join('')}`).to.equal(epoch);
  if (!isClientBound) expect(offered / SECONDS / rate, 'the overload offered').to.be.above(0.95 * OVERLOAD);
}

await Promise.all(clients.map((client) => client.close()));
const stored = new Set<number>();
for await (const { id } of admin.tables.note.scan({ select: ['id'] })) stored.add(id);
expect(
  notes.applied.filter((id) => !stored.has(id)),
  'acknowledged and lost',
).to.eql([]);
expect(
  notes.refused.filter((id) => stored.has(id)),
  'refused and stored',
).to.eql([]);
for (const [bin, { applied, unknown }] of recounts.entries()) {
  const select = { least: { min: 'count' }, most: { max: 'count' } } as const;
  const [{ least, most }] = await admin.tables.stock.aggregate({ where: { bin }, select });
  expect(least, `the counts of bin ${bin}`)
    .to.equal(most)
    .and.be.within(applied, applied + unknown);
}
console.log(
  `No node was dropped. All ${notes.applied.length} acknowledged inserts are there, and none of ${notes.refused.length} refused.`,
);
await admin.close();
await Promise.all(nodes.map((node) => node.end()));
