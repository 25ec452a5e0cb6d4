import { expect } from 'chai';
import { urlOf } from '../../sim/world/network.ts';
import { connectThrough } from '../../src/client/connect.ts';
import { bareScenario, codeOf, schema } from './stage.ts';

describe("a cluster's first schema", () => {
  bareScenario('is known at once to a node that has not been told of it', { nodes: 2 }, async ({ world, nodes }) => {
    const [first, second] = nodes.map(({ machine }) => machine);
    const connectTo = (machine: string, options = {}) =>
      connectThrough(world.spawn(`c${world.processes.length}`).host, [urlOf(machine)], options);
    await world.sleep(3000);
    expect(await codeOf(connectTo(second))).to.equal('SCHEMA_MISMATCH');
    world.network.block([first], [second]);
    await connectTo(first, { schema });
    expect(Object.keys((await connectTo(second)).tables)).to.include('order');
  });
});
