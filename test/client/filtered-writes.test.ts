import { expect } from 'chai';
import { ASK, type Target } from '../../src/wire/requests.ts';
import { range } from './fixture.ts';
import { type Scene, simulate } from './simulated.ts';

const SHAPE = { nodes: 3, partitions: 32 };

/** The targets of the updates and deletes sent since the last look. */
const targetsSent = ({ frames }: Scene) =>
  frames
    .splice(0)
    .flat()
    .flatMap((request) => (request[0] === ASK.write ? [request[4][2] as Target] : []));

describe('what updateMany and deleteMany send', () => {
  it('is a write for only the partitions that have a matching row', () =>
    simulate(SHAPE, async (scene) => {
      const { sample } = scene.tables;
      await sample.insertMany(range(500).map((id) => ({ id, count: id })));
      for (const matching of [0, 1, 5, 31, 32, 33, 90, 400]) {
        targetsSent(scene);
        const text = `first ${matching}`;
        expect(await sample.updateMany({ where: { count: { lt: matching } }, set: { text } })).to.equal(matching);
        expect(targetsSent(scene).length).to.be.at.most(matching);
        expect(await sample.count({ where: { text } })).to.equal(matching);
      }
    }));

  it('is each listed key once, to its own partition', () =>
    simulate(SHAPE, async (scene) => {
      const { sample } = scene.tables;
      await sample.insertMany(range(500).map((id) => ({ id })));
      for (const keys of [range(10), range(300, 100)]) {
        targetsSent(scene);
        expect(await sample.deleteMany({ where: { id: { in: keys } } })).to.equal(keys.length);
        expect(targetsSent(scene).flatMap(({ where }) => where![1][0])).to.have.members(keys);
      }
      expect(await sample.count()).to.equal(190);
    }));
});
