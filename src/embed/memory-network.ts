import { performance } from 'node:perf_hooks';
import type { Acceptor, Network, Socket, SocketEvents } from '../base/host.ts';

/** How long deliveries may follow each other before the event loop gets a turn. */
const TURN_MS = 4;

const resolved: Promise<void> = Promise.resolve();

/**
 * Runs deliveries in order, as promise reactions, which cost far less than a turn of the event loop. Reactions alone
 * would let an app that awaits calls in a loop starve every timer, so now and then a batch waits for a turn.
 */
class Courier {
  private queue: (() => void)[] = [];
  private turnDue: number = 0;

  post(delivery: () => void): void {
    if (this.queue.push(delivery) > 1) return;
    if (performance.now() < this.turnDue) void resolved.then(this.deliver);
    else setImmediate(this.deliverInNewTurn);
  }

  private readonly deliver = (): void => {
    const deliveries = this.queue;
    this.queue = [];
    for (const delivery of deliveries) delivery();
  };

  private readonly deliverInNewTurn = (): void => {
    this.turnDue = performance.now() + TURN_MS;
    this.deliver();
  };
}

class MemorySocket implements Socket {
  readonly backlogBytes: number = 0;
  /** Unset once this end has closed, or has heard that the other did. */
  events: SocketEvents | undefined;
  other: MemorySocket | undefined;
  private readonly courier: Courier;

  constructor(courier: Courier) {
    this.courier = courier;
  }

  send(frame: Uint8Array): void {
    const { other } = this;
    if (other !== undefined) this.courier.post(() => other.events?.frame(frame));
  }

  close(): void {
    const { other } = this;
    this.events = this.other = undefined;
    if (other !== undefined) this.courier.post(() => other.reportClosed(false, 'the other side closed'));
  }

  reportClosed(refused: boolean, detail: string): void {
    const { events } = this;
    this.events = this.other = undefined;
    events?.closed({ refused, detail });
  }
}

export class MemoryNetwork implements Network {
  readonly isInProcess: boolean = true;
  private readonly courier: Courier = new Courier();
  private readonly listeners: Map<string, Acceptor> = new Map();

  listen(url: string, accept: Acceptor): void {
    this.listeners.set(url, accept);
  }

  stopListening(url: string): void {
    this.listeners.delete(url);
  }

  dial(url: string, events: SocketEvents & { opened(): void }): Socket {
    const near = new MemorySocket(this.courier);
    near.events = events;
    this.courier.post(() => {
      if (near.events === undefined) return;
      const accept = this.listeners.get(url);
      if (accept === undefined) return near.reportClosed(true, `nothing listens at ${url}`);
      const far = new MemorySocket(this.courier);
      near.other = far;
      far.other = near;
      far.events = accept(far);
      events.opened();
    });
    return near;
  }
}
