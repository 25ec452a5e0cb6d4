import type { Clock } from '../base/host.ts';
import type { Store } from '../storage/store.ts';
import { RECORD } from './records.ts';
import type { LogParts, ReplicaLog } from './replica-log.ts';
import type { Replica } from './replica.ts';

/** The log may be this many files longer than twice its snapshots. */
const SLACK_FILES = 4;
/** Snapshots load faster than entries, so a node that has been idle this long checkpoints early. */
const IDLE_TICKS = 20;
const IDLE_ENTRY_SHARE = 1 / 8;
const STEPS_PER_FILE = 16;

export interface CheckpointContext extends LogParts {
  readonly log: ReplicaLog;
  readonly replicas: readonly Replica[];
  readonly clock: Clock;
  readonly fileBytes: number;
  /** Undefined while the node is no member. */
  store(): Store | undefined;
}

/**
 * Bounds the log. It appends a snapshot of each partition that still needs the oldest file, a few between one sync and
 * the next, and then lets that file go.
 */
export class Checkpoints {
  private readonly context: CheckpointContext;
  private oldest: { readonly file: number; readonly partitions: number[] } = { file: 0, partitions: [] };
  private entryBytesAtTick: number = 0;
  private entryBytesAtStep: number = 0;
  private idleTicks: number = 0;
  /** An early round goes on until no file before this is needed, since only then is a restart spared their entries. */
  private earlyRoundEnd: number = 0;
  private steps: number = 0;
  private stepsAtTick: number = 0;

  constructor(context: CheckpointContext) {
    this.context = context;
  }

  tick(): void {
    const { log, journal, footprints, fileBytes } = this.context;
    const { entryBytes } = log;
    this.idleTicks = entryBytes === this.entryBytesAtTick ? this.idleTicks + 1 : 0;
    this.entryBytesAtTick = entryBytes;
    if (
      this.idleTicks === IDLE_TICKS &&
      footprints.entryBytes > fileBytes + IDLE_ENTRY_SHARE * footprints.snapshotBytes
    )
      this.earlyRoundEnd = journal.file;
    if (this.steps === this.stepsAtTick) {
      this.entryBytesAtStep = entryBytes;
      this.step();
    }
    this.stepsAtTick = this.steps;
  }

  private get isDue(): boolean {
    const { journal, footprints, fileBytes } = this.context;

    if (journal.isFull) return false;
    return this.earlyRoundEnd > 0 || journal.bytes > 2 * footprints.snapshotBytes + SLACK_FILES * fileBytes;
  }

  private step(): void {
    const { log, footprints, replicas, clock, fileBytes } = this.context;
    const store = this.context.store();

    if (store === undefined || !this.isDue) return;
    if (this.oldest.partitions.length === 0 && !this.trim()) return;
    const { file, partitions } = this.oldest;
    // However fast entries come, snapshots keep up with them.
    let allowance = Math.max(fileBytes / STEPS_PER_FILE, Math.min(log.entryBytes - this.entryBytesAtStep, fileBytes));
    this.entryBytesAtStep = log.entryBytes;
    while (allowance > 0 && partitions.length > 0) {
      const partition = partitions.pop()!;
      if (footprints.needs(partition, file))
        allowance -= log.snapshot(RECORD.checkpoint, partition, replicas[partition].snapshot(store));
    }
    if (partitions.length === 0) this.trim();
    const step = ++this.steps;
    log.afterSync(() => clock.yieldThen(() => step === this.steps && this.step()));
  }

  /** Lets go of the files that nothing needs. Returns whether checkpoints could free another. */
  private trim(): boolean {
    const { log, journal, footprints } = this.context;
    const oldest = footprints.oldest();
    log.keepFrom(Math.min(oldest.file, journal.file));
    if (oldest.file >= this.earlyRoundEnd) this.earlyRoundEnd = 0;
    if (oldest.file < journal.file) this.oldest = oldest;
    return oldest.file < journal.file;
  }
}
