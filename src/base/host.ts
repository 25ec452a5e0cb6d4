import type { Scope } from './scope.ts';

/** What the core needs from the world. A real server, the in-process grid and the simulator each supply their own. */
export interface Host {
  readonly clock: Clock;
  readonly network: Network;
  readonly random: Random;
  /** Follows a task through its awaits, where the platform can. */
  readonly newScope?: <Mark>() => Scope<Mark>;
}

export type Cancel = () => void;

export interface Clock {
  /** Wall time in milliseconds. It may jump, and differ between hosts. */
  now(): number;
  /** Milliseconds that never go back. Only differences mean anything. */
  monotonic(): number;
  after(delayMs: number, task: () => void): Cancel;
  /** Runs `task` once the current event and its promise reactions are done, before any further I/O. */
  defer(task: () => void): void;
  /** Runs `task` after the I/O that is ready now has been handled. Long work yields with this. */
  yieldThen(task: () => void): void;
}

export interface Random {
  /** Uniform in [0, 1). */
  fraction(): number;
  bytes(count: number): Uint8Array;
}

/** Delivers whole frames in order until it closes. Frames in flight at a close may be lost. */
export interface Socket {
  /** Takes ownership of `frame`: the caller must not change it afterwards. Does nothing once closed. */
  send(frame: Uint8Array): void;
  /** Bytes sent and not yet handed to the network. */
  readonly backlogBytes: number;
  /** Stops or resumes reading, which slows the other side. Frames that were already read still arrive. */
  setPaused?(isPaused: boolean): void;
  /** Frames already sent are still delivered where possible. No further event reaches this side. */
  close(): void;
}

/** Events never fire from inside a call to `dial`, `send` or `close`. */
export interface SocketEvents {
  frame(frame: Uint8Array): void;
  closed(cause: CloseCause): void;
}

export interface CloseCause {
  /** The host answered that nothing listens at the address. */
  readonly refused: boolean;
  readonly detail: string;
}

export interface Network {
  /** Both ends of every socket are in this process, and a frame arrives as the very object that was sent. */
  readonly isInProcess?: boolean;
  /** Frames may be sent only after `opened`. A dial to a silent host may never finish: the caller closes it. */
  dial(url: string, events: SocketEvents & { opened(): void }): Socket;
}

/** The listening side: given a new, open socket, returns what handles its events. */
export type Acceptor = (socket: Socket) => SocketEvents;
