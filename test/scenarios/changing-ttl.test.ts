import { expect } from 'chai';
import { WALL_START } from '../../sim/world/process.ts';
import { defineSchema, fact, t } from '../../src/index.ts';
import { onFormedCluster } from './formed.ts';

const expiringBy = (column?: 'soon' | 'late') =>
  defineSchema({
    ticket: fact({
      columns: { id: t.int(), soon: t.timestamp(), late: t.timestamp() },
      key: ['id'],
      ...(column && { ttl: { column } }),
    }),
  });

describe('a migration that changes a ttl', () => {
  it('expires rows by the new column', () =>
    onFormedCluster(expiringBy('late'), { nodes: 1 }, async ({ world, grid, tables: { ticket } }) => {
      await ticket.insert({ id: 1, soon: new Date(WALL_START), late: new Date(WALL_START + 3_600_000) });
      await world.sleep(1000);
      await grid.migrate(expiringBy('soon'), { allowDrop: true });
      await world.sleep(1000);
      expect(await ticket.count()).to.equal(0);
    }));
});
