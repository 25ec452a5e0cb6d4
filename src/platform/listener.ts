import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo, Server, Socket as TcpSocket } from 'node:net';
import { type WebSocket, WebSocketServer } from 'ws';
import { GridError } from '../base/errors.ts';
import type { Acceptor } from '../base/host.ts';
import { invalidOption } from '../base/options.ts';
import { isLoopback } from './addresses.ts';
import { codeOf, describeFailure } from './system-error.ts';
import { FRAMING, frameSocket } from './web-socket.ts';

const HELLO_BYTES = 64 * 1024;
const HELLO_TIMEOUT_MS = 10_000;

export interface ListenOptions {
  readonly host: string;
  readonly port: number;
  /** Admit requests addressed to any name. Without a secret, that would let a web page in by DNS rebinding. */
  readonly anyHostName: boolean;
  /** The origins of the web pages that may connect, besides those on loopback. */
  readonly allowOrigins?: readonly string[] | undefined;
}

export interface Listener {
  readonly port: number;
  /** Starts handing connections to `accept`. */
  serve(accept: Acceptor): void;
  close(): Promise<void>;
}

function namesLoopback(url: string): boolean {
  return isLoopback(URL.parse(url)?.hostname ?? '');
}

/** Browsers let any page open a WebSocket to loopback, and say which page it is. */
function isForeign({ headers }: IncomingMessage, { anyHostName, allowOrigins = [] }: ListenOptions): boolean {
  const origin = headers.origin ?? headers['sec-websocket-origin'];
  if (origin !== undefined && !namesLoopback(String(origin)) && !allowOrigins.includes(String(origin))) return true;
  return !anyHostName && !namesLoopback(`ws://${headers.host}`);
}

/** The first frame carries the secret. Until it comes, a stranger may hold only a little memory, and not for long. */
function limitHello(webSocket: WebSocket, tcp: TcpSocket): void {
  const timer = setTimeout(() => webSocket.terminate(), HELLO_TIMEOUT_MS);
  const mostBytes = tcp.bytesRead + HELLO_BYTES;
  let waiting = true;
  const checkSize = (): void => {
    if (waiting && tcp.bytesRead > mostBytes) webSocket.terminate();
  };
  const stopWaiting = (): void => {
    waiting = false;
    clearTimeout(timer);
    tcp.off('data', checkSize);
  };
  tcp.on('data', checkSize);
  webSocket.once('message', stopWaiting).once('close', stopWaiting);
}

export async function bind(server: Server, { host, port }: Pick<ListenOptions, 'host' | 'port'>): Promise<void> {
  try {
    await once(server.listen(port, host), 'listening');
  } catch (error) {
    const cause = codeOf(error) === 'EADDRINUSE' ? 'the port is already in use' : describeFailure(error);
    throw new GridError('UNAVAILABLE', `cannot listen on ${host} port ${port}: ${cause}`, { cause: error });
  }
}

export async function listen(options: ListenOptions): Promise<Listener> {
  const malformed = options.allowOrigins?.find((origin) => URL.parse(origin)?.origin !== origin);
  if (malformed !== undefined)
    throw invalidOption(`${JSON.stringify(malformed)} is not an origin, such as https://shop.example`);
  const server = createServer((_request, response) => {
    response.writeHead(426, { connection: 'close', 'content-type': 'text/plain' });
    response.end('This is a firngrid node. Connect to it with a firngrid client.\n');
  });
  const upgrades = new WebSocketServer({
    ...FRAMING,
    noServer: true,
    verifyClient: ({ req }, answer): void => answer(!isForeign(req, options), 403),
  });
  await bind(server, options);
  // A failed accept, for want of file descriptors, loses that connection only.
  server.on('error', () => {});
  const closed = new Promise<void>((resolve) => server.once('close', resolve));
  return {
    port: (server.address() as AddressInfo).port,
    serve(accept: Acceptor): void {
      server.on('upgrade', (request, tcp, head) => {
        upgrades.handleUpgrade(request, tcp, head, (webSocket) => {
          limitHello(webSocket, request.socket);
          frameSocket(webSocket, accept);
        });
      });
    },
    close(): Promise<void> {
      server.close();
      server.closeAllConnections();
      for (const webSocket of upgrades.clients) webSocket.close();
      return closed;
    },
  };
}
