import { readFileSync } from 'node:fs';
import { expect } from 'chai';
import trading from '../../schema/trading.ts';
import { firstMap } from '../../src/cluster/map-edits.ts';
import { placementOf } from '../../src/cluster/placement.ts';

const page = readFileSync(new URL('../../docs/connected-replication.md', import.meta.url), 'utf8');

function measure(nodes: number, partitionCount: number) {
  const members = Array.from({ length: nodes }, (_, at) => ({
    id: String(at).padStart(10, 'x'),
    url: `ws://10.0.${at >> 8}.${at & 255}:7400`,
    zone: `zone-${'abc'[at % 3]}`,
    pid: 12345,
    since: at + 1,
    state: 'active' as const,
  }));
  const map = { ...firstMap('x'.repeat(10), members[0], partitionCount, 1), members, schema: trading.toJSON() };
  const partitions = placementOf(map).map((inSync) => ({ leader: inSync[0], term: nodes, inSync }));
  return {
    kilobytes: JSON.stringify({ ...map, partitions }).length / 1000,
    leaders: new Set(partitions.map(({ leader }) => leader)).size,
  };
}

describe('the plan for 1,000 nodes', () => {
  it("states the map's size and its leaders as they are", () => {
    const rows = [...page.replaceAll(',', '').matchAll(/^\| +(\d+) \| +(\d+) \| +(\d+) kB \| +(\d+) \|/gm)];
    expect(rows).to.have.length(7);
    for (const [line, nodes, partitions, kilobytes, leaders] of rows) {
      const measured = measure(Number(nodes), Number(partitions));
      expect(measured.kilobytes, line).to.be.closeTo(Number(kilobytes), 1);
      expect(measured.leaders, line).to.equal(Number(leaders));
    }
  });
});
