import { expect } from 'chai';
import shop from '../../schema/shop.ts';
import trading from '../../schema/trading.ts';
import type { Findings, StrategyName } from '../../sim/study/findings.ts';
import type { Operator } from '../../sim/study/operator.ts';
import { runStudy, type StudyOptions } from '../../sim/study/run-study.ts';
import { generateDataSet } from '../../src/forecast/generate.ts';
import { defineSchema, fact, t } from '../../src/schema/index.ts';

const names = { schema: 'schema', scenario: 'scenario', data: null };

function studyShop(options: Partial<StudyOptions>) {
  const dataSet = generateDataSet(shop.model, { seed: 1, facts: 600 });
  return runStudy({ schema: shop, dataSet, names, partitions: 16, ...options });
}

const broken = ({ checks }: Findings) => checks.filter(({ kept }) => !kept);
const total = (numbers: readonly number[]) => numbers.reduce((sum, number) => sum + number, 0);

function copiesAt({ sizes }: Findings, nodes: number, strategy: StrategyName) {
  const { strategies } = sizes.find((size) => size.nodes === nodes)!;
  return total(Object.values(strategies.find(({ name }) => name === strategy)!.copies));
}

describe('a study', () => {
  for (const [unused, saving] of [
    [0.8, 5],
    [0.9, 10],
  ]) {
    it(`shows ODC's rule saving ${saving} times with ${unused} of trading's reference data unused, and ours more`, async () => {
      const sizes = { currency: 50, book: 100, counterparty: 1000, instrument: 4000 };
      const tables = Object.fromEntries(Object.entries(sizes).map(([name, rows]) => [name, { rows, unused }]));
      const dataSet = generateDataSet(trading.model, { seed: 1, facts: 7000, tables });
      const found = await runStudy({ schema: trading, dataSet, names, nodes: 3, scenario: (study) => study.load() });
      expect(broken(found)).to.eql([]);
      expect(total(found.nodes.map(({ copies }) => copies))).to.equal(copiesAt(found, 3, 'connected'));

      const overOdc = [3, 16, 64, 256].map((nodes) => {
        expect(copiesAt(found, nodes, 'replicated') / copiesAt(found, nodes, 'odc')).to.be.closeTo(saving, saving / 20);
        return copiesAt(found, nodes, 'odc') / copiesAt(found, nodes, 'connected');
      });
      expect(overOdc[0]).to.be.above(1);
      expect(overOdc).to.eql(overOdc.toSorted((left, right) => left - right));
      expect(overOdc[3]).to.be.above(10);
    });
  }

  describe('of the default scenario', () => {
    let found: Findings;
    before(async () => (found = await studyShop({ nodes: 6, zones: 3 })));

    it('keeps every promise, and accounts for every row', () => {
      expect(broken(found)).to.eql([]);
      expect(found.checks).to.have.length(5);
      const rows = total(found.tables.map((table) => table.rows));
      expect(total(found.nodes.map(({ ledRows }) => ledRows))).to.equal(rows);
      expect(total(found.nodes.map(({ backupRows }) => backupRows))).to.equal(rows);
      expect(total(found.partitions.map((partition) => partition.rows))).to.equal(rows);
    });

    it('finds that a joined read is one round trip, and that a write goes to its backup', () => {
      const named = (start: string) => found.operations.filter(({ name }) => name.startsWith(start));
      expect(named('get')).to.not.be.empty;
      expect(named('insert')).to.not.be.empty;
      for (const read of named('get')) expect(read).to.include({ clientMessages: 2, peerMessages: 0 });
      for (const write of named('insert')) expect(write.peerMessages).to.be.at.least(2);
    });

    it('shows the outage and the recovery', () => {
      const { events, samples } = found.timeline;
      const [fault, recovered] = events.filter(({ kind }) => kind !== 'step');
      expect([fault.text, recovered.kind]).to.eql(['zone0 loses power: n0, n3', 'recovered']);
      // Nothing tells the others, so they must wait for two seconds of silence.
      expect(recovered.tookMs).to.be.above(2000);
      const short = samples.filter(({ servedPartitions }) => servedPartitions < 16);
      expect(short).to.not.be.empty;
      for (const { atMs } of short) expect(atMs).to.be.within(fault.atMs, recovered.atMs);
      expect(samples.at(-1)).to.include({ nodes: 5, backedUpPartitions: 16 });
    });

    it('gives the same findings for the same seed, and others for another', async () => {
      expect(JSON.stringify(await studyShop({ nodes: 6, zones: 3 }))).to.equal(JSON.stringify(found));
      expect((await studyShop({ nodes: 6, zones: 3, seed: 2 })).timeline).to.not.eql(found.timeline);
    });

    it('suits one node, and no backups', async () => {
      expect(broken(await studyShop({ nodes: 1 }))).to.eql([]);
      expect(broken(await studyShop({ backups: 0 }))).to.eql([]);
    });
  });

  it('keeps rows that would have expired', async () => {
    const schema = defineSchema({
      session: fact({ columns: { id: t.int(), until: t.timestamp() }, key: ['id'], ttl: { column: 'until' } }),
    });
    const dataSet = generateDataSet(schema.model, { seed: 1, facts: 20 });
    dataSet.tables[0].rows.columns[1].set(1, 0);
    expect(broken(await runStudy({ schema, dataSet, names, partitions: 4 }))).to.eql([]);
  });

  it('reports the writes that are lost with every copy of a partition', async () => {
    const found = await studyShop({
      nodes: 4,
      async scenario(study) {
        await study.load();
        for (const node of study.nodes.slice(1)) study.crash(node);
        await study.untilHealthy(10_000);
      },
    });
    const [writes, recovery] = broken(found);
    expect(writes.detail).to.match(/which is missing; \d+ partitions have no leader/);
    expect(recovery.promise).to.equal('the cluster recovered');
  });

  it('notices rows that vanish behind its back', async () => {
    const found = await studyShop({
      async scenario(study) {
        await study.load();
        const leaf = shop.model.tables.find(({ kind, referrers }) => kind === 'fact' && referrers.length === 0)!;
        await (study as Operator).grid.tables[leaf.name].deleteMany({ where: {} });
        study.workload({ writeShare: 0 });
        await study.sleep(200);
      },
    });
    expect(broken(found).map(({ promise }) => promise)).to.eql([
      'no acknowledged write was lost',
      'no answer was wrong',
      'copies equal the forecast at the end',
    ]);
  });
});
