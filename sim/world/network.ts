import type { Acceptor, Cancel, CloseCause, Socket, SocketEvents } from '../../src/base/host.ts';
import { isLiveHello } from './describe-frame.ts';
import type { Dice } from './dice.ts';
import type { Process } from './process.ts';
import type { Scheduler, Task } from './scheduler.ts';
import type { Trace } from './trace.ts';

export interface Latency {
  /** A frame takes between half of this and twice this. */
  readonly typicalMs: number;
  /** The share of frames that take up to `spikeMs` longer, holding up those behind them on their socket. */
  readonly spikeRate: number;
  readonly spikeMs: number;
  /** The share of the ways from one machine to another that are many times slower than the rest. */
  readonly slowShare: number;
}

/** The way from one machine to another, which is slow while `rank` is below `Latency.slowShare`. */
export interface Path {
  readonly from: string;
  readonly to: string;
  readonly rank: number;
  readonly slowdown: number;
}

export type FrameWatcher = (from: Endpoint, frame: Uint8Array) => void;

const RESET: CloseCause = { refused: false, detail: 'connection reset' };
const CLOSED: CloseCause = { refused: false, detail: 'closed by the other side' };
const PACKET_BYTES = 1500;
/** A real listener ends a socket that says nothing for this long, so the node's own code need not. */
const HELLO_MS = 10_000;
const REFUSED: CloseCause = { refused: true, detail: 'connection refused' };

export function urlOf(machine: string): string {
  return `ws://${machine}`;
}

/** One side of a connection. What it transmits arrives in order, and waits while its way is blocked. */
export class Endpoint implements Socket {
  readonly machine: string;
  readonly remote: string;
  readonly path: Path;
  readonly other: Endpoint;
  backlogBytes: number = 0;
  framesSent: number = 0;
  stopAwaitingHello: Cancel | undefined = undefined;
  /** This side dialled for live queries, whose frames are not requests and replies. */
  isLive: boolean = false;
  /** Undefined on the listening side until the dial arrives. */
  owner: { readonly process: Process; readonly events: SocketEvents } | undefined = undefined;
  state: 'opening' | 'open' | 'closed' = 'opening';
  /** Nothing from this side arrives any more, not even what is in flight. */
  severed: boolean = false;
  private readonly network: VirtualNetwork;
  private readonly inFlight: Task[] = [];
  /** How many of `inFlight` would have arrived by now, but for a block. */
  private overdue: number = 0;
  private lastArrival: number = 0;
  private framesReceived: number = 0;

  constructor(network: VirtualNetwork, machine: string, remote: string, dialler?: Endpoint) {
    this.network = network;
    this.machine = machine;
    this.remote = remote;
    this.path = network.pathOf(machine, remote);
    this.other = dialler ?? new Endpoint(network, remote, machine, this);
  }

  send(frame: Uint8Array): void {
    if (this.state === 'opening') throw new Error(`${this.machine} sent a frame on a socket that is not open yet`);
    if (this.state === 'closed') return;
    if (this.framesSent === 0) this.isLive = isLiveHello(frame);
    this.network.observe(this, frame);
    this.framesSent++;
    this.backlogBytes += this.overdue > 0 ? frame.length : 0;
    this.transmit(() => this.other.receive(frame), this.network.sendingMs(this.machine, frame.length));
  }

  close(): void {
    if (this.state === 'closed') return;
    this.state = 'closed';
    this.network.endpoints.delete(this);
    this.transmit(() => this.other.notifyClosed(CLOSED));
  }

  transmit(arrive: Task, sendingMs: number = 0): void {
    if (this.severed) return;
    this.inFlight.push(arrive);
    this.scheduleArrival(sendingMs);
  }

  notifyClosed(cause: CloseCause): void {
    this.owner?.process.run(() => {
      if (this.state === 'closed') return;
      this.state = 'closed';
      this.network.endpoints.delete(this);
      this.network.trace.print?.(`${this.machine} sees its socket to ${this.remote} close: ${cause.detail}`);
      this.owner!.events.closed(cause);
    });
  }

  retransmit(): void {
    this.backlogBytes = 0;
    for (; this.overdue > 0; this.overdue--) this.scheduleArrival(0);
  }

  private scheduleArrival(sendingMs: number): void {
    const { scheduler } = this.network;
    this.lastArrival = Math.max(this.lastArrival, scheduler.now + sendingMs + this.network.delay(this.path));
    scheduler.at(this.lastArrival, this.arrive);
  }

  private readonly arrive = (): void => {
    if (this.severed) return;
    if (!this.network.isBlocked(this.machine, this.remote)) return this.inFlight.shift()!();
    this.overdue++;
    this.network.stalled.add(this);
  };

  receive(frame: Uint8Array): void {
    if (this.owner === undefined) return;
    const { process, events } = this.owner;
    if (process.state === 'ended') return this.transmit(() => this.other.notifyClosed(RESET));
    process.run(() => {
      if (this.state !== 'open') return;
      this.network.trace.print?.(`${this.machine} gets frame ${this.framesReceived++} from ${this.remote}`);
      this.stopAwaitingHello?.();
      events.frame(frame);
    });
  }
}

/** Ordered sockets between named machines. Frames on different sockets overtake each other. */
export class VirtualNetwork {
  readonly scheduler: Scheduler;
  readonly trace: Trace;
  /** Those that their owners have not seen close. */
  readonly endpoints: Set<Endpoint> = new Set();
  readonly stalled: Set<Endpoint> = new Set();
  readonly watchers: Set<FrameWatcher> = new Set();
  /** Machines that refuse every dial, as behind a firewall, while their open sockets go on. */
  readonly refusing: Set<string> = new Set();
  latency: Latency = { typicalMs: 1, spikeRate: 0, spikeMs: 0, slowShare: 0 };
  /** What each machine can send, over all its sockets. */
  bytesPerMs: number = Infinity;
  private readonly sendingUntil: Map<string, number> = new Map();
  private readonly dice: Dice;
  private readonly listeners: Map<string, { readonly process: Process; readonly accept: Acceptor }> = new Map();
  private readonly paths: Map<string, Path> = new Map();
  private readonly hindrances: Set<Hindrance> = new Set();

  constructor(scheduler: Scheduler, dice: Dice, trace: Trace) {
    this.scheduler = scheduler;
    this.dice = dice;
    this.trace = trace;
  }

  listen(process: Process, accept: Acceptor): void {
    this.listeners.set(process.machine, { process, accept });
  }

  dial(process: Process, url: string, events: SocketEvents & { opened(): void }): Socket {
    const near = new Endpoint(this, process.machine, url.slice(urlOf('').length));
    const far = near.other;
    near.owner = { process, events };
    if (process.state === 'ended') return near;
    this.endpoints.add(near);
    near.transmit(() => {
      const listener = this.listeners.get(far.machine);
      if (listener === undefined || listener.process.state === 'ended' || this.refusing.has(far.machine)) {
        return far.transmit(() => near.notifyClosed(REFUSED));
      }
      far.owner = { process: listener.process, events: { frame(): void {}, closed(): void {} } };
      this.endpoints.add(far);
      listener.process.run(() => {
        far.state = 'open';
        far.transmit(() =>
          process.run(() => {
            if (near.state === 'closed') return;
            near.state = 'open';
            events.opened();
          }),
        );
        far.owner = { process: listener.process, events: listener.accept(far) };
        far.stopAwaitingHello = listener.process.after(HELLO_MS, () => this.drop(far, 0, 0));
      });
    });
    return near;
  }

  /** Holds all that goes from any of `from` to any of `to`. Returns what lifts the block. */
  block(from: readonly string[], to: readonly string[]): Task {
    return this.hinder({
      applies: (source, target) => from.includes(source) && to.includes(target),
      extraMs: Infinity,
    });
  }

  /** Blocks both ways between a machine and every other. */
  isolate(machine: string): Task {
    return this.hinder({ applies: (source, target) => source === machine || target === machine, extraMs: Infinity });
  }

  /** Blocks both ways between these machines and all others, those yet to come too. */
  separate(machines: readonly string[]): Task {
    const side = new Set(machines);
    return this.hinder({ applies: (source, target) => side.has(source) !== side.has(target), extraMs: Infinity });
  }

  slow(from: readonly string[], to: readonly string[], extraMs: number): Task {
    return this.hinder({ applies: (source, target) => from.includes(source) && to.includes(target), extraMs });
  }

  /** Loses what is in flight both ways. Each side notices after its own delay, which may be infinite. */
  drop(endpoint: Endpoint, noticeMs: number, otherNoticeMs: number): void {
    for (const side of [endpoint, endpoint.other]) {
      side.severed = true;
      const delayMs = side === endpoint ? noticeMs : otherNoticeMs;
      if (delayMs < Infinity) this.scheduler.after(delayMs, () => side.notifyClosed(RESET));
    }
  }

  /** Gives up an ended process's sockets. With `silently`, the other sides find out only by sending something. */
  abandon(process: Process, silently: boolean): void {
    for (const endpoint of this.endpoints) {
      if (endpoint.owner?.process !== process) continue;
      if (!silently) {
        if (this.dice.chance(0.5)) endpoint.close();
        else this.drop(endpoint, Infinity, this.delay(endpoint.path));
      }
      endpoint.state = 'closed';
      this.endpoints.delete(endpoint);
    }
  }

  observe(from: Endpoint, frame: Uint8Array): void {
    this.trace.mixBytes(frame);
    for (const watcher of this.watchers) watcher(from, frame);
  }

  isBlocked(from: string, to: string): boolean {
    if (this.hindrances.size === 0) return false;
    for (const { applies, extraMs } of this.hindrances) if (extraMs === Infinity && applies(from, to)) return true;
    return false;
  }

  pathOf(from: string, to: string): Path {
    const name = `${from} ${to}`;
    if (!this.paths.has(name))
      this.paths.set(name, { from, to, rank: this.dice.fraction(), slowdown: this.dice.spread(4, 25) });
    return this.paths.get(name)!;
  }

  /** How long a frame takes to leave. One that fits a packet slips in between the packets of longer ones. */
  sendingMs(machine: string, bytes: number): number {
    if (this.bytesPerMs === Infinity) return 0;
    const { now } = this.scheduler;
    const ownMs = bytes / this.bytesPerMs;
    const until = Math.max(this.sendingUntil.get(machine) ?? 0, now) + ownMs;
    this.sendingUntil.set(machine, until);
    return bytes <= PACKET_BYTES ? ownMs : until - now;
  }

  delay(path: Path): number {
    const { from, to } = path;
    const { typicalMs, spikeRate, spikeMs, slowShare } = this.latency;
    let delayMs = typicalMs * this.dice.between(0.5, 2);
    if (path.rank < slowShare) delayMs *= path.slowdown;
    if (this.dice.chance(spikeRate)) delayMs += this.dice.between(0, spikeMs);
    if (this.hindrances.size === 0) return delayMs;
    for (const { applies, extraMs } of this.hindrances) if (extraMs < Infinity && applies(from, to)) delayMs += extraMs;
    return delayMs;
  }

  private hinder(hindrance: Hindrance): Task {
    this.hindrances.add(hindrance);
    return () => {
      this.hindrances.delete(hindrance);
      for (const endpoint of this.stalled) {
        if (this.isBlocked(endpoint.machine, endpoint.remote)) continue;
        this.stalled.delete(endpoint);
        endpoint.retransmit();
      }
    };
  }
}

interface Hindrance {
  readonly applies: (from: string, to: string) => boolean;
  /** Infinite for a block. */
  readonly extraMs: number;
}
