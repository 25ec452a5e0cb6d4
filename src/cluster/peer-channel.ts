import { crc32 } from 'node:zlib';
import type { Network, Socket } from '../base/host.ts';
import { Queue } from '../base/queue.ts';
import { REDIAL_TICKS } from './timing.ts';

// A frame is a CRC-32 of the rest, its number (0 if it only acknowledges), the last number received in turn, flags,
// and a piece of a parcel.
const AT = { number: 4, received: 10, flags: 16 } as const;
const NUMBER_BYTES = 6;
const HEADER = 17;
const MORE_PIECES = 1;
const LEASE_LAPSED = 2;
const PIECE_BYTES = 512 * 1024;
const NO_PIECE = new Uint8Array(0);

export function isWholeFrame(frame: Uint8Array): boolean {
  return frame.length >= HEADER && bufferOf(frame).readUInt32BE() === crc32(frame.subarray(AT.number));
}

function bufferOf(bytes: Uint8Array): Buffer {
  return Buffer.isBuffer(bytes) ? bytes : Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}

export interface ChannelOwner {
  readonly network: Network;
  hasLease(): boolean;
  refused(): void;
}

/**
 * Carries parcels to and from one incarnation of a peer, in order and once each, across any number of sockets.
 * Each side dials its own socket and only writes to it.
 */
export class PeerChannel {
  /** Ticks for which something sent has gone unacknowledged with no progress. */
  silentTicks: number = 0;
  /** Ticks for which the peer has said that it has no lease. */
  lapsedTicks: number = 0;
  /** Nothing listened at the peer's address when it was last dialled. */
  isRefusing: boolean = false;
  private readonly url: string;
  private readonly hello: () => Uint8Array;
  private readonly owner: ChannelOwner;
  private socket: Socket | undefined = undefined;
  private isOpen: boolean = false;
  private dialledThisTick: boolean = false;
  private stuckTicks: number = 0;
  private readonly unacknowledged: Queue<Uint8Array> = new Queue();
  private sent: number = 0;
  private received: number = 0;
  private owesAcknowledgement: boolean = false;
  private peerLapsed: boolean = false;
  private pieces: Uint8Array[] = [];

  constructor(url: string, hello: () => Uint8Array, owner: ChannelOwner) {
    this.url = url;
    this.hello = hello;
    this.owner = owner;
  }

  get isIdle(): boolean {
    return this.unacknowledged.length === 0;
  }

  send(parcel: Uint8Array): void {
    for (let start = 0; start < parcel.length; start += PIECE_BYTES) {
      const more = start + PIECE_BYTES < parcel.length;
      const frame = this.frame(
        ++this.sent,
        more,
        more || start > 0 ? parcel.subarray(start, start + PIECE_BYTES) : parcel,
      );
      this.unacknowledged.push(frame);
      this.transmit(frame);
    }
  }

  /** Takes a whole frame, and returns the parcel that it completes, if any. */
  receive(frame: Uint8Array): Uint8Array | undefined {
    const buffer = bufferOf(frame);
    const number = buffer.readUIntBE(AT.number, NUMBER_BYTES);
    const flags = buffer[AT.flags];
    this.acknowledged(buffer.readUIntBE(AT.received, NUMBER_BYTES));
    this.peerLapsed = (flags & LEASE_LAPSED) !== 0;
    if (number === 0) return undefined;
    // A duplicate is acknowledged too. The first acknowledgement may have gone down a socket that has died with no
    // event, which a side that waits for nothing itself would never notice.
    if (number <= this.received && this.isIdle && this.isOpen) this.close();
    this.owesAcknowledgement = true;
    if (number !== this.received + 1) return undefined;
    this.received = number;
    const piece = frame.subarray(HEADER);
    if ((flags & MORE_PIECES) === 0 && this.pieces.length === 0) return piece;
    this.pieces.push(piece);
    return (flags & MORE_PIECES) === 0 ? Buffer.concat(this.pieces.splice(0)) : undefined;
  }

  tick(): void {
    this.dialledThisTick = false;
    this.lapsedTicks = this.peerLapsed ? this.lapsedTicks + 1 : 0;
    if (!this.isIdle) this.silentTicks++;
    // A socket can die with no event at either end.
    const waiting = !this.isIdle || (this.socket !== undefined && !this.isOpen);
    if (waiting && ++this.stuckTicks >= REDIAL_TICKS) this.close();
    if (this.owesAcknowledgement && this.isOpen) this.transmit(this.frame(0, false, NO_PIECE));
    else if (this.owesAcknowledgement || !this.isIdle) this.dial();
  }

  close(): void {
    this.socket?.close();
    this.socket = undefined;
    this.isOpen = false;
  }

  private frame(number: number, more: boolean, piece: Uint8Array): Uint8Array {
    const frame = Buffer.allocUnsafe(HEADER + piece.length);
    frame.writeUIntBE(number, AT.number, NUMBER_BYTES);
    frame.writeUIntBE(this.received, AT.received, NUMBER_BYTES);
    frame[AT.flags] = (more ? MORE_PIECES : 0) | (this.owner.hasLease() ? 0 : LEASE_LAPSED);
    frame.set(piece, HEADER);
    frame.writeUInt32BE(crc32(frame.subarray(AT.number)));
    this.owesAcknowledgement = false;
    return frame;
  }

  private transmit(frame: Uint8Array): void {
    if (this.isOpen) this.socket!.send(frame);
    else this.dial();
  }

  private acknowledged(number: number): void {
    while (!this.isIdle && this.sent - this.unacknowledged.length < number) {
      this.unacknowledged.shift();
      this.silentTicks = 0;
      this.stuckTicks = 0;
    }
  }

  private dial(): void {
    if (this.socket !== undefined || this.dialledThisTick) return;
    this.dialledThisTick = true;
    this.stuckTicks = 0;
    const socket = this.owner.network.dial(this.url, {
      opened: () => {
        this.isOpen = true;
        this.isRefusing = false;
        socket.send(this.hello());
        for (const frame of this.unacknowledged) socket.send(frame);
        socket.send(this.frame(0, false, NO_PIECE));
      },
      frame: () => {},
      closed: ({ refused }) => {
        const wasOpen = this.isOpen;
        this.socket = undefined;
        this.isOpen = false;
        this.isRefusing = refused;
        // Dialling again at once is the quickest way to learn that the process is gone.
        if (wasOpen) this.dial();
        else if (refused) this.owner.refused();
      },
    });
    this.socket = socket;
  }
}
