import { availableParallelism } from 'node:os';
import { performance } from 'node:perf_hooks';
import type { Acceptor, SocketEvents } from '../base/host.ts';
import type { GridNode } from '../node/grid-node.ts';
import type { ClusterMap } from '../wire/cluster-map.ts';

const WINDOW_MS = 0.06;
const MOST_SKIPPED = 256;

/**
 * Keeps the event loop awake for a moment after a frame, while frames keep coming that closely. Waking a sleeping core
 * costs the sender more than a small request does, and delays the frame. Each wait in vain doubles the number of
 * frames that go without one, so a quiet node hardly polls.
 */
class Poller {
  private until: number = 0;
  private isPolling: boolean = false;
  private penalty: number = 0;
  private skipped: number = 0;

  handled(): void {
    if (this.isPolling) this.penalty >>= 1;
    else if (this.skipped++ < this.penalty) return;
    else setImmediate(this.poll);
    this.isPolling = true;
    this.skipped = 0;
    this.until = 0;
  }

  private readonly poll = (): void => {
    const now = performance.now();
    // The window opens only now, when the frame's replies have left.
    this.until ||= now + WINDOW_MS;
    if (now < this.until) return void setImmediate(this.poll);
    this.isPolling = false;
    this.penalty = Math.min(2 * this.penalty + 1, MOST_SKIPPED);
  };
}

/** Whether the host has a core for each of its nodes, and one more. Without that, polling takes time from the others. */
function hasSpareCore({ members, analytics = [] }: ClusterMap, url: string): boolean {
  const hostOf = (address: string): string | undefined => URL.parse(address)?.hostname;
  return [...members, ...analytics].filter((node) => hostOf(node.url) === hostOf(url)).length < availableParallelism();
}

export function withPolling({ accept, keeper }: GridNode, url: string): Acceptor {
  const poller = new Poller();
  let judged: ClusterMap | undefined;
  let mayPoll = false;
  return (socket): SocketEvents => {
    const events = accept(socket);
    return {
      frame(frame): void {
        events.frame(frame);
        if (keeper.map !== judged) mayPoll = (judged = keeper.map) !== undefined && hasSpareCore(judged, url);
        if (mayPoll) poller.handled();
      },
      closed: (cause) => events.closed(cause),
    };
  };
}
