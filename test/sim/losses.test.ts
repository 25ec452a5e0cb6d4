import { expect } from 'chai';
import { checkLosses, endangeredBy } from '../../sim/checkers/losses.ts';
import { scenario } from '../scenarios/stage.ts';
import { verdictOf } from './hand-made.ts';

describe('the checker of losses', () => {
  scenario('objects to a lost partition, unless a crash is to blame', { nodes: 2, backups: 0 }, async ({ cluster }) => {
    const judge = (endangered: number[]) => verdictOf(() => checkLosses(cluster, new Set(endangered)));
    const [victim] = cluster.nodes;
    const endangered = endangeredBy(cluster, victim);
    expect(judge([])).to.equal('fine');
    cluster.crash(victim);
    expect(judge(endangered)).to.equal('fine');
    expect(judge(endangered.slice(1))).to.equal('no-lost-write');
  });

  scenario('excuses nothing for a crash that leaves each partition a copy', { nodes: 3 }, async ({ cluster }) => {
    expect(cluster.nodes.flatMap((node) => endangeredBy(cluster, node))).to.deep.equal([]);
  });
});
