import { isClient, PEER_HEADER_BYTES } from '../world/describe-frame.ts';
import type { FrameWatcher, VirtualNetwork } from '../world/network.ts';
import { Violation } from '../world/violation.ts';
import { append } from './append.ts';

/** The sizes of the frames with messages from one node to another, by a name for the pair. */
export type Traffic = ReadonlyMap<string, readonly number[]>;

/** A number in a heartbeat may come to need a wider encoding. */
const SLACK_BYTES = 8;

export async function trafficDuring(network: VirtualNetwork, activity: () => Promise<unknown>): Promise<Traffic> {
  const traffic = new Map<string, number[]>();
  const watcher: FrameWatcher = ({ machine, remote }, frame) => {
    // A bare acknowledgement carries no message, and two may fall closer together than their heartbeats.
    if (frame.length === PEER_HEADER_BYTES) return;
    if (!isClient(machine) && !isClient(remote)) append(traffic, `${machine} to ${remote}`, frame.length);
  };
  network.watchers.add(watcher);
  await activity();
  network.watchers.delete(watcher);
  return traffic;
}

/** The idle spell is the longer, by enough to hold at least as many heartbeats. */
export function checkOnlyHeartbeats(idle: Traffic, joining: Traffic): void {
  for (const [pair, sizes] of joining) {
    const heartbeats = idle.get(pair) ?? [];
    if (sizes.length > heartbeats.length || Math.max(...sizes) > Math.max(0, ...heartbeats) + SLACK_BYTES) {
      const problem = `frames from ${pair} had [${heartbeats.join()}] bytes while idle, [${sizes.join()}] during joins`;
      throw new Violation('local-joins', problem);
    }
  }
}
