import type { GridError } from '../base/errors.ts';
import type { Socket } from '../base/host.ts';
import { encode } from '../wire/codec.ts';
import type { Batch, News } from '../wire/live.ts';
import type { Failure } from '../wire/requests.ts';
import type { Rights } from '../wire/rights.ts';
import type { GapReader, Gaps } from './gaps.ts';
import type { Subscriber } from './view.ts';

const MIB = 1024 * 1024;
const FRAME_BYTES = MIB;
const BATCH_BYTES = 32;
/** A socket with more unsent than this, besides one large frame, is closed. Its client then starts again. */
const MOST_BACKLOG = 16 * MIB;
/** Whole results wait while a socket has this much unsent. */
const ROOMY_BACKLOG = 4 * MIB;

/** What a node sends down one client's socket for live queries. */
export class Session implements GapReader {
  readonly streams: Map<number, Subscriber> = new Map();
  /** The highest stamp that the client has asked to hear through, and that it has been told. */
  wanted: number = 0;
  through: number = 0;
  gapsTold: number = 0;
  silentTicks: number = 0;
  /** Until its first request is handled, the maintainer knows nothing of it. */
  hasAsked: boolean = false;
  isClosed: boolean = false;
  readonly rights: Rights;
  private readonly socket: Socket;
  private batches: Batch[] = [];
  private failures: (readonly [number, Failure])[] = [];
  private bytes: number = 0;
  /** Since the backlog was last small. */
  private largestFrame: number = 0;

  constructor(socket: Socket, rights: Rights) {
    this.rights = rights;
    this.socket = socket;
  }

  get hasNews(): boolean {
    return this.batches.length + this.failures.length > 0;
  }

  get hasRoom(): boolean {
    return this.socket.backlogBytes < ROOMY_BACKLOG;
  }

  add(batch: Batch, bytes: number, gaps: Gaps): void {
    this.batches.push(batch);
    this.bytes += BATCH_BYTES + bytes;
    if (this.bytes >= FRAME_BYTES) this.send(this.through, gaps);
  }

  fail(stream: number, { code, message }: GridError): void {
    this.streams.delete(stream);
    this.failures.push([stream, [code, message]]);
  }

  send(through: number, gaps: Gaps): void {
    const news: News = [through, gaps.tell(this), this.batches, this.failures];
    this.through = through;
    this.batches = [];
    this.failures = [];
    this.bytes = 0;
    if (this.isClosed) return;
    if (this.hasRoom) this.largestFrame = 0;
    if (this.socket.backlogBytes > MOST_BACKLOG + this.largestFrame) return this.close();
    const frame = encode(news);
    this.largestFrame = Math.max(this.largestFrame, frame.length);
    this.socket.send(frame);
  }

  close(): void {
    this.socket.close();
  }
}
