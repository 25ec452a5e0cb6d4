import type { ConnectionOptions } from 'node:tls';
import { WebSocket } from 'ws';
import type { Network, Socket, SocketEvents } from '../base/host.ts';
import { LIMITS } from '../base/limits.ts';
import { isLoopback } from './addresses.ts';
import { describeFailure, isRefused } from './system-error.ts';

export type TlsOptions = Pick<
  ConnectionOptions,
  'ca' | 'cert' | 'key' | 'passphrase' | 'pfx' | 'servername' | 'rejectUnauthorized'
>;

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

/** A ws connection as the core's `Socket`. ws itself turns Nagle's algorithm off. */
export class FrameSocket implements Socket {
  private readonly webSocket: WebSocket;
  /** Unset once either side has closed. */
  private events: SocketEvents | undefined;

  constructor(webSocket: WebSocket, eventsFor: (socket: Socket) => SocketEvents) {
    this.webSocket = webSocket;
    webSocket.on('message', (frame: Buffer, binary: boolean) => {
      if (binary) return this.events?.frame(frame);
      webSocket.close(UNSUPPORTED_DATA);
      this.reportClosed(false, 'the other side sent a text frame');
    });
    webSocket.on('error', (error) => this.reportClosed(isRefused(error), describeFailure(error)));
    webSocket.on('close', (code) => this.reportClosed(false, `the connection closed with code ${code}`));
    this.events = eventsFor(this);
  }

  get backlogBytes(): number {
    return this.webSocket.bufferedAmount;
  }

  send(frame: Uint8Array): void {
    if (this.webSocket.readyState === WebSocket.OPEN) this.webSocket.send(frame);
  }

  close(): void {
    this.events = undefined;
    this.webSocket.close();
  }

  private reportClosed(refused: boolean, detail: string): void {
    const { events } = this;
    this.events = undefined;
    events?.closed({ refused, detail });
  }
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
      return new FrameSocket(webSocket, () => events);
    },
  };
}
