import { expect } from 'chai';
import type { Network } from '../../src/base/host.ts';
import { Probe } from './probe.ts';

export interface NetworkFixture {
  network: Network;
  url: string;
  /** An address at which nothing listens. */
  vacantUrl: string;
  accepted: Probe[];
}

export function networkContract(fixture: () => NetworkFixture) {
  const connectedPair = async () => {
    const { network, url, accepted } = fixture();
    const near = await Probe.open(network, url);
    return [near, accepted.at(-1)!];
  };

  for (const [direction, arrange] of [
    ['from the dialer', (ends: Probe[]) => ends],
    ['to the dialer', (ends: Probe[]) => ends.reverse()],
  ] as const) {
    it(`delivers whole frames in order ${direction}, those just before a close too`, async () => {
      const [sender, receiver] = arrange(await connectedPair());
      const frames = () => [1, 0, 126, 70_000, 3_000_000, 2].map((size, index) => Buffer.alloc(size, index + 1));
      for (const frame of frames()) sender.socket.send(frame);
      sender.socket.close();
      sender.socket.send(Uint8Array.of(9));
      receiver.socket.send(Uint8Array.of(9));
      expect([receiver.frames, receiver.closes], 'events from inside a call').to.deep.equal([[], []]);

      expect((await receiver.closure()).refused).to.equal(false);
      expect(receiver.frames.map((frame, index) => frames()[index].equals(frame))).to.deep.equal(Array(6).fill(true));
      expect(receiver.closes).to.have.length(1);
      expect([sender.frames, sender.closes], 'events after its own close').to.deep.equal([[], []]);
    });
  }

  it('says when nothing listens', async () => {
    const probe = Probe.dial(fixture().network, fixture().vacantUrl);
    expect(probe.closes).to.deep.equal([]);
    expect((await probe.closure()).refused).to.equal(true);
    expect(probe.isOpen).to.equal(false);
  });

  it('reports nothing of a dial that was abandoned', async () => {
    const probe = Probe.dial(fixture().network, fixture().url);
    probe.socket.close();
    await connectedPair();
    expect([probe.isOpen, probe.closes]).to.deep.equal([false, []]);
  });
}
