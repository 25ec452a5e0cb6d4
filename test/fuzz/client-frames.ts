import { recover } from '../../sim/audit.ts';
import { FEATURES } from '../../sim/features/features.ts';
import { Trial } from '../../sim/trial.ts';
import type { SimCluster } from '../../sim/world/cluster.ts';
import { CLIENT_PREFIX } from '../../sim/world/describe-frame.ts';
import type { Dice } from '../../sim/world/dice.ts';
import type { Endpoint } from '../../sim/world/network.ts';
import { World } from '../../sim/world/world.ts';
import { nameIn } from '../../src/server/monitoring/names.ts';
import { decode, encode } from '../../src/wire/codec.ts';
import { INSPECT } from '../../src/wire/inspect.ts';
import { ASK } from '../../src/wire/requests.ts';
import { renewalIn } from '../../src/wire/token.ts';
import { mutated } from './mutate.ts';
import type { Notes } from './target.ts';

const CASES_A_SEED = 200;
const EARLIER_MESSAGES = 3;

/** Of the kinds that every seed has. The rest come only with their feature, and so weigh more. */
const WEIGHTS: Record<string, number> = {
  map: 1,
  status: 1,
  cancel: 1,
  pin: 1,
  holders: 1,
  inspect: 1,
  schema: 3,
  get: 4,
  read: 8,
};

/** A message as a real client sent it, with what its socket carried before. */
interface Sample {
  hello: { role: string; isLive?: true };
  plans: unknown[][];
  earlier: unknown[];
  message: unknown[];
}

/** Kinds of request that simulated clients seldom make. */
const HAND_MADE: unknown[][] = [
  [ASK.inspect, 1, [INSPECT.activity]],
  [ASK.inspect, 1, [INSPECT.partitions]],
  [ASK.inspect, 1, [INSPECT.row, 0, [1]]],
  [ASK.cancel, 1],
  [ASK.holders, 1, 0, [1]],
];

/**
 * Runs one of the simulator's trials, to have a cluster with data and a record of real requests. It then sends every
 * node changed copies of them, after which the cluster must still become healthy.
 */
export async function fuzz(seed: number, notes: Notes) {
  const world = new World(seed);
  const trial = new Trial(world, 2, [FEATURES[seed % FEATURES.length].name]);
  const cluster: SimCluster = trial['cluster'];
  const samples = record(world);
  await world.run(async () => {
    await trial.run();
    world.network.watchers.clear();
    cluster.mapWatchers.clear();
    const dice = world.dice.fork();
    const { nodes } = cluster;
    const { host } = world.spawn(`${CLIENT_PREFIX}-stranger`);
    const [[{ hello }]] = samples.get('status')!.values();
    const plain = (message: unknown[]): Sample => ({ hello, plans: [], earlier: [], message });
    for (const message of HAND_MADE) add(samples, nameIn(ASK, message[0])!, plain(message));

    const send = async (kind: string, sample: Sample) => {
      const frames = framesOf(dice, sample, cluster.map.epoch, `stranger ${world.now}`);
      notes.count(kind);
      notes.trying(frames.at(-1)!);
      for (const { url } of [...cluster.map.members, ...(cluster.map.analytics ?? [])]) {
        const socket = host.network.dial(url, {
          opened: () => frames.forEach((frame) => socket.send(frame)),
          frame: () => {},
          closed: () => notes.count('sockets closed by a node'),
        });
        world.scheduler.after(dice.pick([30, 300]), () => socket.close());
      }
      await world.sleep(25);
    };
    const kinds = [...samples.keys()].flatMap((kind) => Array<string>(WEIGHTS[kind] ?? 12).fill(kind));
    for (let count = 0; count < CASES_A_SEED; count++) {
      const kind = dice.pick(kinds);
      await send(kind, dice.pick(dice.pick([...samples.get(kind)!.values()])));
    }
    await world.sleep(1000);
    if (nodes.every(({ node }) => !node.isDraining)) await recover(cluster);
    // Last, since it may well be taken, and end the cluster.
    await send('drain', plain([ASK.drain, 1]));
    await world.sleep(1000);
  });
}

type Samples = Map<string, Map<unknown, Sample[]>>;

/** Kinds such as `write` have variants, told by a number at the start of one of their parts. */
function add(samples: Samples, kind: string, sample: Sample) {
  const variants = samples.get(kind) ?? samples.set(kind, new Map()).get(kind)!;
  const order = sample.message.find((part) => typeof part === 'object' && part !== null) as Record<string, unknown>;
  const variant = ['get', 'read', 'changes'].includes(kind)
    ? Object.keys(sample.message[5] ?? {}).join()
    : (order?.[0] ?? order?.kind);
  const name = typeof variant === 'object' ? undefined : variant;
  (variants.get(name) ?? variants.set(name, []).get(name)!).push(sample);
}

function record(world: World): Samples {
  const samples: Samples = new Map();
  const sockets = new Map<Endpoint, Omit<Sample, 'message'>>();
  world.network.watchers.add((from, frame) => {
    const socket = sockets.get(from);
    if ((socket === undefined && from.framesSent > 0) || renewalIn(frame) !== undefined) return;
    const value = structuredClone(decode(frame)) as unknown[] & Sample['hello'];
    if (value.role === 'client') sockets.set(from, { hello: value, plans: [], earlier: [] });
    if (socket === undefined) return;
    const { hello, plans, earlier } = socket;
    for (const message of (hello.isLive ? [value] : value[3]) as unknown[][]) {
      if (!hello.isLive && message[0] === ASK.prepare) {
        plans[message[1] as number] = message;
        continue;
      }
      const planId = message[0] === ASK.write ? (message[4] as { where?: number[] }[])[2]?.where?.[0] : message[2];
      const usesPlan =
        !hello.isLive && [ASK.get, ASK.read, ASK.write].includes(message[0] as never) && planId !== undefined;
      const kind = hello.isLive ? 'live' : nameIn(ASK, message[0])!;
      add(samples, kind, {
        hello,
        plans: usesPlan ? [plans[planId as number]] : [],
        earlier: earlier.slice(-EARLIER_MESSAGES),
        message,
      });
      earlier.push(message);
    }
  });
  return samples;
}

function framesOf(dice: Dice, { hello, plans, earlier, message }: Sample, epoch: number, client: string): Uint8Array[] {
  const greeting = { ...hello, client };
  const before = dice.chance(0.5) ? earlier : [];
  if (dice.chance(0.02)) return [mutated(dice, greeting)];
  if (hello.isLive) return [...[greeting, ...before].map(encode), mutated(dice, message)];
  const frame = [epoch, 0, 0, [...plans, message]] as const;
  const changed = mutated(dice, frame, (copy) => (dice.chance(0.03) ? copy : dice.pick(copy[3])));
  return [...[greeting, [epoch, 0, 0, before]].map(encode), changed];
}
