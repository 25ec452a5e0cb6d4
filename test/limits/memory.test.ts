import { expect } from 'chai';
import fc from 'fast-check';
import { packVersion, TABLES } from '../../sim/features/datasets/catalogue.ts';
import { SimCluster } from '../../sim/world/cluster.ts';
import { urlOf } from '../../sim/world/network.ts';
import { World } from '../../sim/world/world.ts';
import { gridLinks } from '../../src/client/grid-links.ts';
import { publishVersion, unpublish } from '../../src/client/loads/publishing.ts';
import { defineSchema, dimension, fact, type Grid, t } from '../../src/index.ts';
import { AnalyticsNode } from '../../src/node/analytics/analytics-node.ts';
import { defaultMaxMemory, parseMaxMemory } from '../../src/platform/memory.ts';
import { range } from '../client/fixture.ts';
import { expectRejection } from '../platform/rejection.ts';
import { MIB } from './support.ts';

const schema = defineSchema({
  author: dimension({
    columns: { id: t.int(), name: t.text(), mentorId: t.int().nullable() },
    key: ['id'],
    references: { mentor: { to: 'author', by: ['mentorId'] } },
  }),
  post: fact({
    columns: { board: t.int(), id: t.int(), authorId: t.int(), parentId: t.int().nullable(), body: t.text() },
    key: ['board', 'id'],
    partitionBy: ['board'],
    indexes: [['authorId']],
    references: {
      author: { to: 'author', by: ['authorId'] },
      parent: { to: 'post', by: ['board', 'parentId'], inverse: 'replies', onDelete: 'cascade' },
    },
  }),
  login: fact({ columns: { id: t.int(), name: t.text() }, key: ['id'], unique: { name: ['name'] } }),
});

interface Scene {
  readonly world: World;
  readonly cluster: SimCluster;
  readonly grid: Grid<typeof schema>;
  /** By machine. */
  readonly limits: Map<string, number>;
}

function simulate(nodes: number, partitions: number, script: (scene: Scene) => Promise<void>) {
  const world = new World(1);
  return world.run(async () => {
    const cluster = new SimCluster(world, { partitions, backups: 1, machines: nodes, zones: 0 });
    const limits = new Map<string, number>();
    cluster.memoryOf = (machine) => ({ maxBytes: () => limits.get(machine) ?? 100 * MIB });
    cluster.form(schema);
    const grid = (await cluster.connect(schema)).grid as unknown as Scene['grid'];
    await grid.tables.author.insert({ id: -1, name: 'first' });
    await script({ world, cluster, grid, limits });
  });
}

const postOf = (id: number, length = 1000) => ({ board: 0, id, authorId: -1, body: 'x'.repeat(length) });
const usedBy = async ({ grid }: Scene) => (await grid.status()).nodes.map(({ memory }) => memory!.usedBytes);

describe('the memory limit', () => {
  for (const role of ['leader', 'backup'] as const) {
    it(`stops writes when a ${role} reaches it, until deletes have made room`, () =>
      simulate(2, 1, async (scene) => {
        const { world, cluster, grid, limits } = scene;
        const { post, login } = grid.tables;
        const { leader, backups } = await grid.locate('post', { board: 0, id: 0 });
        const full = cluster.nodeById(role === 'leader' ? leader : backups[0])!;
        limits.set(full.machine, MIB);
        await login.insert({ id: 1, name: 'ada' });
        let stored = 0;
        const fill = async () => {
          for (; stored < 2000; stored += 10, await world.sleep(30))
            await post.insertMany(range(10, stored).map((id) => postOf(id)));
        };
        const error = await expectRejection(fill(), 'OUT_OF_MEMORY', new RegExp(`${full.node.id}.*1.0 MiB`));
        expect(error.retryable).to.equal(true);
        expect(stored * 1000).to.be.within(0.7 * MIB, 1.1 * MIB);
        const { nodes } = await grid.status();
        expect(nodes.filter(({ memory }) => memory!.full).map(({ id }) => id)).to.eql([full.node.id]);

        await expectRejection(post.update({ board: 0, id: 0 }, { body: '' }), 'OUT_OF_MEMORY');
        await expectRejection(login.insert({ id: 2, name: 'bo' }), 'OUT_OF_MEMORY');
        expect(await post.count()).to.equal(stored);
        expect(await login.delete(1), 'a delete that is a transaction').to.equal(true);
        await post.deleteMany({ where: { id: { lt: stored / 10 } } });
        await world.sleep(1500);
        await post.insert(postOf(-1));
      }));
  }

  it('lets a dataset be unpublished, so that its rows can be deleted', () => {
    const catalogue = defineSchema(TABLES);
    const world = new World(1);
    return world.run(async () => {
      const cluster = new SimCluster(world, { partitions: 2, backups: 0, machines: 1, zones: 0 });
      let limit = 100 * MIB;
      cluster.memoryOf = () => ({ maxBytes: () => limit });
      cluster.form(catalogue);
      const { grid } = await cluster.connect(catalogue);
      const link = gridLinks.get(grid)!;
      const versionOf = (tag: number) =>
        packVersion(catalogue, 2, { maker: range(9).map((id) => ({ id, tag })), ware: [], stock: [], lot: [] }, tag);
      await publishVersion(link, versionOf(1), {});
      limit = 1;
      await world.sleep(1500);
      await expectRejection(publishVersion(link, versionOf(2), {}), 'OUT_OF_MEMORY');
      await unpublish(link, undefined, {});
      expect(await grid.tables.maker.deleteMany({ where: {} })).to.equal(9);
    });
  });

  it('is not passed by one burst between two ticks', () =>
    simulate(1, 1, async (scene) => {
      scene.limits.set('n0', MIB);
      await scene.world.sleep(200);
      await Promise.allSettled(range(100).map((id) => scene.grid.tables.post.insert(postOf(id, 50_000))));
      expect((await usedBy(scene))[0]).to.be.within(MIB, 1.5 * MIB);
    }));

  it('keeps further partitions from a full node, and ends with that node', () =>
    simulate(3, 8, async ({ world, cluster, grid, limits }) => {
      const [full, lost] = cluster.nodes;
      const kept = () => cluster.map.partitions.filter(({ inSync }) => inSync.includes(full.node.id)).length;
      await grid.tables.login.insertMany(range(50).map((id) => ({ id, name: `${id}` })));
      const before = kept();
      limits.set(full.machine, 1);
      await world.sleep(300);
      cluster.crash(lost);
      await world.sleep(4000);
      expect(kept()).to.equal(before).and.be.below(8);
      limits.clear();
      expect(await world.until(async () => (await grid.status()).healthy, 5000, 200)).to.equal(true);

      limits.set(full.machine, 1);
      await world.sleep(300);
      await expectRejection(grid.tables.post.insert(postOf(1)), 'OUT_OF_MEMORY');
      cluster.crash(full);
      await world.sleep(3000);
      await grid.tables.post.insert(postOf(1));
    }));

  it("shares a host's memory with the analytics nodes on it", () =>
    simulate(1, 1, async ({ world, cluster }) => {
      const counts = new Map<string, number>();
      const memoryOf = (name: string) => ({ maxBytes: (count: number) => (counts.set(name, count), 100 * MIB) });
      const startAnalyst = async (machine: string) => {
        const { process, host } = world.spawn(machine);
        const coordinator = world.coordinator.clientFor(process);
        const node = new AnalyticsNode({ host, coordinator, url: urlOf(machine), pid: 0, memory: memoryOf(machine) });
        world.network.listen(process, node.accept);
        await node.start();
      };
      cluster.memoryOf = memoryOf;
      cluster.start('big:1');
      for (const machine of ['big:2', 'other:1']) await startAnalyst(machine);
      await world.sleep(2000);
      expect(Object.fromEntries(counts)).to.eql({ 'big:1': 2, 'big:2': 2, 'other:1': 1 });
    }));

  it('is read from a size, and by default shared among the nodes of a machine', () => {
    const sizes = ['2097152', 2 * MIB, '2048k', '2MB', '2 MiB', '0.001953125gb'];
    expect(sizes.map(parseMaxMemory)).to.eql(sizes.map(() => 2 * MIB));
    for (const size of ['512', '', '-1GB', '1PB', 'GB', '1iB', NaN])
      expect(() => parseMaxMemory(size)).to.throw(/512MB/);
    for (const nodes of [1, 3, 16])
      expect(nodes * defaultMaxMemory(16_384 * MIB, nodes)).to.be.within(8192 * MIB, 0.6 * 16_384 * MIB);
  });
});

describe('memory after mass deletes', () => {
  for (const isWatched of [false, true]) {
    it(`returns from columns, text, indexes and copies${isWatched ? ', also under a live query' : ''}`, () =>
      simulate(2, 2, async (scene) => {
        const { world, grid } = scene;
        const { author, post } = grid.tables;
        const count = isWatched ? 20_000 : 5000;
        const stays = (id: number) => id % 50 === 49;
        const fill = async (ids: number[]) => {
          await author.insertMany(ids.map((id) => ({ id, name: `author ${id}` })));
          await post.insertMany(ids.map((id) => ({ board: id % 3, id, authorId: id, body: `post ${id}` })));
        };
        const bytes = async () =>
          (await grid.status()).nodes.reduce((sum, { tables }) => sum + tables.post.bytes + tables.author.bytes, 0);
        await fill(range(count));
        const live = isWatched ? post.watch({ where: { id: 49 }, with: { author: true } }, () => {}) : undefined;
        await live?.ready;
        const before = await bytes();
        const where = { id: { gte: 0, notIn: range(count).filter(stays) } };
        await post.deleteMany({ where });
        await author.deleteMany({ where });
        await world.sleep(6000);
        expect(await bytes()).to.be.below(before / 20);

        await author.update(49, { name: 'renamed' });
        const found = await post.find({ orderBy: { authorId: 'asc' }, limit: 2, with: { author: true } });
        expect(found.map((row) => [row.body, row.author.name])).to.eql([
          ['post 49', 'renamed'],
          ['post 99', 'author 99'],
        ]);
        await world.sleep(1000);
        if (live !== undefined) expect(live.current).to.eql([found[0]]);
        await live?.close();
      }));
  }

  it('returns though a snapshot stops the rows from moving when few are left to move', () =>
    simulate(1, 1, async ({ world, cluster, grid }) => {
      const ids = range(24_000);
      await grid.tables.author.insertMany(ids.map((id) => ({ id, name: id % 4 === 0 ? 'stays' : 'goes' })));
      const { tables, keeper } = cluster.nodes[0].node.store!;
      const segment = tables[0].segments[0]!;
      const trim = segment.trim.bind(segment);
      segment.trim = () => {
        const isPacked = trim();
        if (segment.end < 8000) keeper.pin(0, 0);
        return isPacked;
      };
      await grid.tables.author.deleteMany({ where: { name: 'goes' } });
      await world.sleep(3000);
      expect(segment.end).to.be.within(7000, 8000);
      expect(segment.stamps.values.length).to.be.below(9000);
    }));

  it('leaves every row, link and list of children as it was', () => {
    const posts = fc.array(fc.tuple(fc.nat(59), fc.nat(), fc.integer({ min: 0, max: 3 })), {
      minLength: 60,
      maxLength: 60,
    });
    return fc.assert(
      fc.asyncProperty(posts, (drawn) =>
        simulate(2, 1, async ({ world, grid }) => {
          const { author, post } = grid.tables;
          await author.insertMany(range(60).map((id) => ({ id, name: `${id}`, mentorId: id < 50 ? null : 109 - id })));
          // Those that stay reply to themselves, or to others that stay.
          const staying = range(60).filter((id) => drawn[id][2] === 0);
          await post.insertMany(
            drawn.map(([authorId, parent, kind], id) => ({
              ...postOf(id, id),
              authorId: kind === 0 ? 50 + (authorId % 10) : authorId,
              parentId: kind === 0 ? staying[parent % staying.length] : null,
            })),
          );
          await post.deleteMany({ where: { parentId: null } });
          await author.deleteMany({ where: { id: { lt: 50 } } });
          const read = () =>
            post.find({
              where: { authorId: { gte: 0 } },
              orderBy: { authorId: 'asc' },
              with: { author: { with: { mentor: true } }, parent: true, replies: true },
            });
          const before = await read();
          await world.sleep(4500);
          expect(await read()).to.eql(before);
          expect(before.map(({ id }) => id)).to.have.members(staying);
          await post.deleteMany({ where: {} });
          expect(await author.deleteMany({ where: {} })).to.equal(10);
        }),
      ),
      { seed: 1, numRuns: 15 },
    );
  });

  it('waits for an open scan, which still shows its moment', () =>
    simulate(1, 4, async (scene) => {
      const { post } = scene.grid.tables;
      await post.insertMany(range(400).map((id) => ({ ...postOf(id, 10), board: id % 8 })));
      const scan = post.scan({ select: ['id'] });
      const ids = [(await scan.next()).value.id];
      await post.deleteMany({ where: { id: { lt: 390 } } });
      await scene.world.sleep(2500);
      for await (const { id } of scan) ids.push(id);
      expect(ids).to.have.members(range(400));
    }));
});
