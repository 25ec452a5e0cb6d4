import type { Socket } from '../base/host.ts';
import { Queue } from '../base/queue.ts';
import type { Task, WorkQueue } from './work-queue.ts';

/** With more than this waiting, the socket is not read, which slows the sender. */
const PAUSE_BYTES = 128 * 1024;
/** What a waiting frame costs beyond its bytes. */
const FRAME_BYTES = 256;

/** Returns true if it only refused the frame, which does not use up a turn. */
type FrameHandler = (frame: Uint8Array) => boolean | void;

/**
 * The frames of one client's socket that wait for the node. It has one task in the work queue at most, so clients take
 * turns, and one that sends much delays the others by one frame.
 */
export class Inbox {
  isPaused: boolean = false;
  private readonly work: WorkQueue;
  private readonly socket: Socket;
  private readonly handle: FrameHandler;
  private readonly frames: Queue<Uint8Array> = new Queue();
  private bytes: number = 0;

  private isDue: boolean = false;
  private holds: number = 0;

  constructor(work: WorkQueue, socket: Socket, handle: FrameHandler) {
    this.work = work;
    this.socket = socket;
    this.handle = handle;
  }

  get length(): number {
    return this.frames.length;
  }

  add(frame: Uint8Array): void {
    this.frames.push(frame);
    this.bytes += frame.length + FRAME_BYTES;
    this.askForTurn();
    if (this.bytes > PAUSE_BYTES) this.setPaused(true);
  }

  /** No frame is handled until there has been a `release` for each of these. */
  hold(): void {
    this.holds++;
  }

  release(): void {
    this.holds--;
    this.askForTurn();
  }

  clear(): void {
    while (this.frames.length > 0) this.take();
  }

  private askForTurn(): void {
    if (this.isDue || this.holds > 0 || this.frames.length === 0) return;
    this.isDue = true;
    this.work.add(this.turn);
  }

  private readonly turn: Task = () => {
    while (this.holds === 0 && this.frames.length > 0)
      if (this.handle(this.take()) !== true || this.work.isSliceOver) break;
    this.isDue = false;
    this.askForTurn();
  };

  private take(): Uint8Array {
    const frame = this.frames.shift()!;
    this.bytes -= frame.length + FRAME_BYTES;
    if (this.bytes <= PAUSE_BYTES / 2) this.setPaused(false);
    return frame;
  }

  private setPaused(isPaused: boolean): void {
    if (isPaused === this.isPaused) return;
    this.isPaused = isPaused;
    this.socket.setPaused?.(isPaused);
  }
}
