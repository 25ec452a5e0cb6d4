import { formatPosition } from './postgres/connection.ts';
import type { Batch } from './source.ts';

export interface FollowStatus {
  /** `waiting` while another follower is at work. */
  readonly phase: 'connecting' | 'waiting' | 'copying' | 'following' | 'stopped';
  /** The place in the source's log up to which the grid has every transaction. Null until the copy is whole. */
  readonly position: string | null;
  /** How much the source had logged beyond that when it was last asked. */
  readonly lagBytes: number | null;
  /** For how long the grid has been behind, or cannot be known not to be. 0 while it is in step. */
  readonly lagMs: number | null;
  /** These two count what this follower has done. */
  readonly copiedRows: number;
  readonly changes: number;
}

interface Sample {
  readonly position: number;
  /** By this process's monotonic clock. */
  readonly at: number;
}

/** An idle source's position is stored this much later at most, which is no sign of lag. */
const IDLE_GRACE_MS = 1000;
const MOST_SAMPLES = 10_000;

/** A follower's progress and lag, through all its sessions. */
export class Meter {
  private readonly onChange: () => void;
  private phase: FollowStatus['phase'] = 'connecting';
  private storedPosition: number | null = null;
  /** The log's end at each look, as far as the grid has not reached it. */
  private ahead: Sample[] = [];
  private inStepAt: number = performance.now();
  private clockOffsetMs: number | undefined = undefined;
  private oldestPendingMs: () => number | undefined = () => undefined;
  private copiedRows: number = 0;
  private changes: number = 0;

  constructor(onChange: () => void) {
    this.onChange = onChange;
  }

  get position(): number | null {
    return this.storedPosition;
  }

  get status(): FollowStatus {
    const { phase, position, copiedRows, changes } = this;
    if (position === null) return { phase, position, lagBytes: null, lagMs: null, copiedRows, changes };
    const lagBytes = Math.max(0, (this.ahead.at(-1)?.position ?? 0) - position);
    return { phase, position: formatPosition(position), lagBytes, lagMs: this.lagMs(), copiedRows, changes };
  }

  enter(phase: Exclude<FollowStatus['phase'], 'following'>): void {
    if (this.phase === 'following') this.inStepAt = performance.now() - this.lagMs();
    if (phase === 'copying' || phase === 'waiting') this.storedPosition = null;
    this.phase = phase;
    this.onChange();
  }

  copied(rows: number): void {
    this.copiedRows += rows;
  }

  /** `oldestPendingMs` tells when the oldest transaction that awaits storing committed, by the source's clock. */
  follow(position: number, oldestPendingMs: () => number | undefined): void {
    this.phase = 'following';
    this.oldestPendingMs = oldestPendingMs;
    this.stored({ position, changes: [] });
  }

  stored({ position, changes }: Batch): void {
    this.storedPosition = position;
    this.changes += changes.length;
    this.ahead = this.ahead.filter((sample) => sample.position > position);
    this.onChange();
  }

  sourceIsAt({ position, timeMs }: { position: number; timeMs: number }): void {
    const at = performance.now();
    this.clockOffsetMs = timeMs - at;
    if (position <= (this.ahead.at(-1)?.position ?? this.position ?? 0)) return;
    if (this.ahead.length === MOST_SAMPLES) this.ahead.pop();
    this.ahead.push({ position, at });
  }

  private lagMs(): number {
    const now = performance.now();
    if (this.phase !== 'following') return Math.round(now - this.inStepAt);
    const pending = this.oldestPendingMs();
    const ofPending =
      pending === undefined || this.clockOffsetMs === undefined ? 0 : now + this.clockOffsetMs - pending;
    const ofUnsent = now - (this.ahead[0]?.at ?? now);
    return Math.round(Math.max(0, ofPending, ofUnsent > IDLE_GRACE_MS ? ofUnsent : 0));
  }
}
