import { expect } from 'chai';
import { urlOf } from '../../sim/world/network.ts';
import { World } from '../../sim/world/world.ts';
import { PeerChannel } from '../../src/cluster/peer-channel.ts';
import { SILENT_TICKS, TICK_MS } from '../../src/cluster/timing.ts';

const HELLO = Uint8Array.of(0);

function peer(world: World, machine: string, other: string) {
  const { process, host } = world.spawn(machine);
  const channel = new PeerChannel(urlOf(other), () => HELLO, {
    network: host.network,
    hasLease: () => true,
    refused() {},
  });
  const heard: number[] = [];
  world.network.listen(process, () => ({
    frame: (frame) => frame.length > HELLO.length && heard.push(...(channel.receive(frame) ?? [])),
    closed() {},
  }));
  return { channel, heard };
}

describe('a channel between peers', () => {
  for (const dialler of ['sender', 'listener']) {
    it(`is heard from in time when the socket that the ${dialler} dialled dies with no event`, () => {
      const world = new World(1);
      return world.run(async () => {
        const [sender, listener] = [peer(world, 'sender', 'listener'), peer(world, 'listener', 'sender')];
        const pass = async (ticks: number) => {
          for (let tick = 0; tick < ticks; tick++) {
            await world.sleep(TICK_MS);
            for (const { channel } of [sender, listener]) channel.tick();
          }
        };
        sender.channel.send(Uint8Array.of(1));
        await pass(5);
        const dialled = [...world.network.endpoints].find((end) => end.machine === dialler && end.framesSent > 0)!;
        world.network.drop(dialled, Infinity, Infinity);
        sender.channel.send(Uint8Array.of(2));
        await pass(SILENT_TICKS - 1);
        expect(sender.channel.isIdle).to.equal(true);
        expect(listener.heard).to.deep.equal([1, 2]);
      });
    });
  }
});
