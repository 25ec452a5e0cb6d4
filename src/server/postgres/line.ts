import type { Socket } from 'node:net';
import { type SecureContext, TLSSocket } from 'node:tls';
import { Inbox, violation } from './inbox.ts';
import { Outbox } from './outbox.ts';

/** One connection's bytes, which may turn to TLS before it starts up. */
export class Line {
  socket: Socket;
  inbox: Inbox;
  outbox: Outbox;

  constructor(socket: Socket) {
    this.socket = socket;
    this.inbox = new Inbox(socket);
    this.outbox = new Outbox(socket);
    socket.on('error', () => socket.destroy());
  }

  get isEncrypted(): boolean {
    return this.socket instanceof TLSSocket;
  }

  /** Answers an SSLRequest with yes. */
  encrypt(secureContext: SecureContext): void {
    // Someone between the two ends could have put them there.
    if (this.inbox.hasUnread) throw violation('received unencrypted data after the SSL request');
    const plain = this.socket.removeAllListeners('data');
    plain.write('S');
    const socket = new TLSSocket(plain, { isServer: true, secureContext });
    socket.on('error', () => socket.destroy());
    this.socket = socket;
    this.inbox = new Inbox(socket);
    this.outbox = new Outbox(socket);
  }
}
