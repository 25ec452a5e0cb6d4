import { expect } from 'chai';
import fc from 'fast-check';
import { BOX, layOut } from '../../src/server/drawing/layout.ts';
import { madeUp } from './made-up.ts';

const [, template] = madeUp().tables;
const graphs = fc.array(fc.array(fc.nat(), { maxLength: 4 }), { minLength: 1, maxLength: 40, size: 'max' });

describe("the snowflake's layout", () => {
  it('draws each reference once, a column at a time, and nothing on top of a box, whatever the cycles', () => {
    const property = fc.property(graphs, (graph) => {
      const tables = graph.map((targets, at) => ({
        ...template,
        markedRows: 0,
        name: `t${at}`,
        references: targets.map((to) => ({ name: 'to', to: `t${to % graph.length}` })),
      }));
      const { places, routes, width, height } = layOut(tables);
      const wanted = tables.flatMap(({ name, references }) =>
        references.filter(({ to }) => to !== name).map(({ to }) => `${name} ${to}`),
      );
      const drawn = routes.map((route) => {
        const ends = [route.places[0].table!.name, route.places.at(-1)!.table!.name];
        return (route.closesCycle ? ends.reverse() : ends).join(' ');
      });
      expect(drawn).to.have.members([...new Set(wanted)]);
      for (const route of routes)
        expect(route.places.every(({ column }, at) => column === route.places[0].column + at)).to.equal(true);

      const boxes = places.filter(({ table }) => table !== undefined);
      expect(boxes).to.have.length(tables.length);
      for (const box of boxes) {
        expect(box.x + BOX.width).to.be.at.most(width);
        expect(box.y).to.be.within(BOX.height / 2, height - BOX.height / 2);
        const near = places.filter(
          ({ x, y, table }) => x === box.x && Math.abs(y - box.y) <= (table ? BOX.height : BOX.height / 2),
        );
        expect(near).to.have.length(1);
      }
    });
    fc.assert(property, { seed: 1, numRuns: 100 });
  });
});
