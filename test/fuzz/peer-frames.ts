import { crc32 } from 'node:zlib';
import { FEATURES } from '../../sim/features/features.ts';
import { Trial } from '../../sim/trial.ts';
import type { SimCluster } from '../../sim/world/cluster.ts';
import { PEER_HEADER_BYTES } from '../../sim/world/describe-frame.ts';
import type { Dice } from '../../sim/world/dice.ts';
import { Endpoint } from '../../sim/world/network.ts';
import { Violation } from '../../sim/world/violation.ts';
import { World } from '../../sim/world/world.ts';
import { PeerShapes } from '../../src/node/peer-shapes.ts';
import { decode, encode } from '../../src/wire/codec.ts';
import { illFormed, mutateBytes } from './mutate.ts';
import type { Notes } from './target.ts';

const FLAGS_AT = 16;
const MOST_MENDED = 4;

type Parcel = [epoch: number, stamp: number, messages: { type: string }[]];

/** Over all seeds, so that rare kinds of message are changed as often as common ones. */
const changedOf = new Map<string, number>();

/**
 * Changes frames between nodes during the faults of one of the simulator's trials, which must keep all its promises.
 * Some have random bytes. In others one value has the wrong type or range, and the checksum is mended. If that still
 * leaves a well-formed message, it is a lie from a holder of the secret: promises may then break, and a node may stop
 * at an invariant, but at nothing else.
 */
export async function fuzz(seed: number, notes: Notes) {
  const world = new World(seed);
  const dice = world.dice.fork();
  const trial = new Trial(world, 3, [FEATURES[seed % FEATURES.length].name]);
  const cluster: SimCluster = trial['cluster'];
  const peerSockets = new WeakSet<Endpoint>();
  const mayLie = dice.chance(0.3);
  let [mended, hasLied] = [0, false];

  const change = (from: Endpoint, frame: Uint8Array): Uint8Array => {
    if (dice.chance(0.005)) {
      notes.count('random bytes');
      return mutateBytes(dice, frame);
    }
    const store = cluster.nodes.find(({ machine }) => machine === from.machine)?.node.store;
    if (mended === MOST_MENDED || frame.length === PEER_HEADER_BYTES || frame[FLAGS_AT] !== 0 || !store) return frame;
    const parcel = parcelIn(frame);
    const { type } = parcel?.[2].at(-1) ?? {};
    if (type === undefined || !dice.chance(isRare(type) ? 0.5 : 0.002)) return frame;
    const changed = withOneWrongValue(dice, parcel!);
    const isLie = Array.isArray(changed[2]) && changed[2].every((each) => new PeerShapes(store).isMessage(each));
    if (isLie && (!mayLie || [0, 1].some((at) => changed[at] !== parcel![at]))) return frame;
    hasLied ||= isLie;
    mended++;
    changedOf.set(type, (changedOf.get(type) ?? 0) + 1);
    notes.count(type);
    notes.count(isLie ? 'well-formed' : 'ill-formed');
    const bytes = Buffer.concat([frame.subarray(0, PEER_HEADER_BYTES), encode(changed)]);
    bytes.writeUInt32BE(crc32(bytes.subarray(4)));
    notes.trying(bytes);
    return bytes;
  };

  // On arrival, so that the trial's own watchers see what was sent.
  const { receive } = Object.getOwnPropertyDescriptors(Endpoint.prototype);
  Endpoint.prototype.receive = function (frame) {
    const isUnderFaults = trial['workload'].echoes;
    receive.value!.call(this, isUnderFaults && peerSockets.has(this) ? change(this.other, frame) : frame);
    if (frame[0] >= 0x80 && Buffer.from(frame).includes('\xa4role\xa4peer', 'latin1')) peerSockets.add(this);
  };
  try {
    await world.run(() => trial.run());
  } catch (error) {
    if (!hasLied || !(error instanceof Violation || String(error).includes('invariant broken'))) throw error;
    notes.count('trials that a lie broke');
  } finally {
    Object.defineProperty(Endpoint.prototype, 'receive', receive);
  }
}

function isRare(type: string): boolean {
  return (changedOf.get(type) ?? 0) <= Math.max(0, ...changedOf.values()) / 2;
}

/** Undefined for the last piece of a large one. */
function parcelIn(frame: Uint8Array): Parcel | undefined {
  try {
    return decode(frame, PEER_HEADER_BYTES) as Parcel;
  } catch {
    return undefined;
  }
}

function withOneWrongValue(dice: Dice, parcel: Parcel): Parcel {
  const copy = structuredClone(parcel);
  illFormed(dice, dice.chance(0.05) ? copy : copy[2].at(-1)!);
  return decode(encode(copy)) as Parcel;
}
