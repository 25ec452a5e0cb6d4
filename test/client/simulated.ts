import { expect } from 'chai';
import { SimCluster, type ClusterShape, type SimNode } from '../../sim/world/cluster.ts';
import { World } from '../../sim/world/world.ts';
import type { Host } from '../../src/base/host.ts';
import type { Grid } from '../../src/client/api.ts';
import { connectThrough } from '../../src/client/connect.ts';
import { decode } from '../../src/wire/codec.ts';
import type { Request, RequestFrame } from '../../src/wire/requests.ts';
import { schema } from './fixture.ts';

export const CLIENT = 'client';

export interface Scene {
  readonly world: World;
  readonly cluster: SimCluster;
  readonly grid: Grid<typeof schema>;
  readonly tables: Grid<typeof schema>['tables'];
  /** The client's process. */
  readonly process: ReturnType<World['spawn']>['process'];
  /** The requests in each frame that the client has sent. */
  readonly frames: (readonly Request[])[];
  /** The client's timers: how many it has ever set, and how many are pending. */
  readonly timers: { set: number; pending: number };
  readonly leaderOf: (id: number) => Promise<SimNode>;
  readonly openSockets: () => number;
  readonly healthy: () => Promise<void>;
}

/** Real nodes and a real client, in virtual time, over sockets that the script controls. */
export function simulate(shape: Partial<ClusterShape> & { nodes: number }, script: (scene: Scene) => Promise<void>) {
  const world = new World(1);
  return world.run(async () => {
    const cluster = new SimCluster(world, { partitions: 8, backups: 1, machines: shape.nodes, zones: 0, ...shape });
    for (let started = 0; started < shape.nodes; started++) cluster.start();
    await world.until(() => cluster.nodes.every(({ phase }) => phase === 'serving'), 30_000);

    const frames: Scene['frames'] = [];
    world.network.watchers.add((from, frame) => {
      if (from.machine === CLIENT && from.framesSent > 0) frames.push((decode(frame) as RequestFrame)[3]);
    });
    const { process, host } = world.spawn(CLIENT);
    const timers = { set: 0, pending: 0 };
    const grid = (await connectThrough(counting(host, timers), cluster.urls, { schema })) as unknown as Scene['grid'];
    const healthy = async () => {
      expect(await world.until(async () => (await grid.status()).healthy, 30_000), 'healthy').to.equal(true);
    };
    await healthy();
    frames.length = 0;
    await script({
      world,
      cluster,
      grid,
      tables: grid.tables,
      process,
      frames,
      timers,
      healthy,
      leaderOf: async (id) => cluster.nodeById((await grid.locate('sample', id)).leader)!,
      openSockets: () => [...world.network.endpoints].filter(({ machine }) => machine === CLIENT).length,
    });
  });
}

function counting(host: Host, timers: Scene['timers']): Host {
  const { clock } = host;
  const after = (delayMs: number, task: () => void) => {
    let pending = true;
    const end = () => {
      if (pending) timers.pending--;
      pending = false;
    };
    timers.set++;
    timers.pending++;
    const cancel = clock.after(delayMs, () => {
      end();
      task();
    });
    return () => {
      end();
      cancel();
    };
  };
  return {
    ...host,
    clock: {
      after,
      now: () => clock.now(),
      monotonic: () => clock.monotonic(),
      defer: (task) => clock.defer(task),
      yieldThen: (task) => clock.yieldThen(task),
    },
  };
}
