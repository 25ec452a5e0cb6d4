import type { CloseCause, Network, Socket, SocketEvents } from '../../src/base/host.ts';
import { until } from '../support/processes.ts';

/** One end of a connection, which records what happens to it. */
export class Probe implements SocketEvents {
  socket!: Socket;
  isOpen = false;
  readonly frames: Uint8Array[] = [];
  readonly closes: CloseCause[] = [];

  static dial(network: Network, url: string) {
    const probe = new Probe();
    probe.socket = network.dial(url, probe);
    return probe;
  }

  static async open(network: Network, url: string) {
    const probe = Probe.dial(network, url);
    await until('the socket to open', () => probe.isOpen);
    return probe;
  }

  opened() {
    this.isOpen = true;
  }

  frame(frame: Uint8Array) {
    this.frames.push(frame);
  }

  closed(cause: CloseCause) {
    this.closes.push(cause);
  }

  nextFrame() {
    return until('a frame', () => this.frames.shift());
  }

  closure() {
    return until('the socket to close', () => this.closes[0]);
  }
}

/** An acceptor that adds a probe to `accepted` for each connection. */
export function acceptInto(accepted: Probe[]) {
  return (socket: Socket) => {
    const probe = Object.assign(new Probe(), { socket });
    accepted.push(probe);
    return probe;
  };
}
