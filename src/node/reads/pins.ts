import type { Clock } from '../../base/host.ts';
import { LIMITS } from '../../base/limits.ts';
import type { Keeper, Pin } from '../../storage/keeper.ts';

interface Lease {
  readonly pin: Pin;
  readonly takenAt: number;
  renewedAt: number;
}

/** One socket's pins, by the client's numbers. */
export type Leases = Map<number, Lease>;

/** The pins that clients have on this node. Each ends with its socket, its generation, or its time. */
export class Pins {
  private readonly keeper: Keeper;
  private readonly clock: Clock;
  /** Only those that have a pin. */
  private readonly sockets: Set<Leases> = new Set();

  constructor(keeper: Keeper, clock: Clock) {
    this.keeper = keeper;
    this.clock = clock;
  }

  /** The client has yet to choose its stamp, which will be `from` or a later one. */
  take(leases: Leases, id: number, from: number): void {
    const now = this.clock.monotonic();
    this.release(leases, id);
    leases.set(id, { pin: this.keeper.pin(from, Infinity), takenAt: now, renewedAt: now });
    this.sockets.add(leases);
  }

  hold(leases: Leases, id: number, stamp: number): void {
    const lease = leases.get(id);
    if (lease === undefined || !covers(lease.pin, stamp)) return;
    lease.renewedAt = this.clock.monotonic();
    this.keeper.narrow(lease.pin, stamp);
  }

  release(leases: Leases, id: number): void {
    const lease = leases.get(id);
    if (lease === undefined) return;
    this.keeper.release(lease.pin);
    leases.delete(id);
    if (leases.size === 0) this.sockets.delete(leases);
  }

  releaseAll(sockets: Iterable<Leases> = this.sockets): void {
    for (const leases of sockets) for (const id of leases.keys()) this.release(leases, id);
  }

  /** Whether every led row can be had as it was at the stamp. */
  covers(stamp: number): boolean {
    for (const leases of this.sockets) for (const { pin } of leases.values()) if (covers(pin, stamp)) return true;
    return false;
  }

  expire(): void {
    const now = this.clock.monotonic();
    for (const leases of this.sockets) {
      for (const [id, { takenAt, renewedAt }] of leases) {
        if (now - renewedAt > LIMITS.snapshotIdleMs || now - takenAt > LIMITS.snapshotMs) this.release(leases, id);
      }
    }
  }
}

function covers({ from, upTo, isLost }: Pin, stamp: number): boolean {
  return from <= stamp && stamp <= upTo && !isLost;
}
