import { expect } from 'chai';
import { Dice } from '../../sim/world/dice.ts';
import { gridLinks } from '../../src/client/grid-links.ts';
import { defineSchema, dimension, fact, openGrid, t } from '../../src/index.ts';
import { Activity, bucketOf } from '../../src/node/observation/activity.ts';
import { realClock } from '../../src/platform/clock.ts';
import { percentile } from '../../src/server/console/views/traffic.ts';
import { INSPECT, LATENCY_BOUNDS_MS, type Presence, RECENT_SECONDS } from '../../src/wire/inspect.ts';
import { ASK } from '../../src/wire/requests.ts';
import { until } from '../support/processes.ts';

const schema = defineSchema({
  part: dimension({
    columns: { id: t.int(), left: t.int().nullable(), right: t.int().nullable() },
    key: ['id'],
    references: { a: { to: 'part', by: ['left'] }, b: { to: 'part', by: ['right'] } },
  }),
  sale: fact({
    columns: { id: t.int(), partId: t.int() },
    key: ['id'],
    references: { part: { to: 'part', by: ['partId'] } },
  }),
});
const range = (count: number) => Array.from({ length: count }, (_, at) => at);

describe('tracing a row', () => {
  it('gives a shortest true path from a led fact wherever there is one, through cycles too', async () => {
    const lengths = new Set<number>();
    for (const seed of [1, 2]) {
      const dice = new Dice(seed);
      const some = () => (dice.chance(0.6) ? dice.int(0, 59) : null);
      const parts = range(60).map((id) => ({ id, left: some(), right: some() }));
      const sales = range(9).map((id) => ({ id, partId: dice.int(0, 59) }));
      const grid = await openGrid({ schema, nodes: 3, partitions: 8 });
      try {
        await grid.transaction((tx) => tx.tables.part.insertMany(parts));
        await grid.tables.sale.insertMany(sales);

        const link = gridLinks.get(grid)!;
        const leaders = await Promise.all(sales.map(async ({ id }) => (await grid.locate('sale', id)).leader));
        for (const { id: node } of link.map.members) {
          const distances = new Map(sales.filter(({ id }) => leaders[id] === node).map(({ partId }) => [partId, 2]));
          for (const [id, distance] of distances)
            for (const next of [parts[id].left, parts[id].right])
              if (next !== null && !distances.has(next)) distances.set(next, distance + 1);
          for (const { id } of parts) {
            const ask = () => link.inspect<Presence>(node, [INSPECT.row, 0, [id]], link.budget({}));
            // Rows far from a fact are copied in the background.
            if (distances.has(id))
              await until('its copy', async () => (await ask()).copy?.path.length === distances.get(id), 5000);
            const { copy, stored } = await ask();
            const { leader, backups, partition } = await grid.locate('part', id);
            expect(stored).to.deep.equal(
              [leader, ...backups].includes(node) ? { partition, isLed: leader === node } : null,
            );
            const path = copy?.path ?? [];
            expect(path).to.have.length(distances.get(id) ?? 0);
            lengths.add(path.length);
            if (path.length === 0) continue;
            const keys = path.map(({ key }) => key[0] as number);
            const onward = path
              .slice(1, -1)
              .map(({ reference }, at) => parts[keys[at + 1]][reference === 0 ? 'left' : 'right']);
            expect([leaders[keys[0]], sales[keys[0]].partId, ...onward]).to.deep.equal([node, ...keys.slice(1)]);
            expect(keys.at(-1)).to.equal(id);
          }
        }
      } finally {
        await grid.close();
      }
    }
    expect([...lengths]).to.include.members([0, 2, 3, 6]);
  });
});

describe("a node's last minute", () => {
  it('puts each request in its second, with idle seconds between', () => {
    let now = 500;
    const activity = new Activity({ ...realClock, monotonic: () => now }, Infinity, () => {});
    const count = (at: number, ask: number) => {
      activity.advanceTo((now = at));
      activity.tallies[ask].byLatency[0]++;
    };
    const firsts = (kind: 'reads' | 'writes') => activity.recent().map((second) => second[kind][0]);
    count(600, ASK.get);
    count(999, ASK.read);
    count(3100, ASK.write);
    now = 5000;
    expect(firsts('reads')).to.deep.equal([...Array(RECENT_SECONDS - 5).fill(0), 2, 0, 0, 0, 0]);
    expect(firsts('writes').slice(-5)).to.deep.equal([0, 0, 0, 1, 0]);
    now = 1e9;
    expect(firsts('reads')).to.deep.equal(Array(RECENT_SECONDS).fill(0));
  });

  it('gives percentiles in the bucket of the true ones', () => {
    const dice = new Dice(1);
    const times = range(1000)
      .map(() => dice.spread(0.01, 5000))
      .sort((a, b) => a - b);
    const counts = range(LATENCY_BOUNDS_MS.length + 1).map(
      (bucket) => times.filter((ms) => bucketOf(ms) === bucket).length,
    );
    for (const part of [0.01, 0.5, 0.99])
      expect(bucketOf(percentile(counts, part))).to.equal(bucketOf(times[1000 * part - 1]));
  });
});
