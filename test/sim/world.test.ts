import { expect } from 'chai';
import { urlOf } from '../../sim/world/network.ts';
import { World } from '../../sim/world/world.ts';

const errorOf = (run: Promise<void>) =>
  run.then(
    () => undefined,
    (error: Error) => error.message,
  );

/** An open socket from machine `a` to machine `b`, and what each side has been told. */
async function connected(world: World) {
  const [a, b] = [world.spawn('a'), world.spawn('b')];
  const [atA, atB]: (number | string)[][] = [[], []];
  const noting = (events: (number | string)[]) => ({
    frame: (frame: Uint8Array) => void events.push(frame[0]),
    closed: ({ refused }: { refused: boolean }) => void events.push(refused ? 'refused' : 'closed'),
  });
  world.network.listen(b.process, () => noting(atB));
  const dial = () => a.host.network.dial(urlOf('b'), { ...noting(atA), opened() {} });
  const socket = dial();
  await world.sleep(500);
  const send = (...bytes: number[]) => bytes.forEach((byte) => socket.send(Uint8Array.of(byte)));
  return { a, b, atA, atB, dial, socket, send };
}

describe('the simulated world', () => {
  it('finishes promise reactions, then deferred tasks, before the next event', async () => {
    const world = new World(1);
    const order: string[] = [];
    await world.run(async () => {
      void world.sleep(1).then(async () => {
        world.scheduler.defer(() => order.push('deferred'));
        for (let hop = 0; hop < 100; hop++) await Promise.resolve();
        order.push('reactions');
      });
      world.scheduler.after(1, () => order.push('next'));
      await world.sleep(2);
    });
    expect(order).to.deep.equal(['reactions', 'deferred', 'next']);
  });

  it('fails on an exception, an unhandled rejection, a wait for nothing and a spin', async () => {
    const failure = (task: (world: World) => unknown) => {
      const world = new World(1);
      world.scheduler.after(1, () => task(world));
      return errorOf(world.run(() => world.sleep(10)));
    };
    const spin = (world: World): void => world.scheduler.defer(() => spin(world));
    expect(await failure(() => JSON.parse('{'))).to.contain('JSON');
    expect(await failure(() => Promise.reject(new Error('stray')))).to.equal('stray');
    expect(await failure(spin)).to.contain('time stands still');
    expect(await errorOf(new World(1).run(() => new Promise(() => {})))).to.contain('nothing is left');
  });

  it('keeps frames in order through delays, a block and a pause', async () => {
    const world = new World(2);
    world.network.latency = { typicalMs: 5, spikeRate: 0.5, spikeMs: 100, slowShare: 0 };
    await world.run(async () => {
      const { b, atB, socket, send } = await connected(world);
      const lift = world.network.block(['a'], ['b']);
      send(1, 2, 3);
      await world.sleep(500);
      send(4, 5);
      b.process.pause();
      lift();
      send(6);
      await world.sleep(500);
      send(7);
      socket.close();
      expect(atB).to.deep.equal([]);
      b.process.resume();
      await world.sleep(500);
      expect(atB).to.deep.equal([1, 2, 3, 4, 5, 6, 7, 'closed']);
    });
  });

  it('loses what is in flight on a dropped socket, and may tell only one side', async () => {
    const world = new World(3);
    await world.run(async () => {
      const { atA, atB, socket, send } = await connected(world);
      send(1);
      world.network.drop(socket as any, Infinity, 100);
      send(2);
      await world.sleep(5000);
      expect([atA, atB]).to.deep.equal([[], ['closed']]);
    });
  });

  it('shows a silent death only to those who send or dial', async () => {
    const world = new World(4);
    await world.run(async () => {
      const { b, atA, dial, send } = await connected(world);
      world.kill(b.process, true);
      await world.sleep(5000);
      expect(atA).to.deep.equal([]);
      send(1);
      await world.sleep(100);
      dial();
      await world.sleep(100);
      expect(atA).to.deep.equal(['closed', 'refused']);
    });
  });

  it("holds a paused process's timers and coordinator answers, while its clock runs on", async () => {
    const world = new World(5);
    world.clocks = { skewMs: 1000, drift: 0.02 };
    await world.run(async () => {
      const { process } = world.spawn('a');
      const start = process.monotonic();
      const events: string[] = [];
      process.after(10, () => events.push('timer'));
      const cancel = process.after(10, () => events.push('cancelled'));
      void world.coordinator
        .clientFor(process)
        .read()
        .then(() => events.push('answer'));
      process.pause();
      await world.sleep(1000);
      expect(events).to.deep.equal([]);
      expect(process.monotonic() - start).to.be.within(979.9, 1020.1);
      cancel();
      process.resume();
      await world.sleep(1);
      expect(events).to.have.members(['timer', 'answer']);
    });
  });

  it('lands swaps that time out, some before and some after', async () => {
    const world = new World(6);
    world.coordinator.swapTimeoutRate = 1;
    await world.run(async () => {
      const coordinator = world.coordinator.clientFor(world.spawn('a').process);
      const landedFirst = new Set<boolean>();
      for (let version = 0; version < 10; version++) {
        expect(await coordinator.swap(version, 'text').catch(() => 'unknown')).to.equal('unknown');
        landedFirst.add(world.coordinator.stored.version > version);
        await world.sleep(1001);
        expect((await coordinator.read()).version).to.equal(version + 1);
      }
      expect(landedFirst.size).to.equal(2);
    });
  });
});
