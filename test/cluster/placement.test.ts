import { expect } from 'chai';
import { placementOf } from '../../src/cluster/placement.ts';
import { partitionOf } from '../../src/wire/hash.ts';

function place(count, backups = 1, zoneOf?: (at: number) => string) {
  const members = Array.from({ length: count }, (_, at) => ({
    id: `n${at}`,
    since: 1,
    url: `ws://127.0.0.1:${7400 + at}`,
    zone: zoneOf?.(at) ?? null,
    pid: at,
    state: 'active' as const,
  }));
  const partitions = Array.from({ length: 256 }, () => ({ leader: null, term: 1, inSync: [] }));
  return placementOf({ cluster: 'c', epoch: 1, backups, schema: null, members, partitions });
}

function fullest(items) {
  const counts = new Map();
  for (const item of items) counts.set(item, (counts.get(item) ?? 0) + 1);
  return Math.max(...counts.values());
}

describe('placement', () => {
  for (const count of [1, 2, 3, 5, 16, 40]) {
    it(`spreads leaders and backups evenly over ${count} nodes, never twice on one`, () => {
      const placement = place(count, 2);
      for (const nodes of placement) expect(new Set(nodes).size).to.equal(Math.min(3, count));
      expect(fullest(placement.map(([leader]) => leader))).to.be.at.most(Math.ceil((1.1 * 256) / count));
      expect(fullest(placement.flat())).to.be.at.most(Math.ceil((1.15 * placement.flat().length) / count));
    });
  }

  it('moves few leaders when a node joins', () => {
    const [before, after] = [place(15), place(16)];
    const moved = before.filter(([leader], partition) => after[partition][0] !== leader);
    expect(moved.length).to.be.within(256 / 20, 256 / 7);
  });

  it('puts a backup in another zone, however uneven the zones', () => {
    const zoneOf = (at) => (at === 0 ? 'east' : 'west');
    for (const nodes of place(12, 1, zoneOf)) {
      expect(nodes.map((id) => zoneOf(Number(id.slice(1))))).to.have.members(['east', 'west']);
    }
  });

  const keys = {
    'consecutive integers': (at) => [at],
    'multiples of 256': (at) => [at * 256],
    'whole days in microseconds': (at) => [at * 86_400e6],
    'numbered text': (at) => [`customer-${at}`],
    pairs: (at) => [at >> 7, at & 127],
  };
  for (const [kind, keyOf] of Object.entries(keys)) {
    it(`hashes ${kind} evenly`, () => {
      const positions = keyOf(0).map((_, at) => at);
      const partitions = Array.from({ length: 256 * 400 }, (_, at) => partitionOf(keyOf(at), positions, 256));
      expect(fullest(partitions)).to.be.below(500);
    });
  }
});
