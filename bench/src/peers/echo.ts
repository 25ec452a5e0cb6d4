import { once } from 'node:events';
import { join } from 'node:path';
import { WebSocket } from 'ws';
import { Child, freePort, LOOPBACK } from '../processes/child.ts';

const EMPTY = Buffer.alloc(0);

/** The floor for any request over a WebSocket: an empty message to another process, and back. One at a time. */
export class Echo {
  readonly server: Child;
  private readonly socket: WebSocket;
  private answer: () => void = () => {};

  private constructor(server: Child, socket: WebSocket) {
    this.server = server;
    this.socket = socket.on('message', () => this.answer());
  }

  static async start(): Promise<Echo> {
    const port = await freePort();
    const server = new Child(process.execPath, [
      join(import.meta.dirname, '../processes/echo-server.js'),
      LOOPBACK,
      String(port),
    ]);
    await server.printed(/ready/);
    const socket = new WebSocket(`ws://${LOOPBACK}:${port}`);
    await once(socket, 'open');
    return new Echo(server, socket);
  }

  roundTrip(): Promise<void> {
    return new Promise((resolve) => {
      this.answer = resolve;
      this.socket.send(EMPTY);
    });
  }

  close(): Promise<void> {
    this.socket.terminate();
    return this.server.stop();
  }
}
