import { once } from 'node:events';
import {
  createServer,
  type IncomingMessage,
  type RequestListener,
  type Server as HttpServer,
  type ServerResponse,
} from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import type { AddressInfo, Server, Socket as TcpSocket } from 'node:net';
import { type WebSocket, WebSocketServer } from 'ws';
import { GridError } from '../base/errors.ts';
import type { Acceptor } from '../base/host.ts';
import { invalidOption } from '../base/options.ts';
import { isLoopback } from './addresses.ts';
import type { Certificate } from './certificate.ts';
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
  /** With one, the port speaks only TLS. */
  readonly certificate?: Certificate | undefined;
}

export interface Listener {
  readonly port: number;
  /** Starts handing WebSockets to `accept`. */
  serve(accept: Acceptor): void;
  /** Starts handing plain requests that pass the Host and Origin checks to `answer`, which checks their tokens. */
  serveHttp(answer: RequestListener): void;
  close(): Promise<void>;
}

function namesLoopback(url: string): boolean {
  return isLoopback(URL.parse(url)?.hostname ?? '');
}

/** Browsers let any page open a WebSocket to loopback, and say which page it is. */
function isForeign({ headers }: IncomingMessage, { anyHostName, allowOrigins = [] }: ListenOptions): boolean {
  if (!anyHostName && !namesLoopback(`ws://${headers.host}`)) return true;
  const origin = (headers.origin ?? headers['sec-websocket-origin'])?.toString();
  if (origin === undefined || namesLoopback(origin) || allowOrigins.includes(origin)) return false;
  // The node's own pages.
  return headers.host === undefined || URL.parse(origin)?.host !== headers.host;
}

function refuse(response: ServerResponse, status: number, text: string): void {
  response.writeHead(status, { connection: 'close', 'content-type': 'text/plain' }).end(`${text}\n`);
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

function serverFor(certificate: Certificate | undefined): HttpServer {
  if (certificate === undefined) return createServer();
  const server = createSecureServer({ ...certificate.current, handshakeTimeout: HELLO_TIMEOUT_MS });
  certificate.onChange((renewed) => server.setSecureContext(renewed));
  return server;
}

export async function listen(options: ListenOptions): Promise<Listener> {
  const malformed = options.allowOrigins?.find((origin) => URL.parse(origin)?.origin !== origin);
  if (malformed !== undefined)
    throw invalidOption(`${JSON.stringify(malformed)} is not an origin, such as https://shop.example`);
  let answerHttp: RequestListener = (_request, response) =>
    refuse(response, 426, 'This is a firngrid node. Connect to it with a firngrid client.');
  const server = serverFor(options.certificate).on('request', (request, response) => {
    if (isForeign(request, options)) refuse(response, 403, 'This node does not serve that host name or origin.');
    else answerHttp(request, response);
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
    serveHttp(answer: RequestListener): void {
      answerHttp = answer;
    },
    close(): Promise<void> {
      server.close();
      server.closeAllConnections();
      for (const webSocket of upgrades.clients) webSocket.close();
      return closed;
    },
  };
}
