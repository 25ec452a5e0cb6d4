import { WebSocket } from 'ws';
import type { Network, Socket, SocketEvents } from '../base/host.ts';
import { LIMITS } from '../base/limits.ts';
import { isLoopback } from './addresses.ts';
import { describeFailure, isRefused } from './system-error.ts';
import type { TlsOptions } from './tls-options.ts';

/** What both ends of a connection tell ws. */
export const FRAMING = {
  perMessageDeflate: false,
  maxPayload: LIMITS.frameBytes,
  // Text frames are refused whatever they hold.
  skipUTF8Validation: true,
  // How long a close waits for the other side's answer before it cuts the connection.
  closeTimeout: 1000,
} as const;

const UNSUPPORTED_DATA = 1003;

class FrameSocket implements Socket {
  private readonly webSocket: WebSocket;
  private readonly silence: () => void;

  constructor(webSocket: WebSocket, silence: () => void) {
    this.webSocket = webSocket;
    this.silence = silence;
  }

  get backlogBytes(): number {
    return this.webSocket.bufferedAmount;
  }

  send(frame: Uint8Array): void {
    if (this.webSocket.readyState === WebSocket.OPEN) this.webSocket.send(frame);
  }

  setPaused(isPaused: boolean): void {
    if (isPaused) this.webSocket.pause();
    else this.webSocket.resume();
  }

  close(): void {
    this.silence();
    this.webSocket.close();
  }
}

/** A ws connection as the core's `Socket`. ws itself turns Nagle's algorithm off. */
export function frameSocket(webSocket: WebSocket, eventsFor: (socket: Socket) => SocketEvents): Socket {
  // Unset once either side has closed.
  let events: SocketEvents | undefined;
  const reportClosed = (refused: boolean, detail: string): void => {
    const listener = events;
    events = undefined;
    listener?.closed({ refused, detail });
  };
  webSocket.on('message', (frame: Buffer, binary: boolean) => {
    if (binary) return events?.frame(frame);
    webSocket.close(UNSUPPORTED_DATA);
    reportClosed(false, 'the other side sent a text frame');
  });
  webSocket.on('error', (error) => reportClosed(isRefused(error), describeFailure(error)));
  webSocket.on('close', (code) => reportClosed(false, `the connection closed with code ${code}`));
  const socket = new FrameSocket(webSocket, () => (events = undefined));
  events = eventsFor(socket);
  return socket;
}

// ws skips masking, a pass over every byte at each end, when the mask is zero. Masks protect caching proxies from
// chosen bytes, so they are dropped only where no proxy can see the stream: on loopback and inside TLS.
function maskFor({ protocol, hostname }: URL): ((mask: Buffer) => void) | undefined {
  return protocol === 'wss:' || isLoopback(hostname) ? (mask: Buffer): void => void mask.writeInt32LE(0) : undefined;
}

/** For an address or TLS material that ws rejects outright: a dial reports every failure as a later event. */
function failedDial(events: SocketEvents, error: unknown): Socket {
  const report = setImmediate(() => events.closed({ refused: false, detail: describeFailure(error) }));
  return { backlogBytes: 0, send(): void {}, close: (): void => clearImmediate(report) };
}

export function webSocketNetwork(tls: TlsOptions): Network {
  return {
    dial(address: string, events: SocketEvents & { opened(): void }): Socket {
      let webSocket: WebSocket;
      try {
        const url = new URL(address);
        webSocket = new WebSocket(url, { ...tls, ...FRAMING, generateMask: maskFor(url) });
      } catch (error) {
        return failedDial(events, error);
      }
      webSocket.on('open', () => events.opened());
      return frameSocket(webSocket, () => events);
    },
  };
}
