import { decode } from '../../src/wire/codec.ts';
import { readReplyFrame } from '../../src/wire/reply-frame.ts';
import type { RequestFrame } from '../../src/wire/requests.ts';
import { isClient, PEER_HEADER_BYTES, sendsReplies } from '../world/describe-frame.ts';
import type { Endpoint, FrameWatcher } from '../world/network.ts';
import type { World } from '../world/world.ts';
import type { OperationFindings } from './findings.ts';

type Parcel = readonly [epoch: number, stamp: number, messages: readonly { readonly type: string }[]];

/** Makes the calls one at a time, and counts the frames that they cause, up to `aftermathMs` after the last. */
export async function meter(
  world: World,
  name: string,
  calls: readonly (() => Promise<unknown>)[],
  aftermathMs: number,
): Promise<OperationFindings> {
  const totals = { client: 0, peer: 0, bytes: 0 };
  const watcher: FrameWatcher = (from, frame) => {
    if (!carriesWork(from, frame)) return;
    totals[isClient(from.machine) || isClient(from.remote) ? 'client' : 'peer']++;
    totals.bytes += frame.length;
  };
  const latencies: number[] = [];
  world.network.watchers.add(watcher);
  for (const call of calls) {
    const began = world.now;
    await call();
    latencies.push(world.now - began);
  }
  await world.sleep(aftermathMs);
  world.network.watchers.delete(watcher);

  latencies.sort((left, right) => left - right);
  const quantile = (share: number): number => rounded(latencies[Math.ceil(share * latencies.length) - 1]);
  return {
    name,
    calls: calls.length,
    clientMessages: rounded(totals.client / calls.length),
    peerMessages: rounded(totals.peer / calls.length),
    bytes: Math.round(totals.bytes / calls.length),
    latencyMs: { p50: quantile(0.5), p99: quantile(0.99), max: quantile(1) },
  };
}

export function rounded(value: number): number {
  return Math.round(value * 1000) / 1000;
}

/** Not a greeting, a ping, a heartbeat or a bare acknowledgement. */
function carriesWork(from: Endpoint, frame: Uint8Array): boolean {
  if (from.framesSent === 0) return false;
  if (from.isLive) return true;
  if (isClient(from.machine)) return (decode(frame) as RequestFrame)[3].length > 0;
  if (sendsReplies(from)) {
    let replies = 0;
    readReplyFrame(frame, { header: () => {}, reply: () => replies++ });
    return replies > 0;
  }
  if (frame.length === PEER_HEADER_BYTES) return false;
  try {
    return (decode(frame, PEER_HEADER_BYTES) as Parcel)[2].some(({ type }) => type !== 'heartbeat');
  } catch {
    // Only a piece of a long parcel does not decode.
    return true;
  }
}
