import type { Coordinator, Versioned } from '../base/coordinator.ts';
import { messageOf } from '../base/errors.ts';
import type { Clock } from '../base/host.ts';
import type { ClusterMap } from '../wire/cluster-map.ts';
import { LEASE_MS, MAP_READ_MS, TICK_MS } from './timing.ts';

const MAP_FORMAT = 1;
const MOST_OPEN_READS = 4;

export interface MapListener {
  /** After every answer from the coordinator, whether or not the map changed. */
  heard(): void;
  trouble(message: string): void;
}

/** A map as the coordinator stores it. */
export function mapText(map: ClusterMap): string {
  return JSON.stringify({ format: MAP_FORMAT, ...map });
}

// Nodes that share a process, as in a simulation, all read the same maps.
let lastParsed: { readonly text: string; readonly map: ClusterMap } | undefined;

export function parseMap(text: string): ClusterMap {
  if (lastParsed?.text === text) return lastParsed.map;
  const { format, ...map } = JSON.parse(text) as ClusterMap & { format: unknown };
  if (format !== MAP_FORMAT) throw new Error(`its map has format ${String(format)}, not ${MAP_FORMAT}`);
  lastParsed = { text, map };
  return map;
}

/** A node's view of the map, and how recently the coordinator vouched for it. */
export class MapKeeper {
  map: ClusterMap | undefined = undefined;
  /** When the latest successful read or swap began. */
  confirmedAt: number = -Infinity;
  private readonly coordinator: Coordinator;
  private readonly clock: Clock;
  private readonly listener: MapListener;
  private text: string = '';
  private askedAt: number = -Infinity;
  private openReads: number = 0;
  private readAgain: boolean = false;
  private swapping: boolean = false;
  /** No swap is tried on a map that is known to be out of date, or just after a swap that went unanswered. */
  private swapAfter: number = -Infinity;
  private lastTrouble: string | undefined = undefined;
  private stopped: boolean = false;

  constructor(coordinator: Coordinator, clock: Clock, listener: MapListener) {
    this.coordinator = coordinator;
    this.clock = clock;
    this.listener = listener;
  }

  get epoch(): number {
    return this.map?.epoch ?? 0;
  }

  /** A member that `map` lists, and not as dropped, has its lease for as long as this holds. */
  get isFresh(): boolean {
    return this.clock.monotonic() - this.confirmedAt < LEASE_MS;
  }

  get canPropose(): boolean {
    return !this.swapping && this.confirmedAt >= this.swapAfter && this.isFresh;
  }

  /** Reads overlap here, so that one that hangs does not cost the lease. */
  tick(): void {
    const due = this.clock.monotonic() - this.askedAt >= MAP_READ_MS - TICK_MS / 2;
    if (due && this.openReads < MOST_OPEN_READS) void this.read();
  }

  /** Reads the map soon, starting no earlier than now. */
  refresh(): void {
    if (this.openReads > 0) this.readAgain = true;
    else void this.read();
  }

  /** The outcome shows only in later maps: until one has a later epoch, the swap may still land. */
  propose(next: ClusterMap): void {
    void this.swap(next);
  }

  stop(): void {
    this.stopped = true;
  }

  private async read(): Promise<void> {
    const startedAt = (this.askedAt = this.clock.monotonic());
    const knownEpoch = this.epoch;
    this.openReads++;
    this.readAgain = false;
    let answered = false;
    try {
      const stored = await this.coordinator.read();
      if (stored.version < knownEpoch)
        throw new Error(`it has gone back from epoch ${knownEpoch} to ${stored.version}`);
      this.accept(stored, startedAt);
      answered = true;
    } catch (error) {
      this.report(error);
    }
    this.openReads--;
    if (this.stopped || !answered) return;
    if (this.readAgain) void this.read();
    this.listener.heard();
  }

  private async swap(next: ClusterMap): Promise<void> {
    const startedAt = this.clock.monotonic();
    const text = mapText(next);
    this.swapping = true;
    let landed: boolean | undefined;
    try {
      landed = await this.coordinator.swap(next.epoch - 1, text);
      if (landed) this.accept({ version: next.epoch, text }, startedAt);
    } catch (error) {
      this.report(error);
    }
    this.swapping = false;
    if (this.stopped) return;
    if (landed === true || this.epoch >= next.epoch) return this.listener.heard();
    this.swapAfter = this.clock.monotonic() + (landed === false ? 0 : TICK_MS);
    if (landed === false) this.refresh();
  }

  private accept({ version, text }: Versioned, startedAt: number): void {
    if (version > this.epoch) {
      const map = parseMap(text);
      if (this.map !== undefined && map.cluster !== this.map.cluster) throw new Error('it holds another cluster now');
      this.map = map;
      this.text = text;
    } else if (version === this.epoch && version > 0 && text !== this.text) {
      throw new Error('it holds another cluster now');
    }
    this.confirmedAt = Math.max(this.confirmedAt, startedAt);
    this.lastTrouble = undefined;
  }

  private report(error: unknown): void {
    const message = `cannot use the coordinator: ${messageOf(error)}`;
    if (!this.stopped && message !== this.lastTrouble) this.listener.trouble(message);
    this.lastTrouble = message;
  }
}
