import { expect } from 'chai';
import { recover } from '../../sim/audit.ts';
import { packVersion, TABLES } from '../../sim/features/datasets/catalogue.ts';
import { gridLinks } from '../../src/client/grid-links.ts';
import { openLink } from '../../src/client/link/link.ts';
import { publishVersion } from '../../src/client/loads/publishing.ts';
import { defineSchema } from '../../src/schema/index.ts';
import { onFormedCluster } from '../scenarios/formed.ts';
import { refusal } from './fixture.ts';

const schema = defineSchema(TABLES);
const PARTITIONS = 8;
const SHAPE = { nodes: 3, partitions: PARTITIONS };

/** Each version has a ware that the one before lacks, and lacks that one's. */
function versionOf(tag: number, rows = 16) {
  const ids = [...Array(rows).keys()];
  const contents = {
    maker: ids.map((id) => ({ id, tag })),
    ware: [...ids, -tag].map((id) => ({ id, tag, makerId: Math.abs(id) })),
    stock: ids.map((id) => ({ id, tag, wareId: id || -tag })),
    lot: [],
  };
  return packVersion(schema, PARTITIONS, contents, tag);
}

type Stage = Parameters<Parameters<typeof onFormedCluster>[2]>[0];

const publish = ({ grid }: Stage, tag: number, rows?: number) =>
  publishVersion(gridLinks.get(grid)!, versionOf(tag, rows), {});

async function tagsIn({ tables }: Stage): Promise<number[]> {
  const rows = (await tables.stock.find({ with: { ware: { with: { maker: true } } } })) as any[];
  expect(rows).to.have.length(16);
  return [...new Set<number>(rows.flatMap(({ tag, ware }) => [tag, ware.tag, ware.maker.tag]))];
}

describe('a published dataset', () => {
  it('is one version whole wherever its publisher dies, and the next publisher gets through', () =>
    onFormedCluster(schema, SHAPE, async (stage) => {
      const { world, cluster } = stage;
      const outcomes = new Set<number>();
      await publish(stage, 1);
      const start = world.now;
      await publish(stage, 2);
      const tookMs = world.now - start;
      for (let step = 1; step <= 12; step++) {
        const { process, host } = world.spawn(`client-doomed-${step}`);
        void publishVersion(await openLink(host, cluster.urls, {}), versionOf(3), {});
        await world.sleep((tookMs * step) / 10);
        world.kill(process, step % 2 === 0);
        const tags = await tagsIn(stage);
        expect(tags).to.have.length(1);
        outcomes.add(tags[0]);
        await publish(stage, 2);
        expect(await tagsIn(stage)).to.deep.equal([2]);
      }
      expect([...outcomes]).to.deep.equal([2, 3]);
    }));

  it('never races a live row into being an orphan', () =>
    onFormedCluster(schema, SHAPE, async (stage) => {
      const { world, tables } = stage;
      const outcomes = new Set<string>();
      const start = world.now;
      await publish(stage, 1);
      const tookMs = world.now - start;
      for (let step = 0; step < 16; step++) {
        const inserting = world.sleep((tookMs * step) / 10).then(() => tables.pick.insert({ id: step, wareId: -1 }));
        const settled = await Promise.allSettled([publish(stage, 2), inserting]);
        outcomes.add(settled.map((each) => (each.status === 'rejected' ? each.reason.code : 'OK')).join());
        await tables.pick.delete(step);
        await publish(stage, 1);
      }
      expect([...outcomes]).to.have.members(['STILL_REFERENCED,OK', 'OK,MISSING_REFERENCE']);
    }));

  it('moves with its partitions, also in the middle of a publish', () =>
    onFormedCluster(schema, SHAPE, async (stage) => {
      const { world, cluster, grid, tables } = stage;
      await publish(stage, 1);
      for (const [at, leaver] of [...cluster.nodes].entries()) {
        cluster.start(cluster.addMachine());
        await recover(cluster);
        cluster.drain(leaver);
        await publish(stage, at + 2);
        await world.until(() => !cluster.nodes.includes(leaver), 30_000);
      }
      await recover(cluster);
      expect([await tagsIn(stage), (await grid.status()).datasets[0].version]).to.deep.equal([[4], 4]);
      for (let id = 0; id < 16; id++) expect(await refusal(tables.stock.delete(id))).to.contain('READ_ONLY');
    }));

  it('lets a scan keep its version, however much a publish replaces', () =>
    onFormedCluster(schema, SHAPE, async (stage) => {
      await publish(stage, 1, 3000);
      for (const { node } of stage.cluster.nodes) node.servedStore!.keeper.mostBytes = 1000;
      const tags: unknown[] = [];
      for await (const { tag } of stage.tables.maker.scan()) if (tags.push(tag) === 1) await publish(stage, 2, 3000);
      expect(tags).to.deep.equal(Array(3000).fill(1));
    }));
});
