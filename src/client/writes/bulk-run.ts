import type { TableModel } from '../../schema/model.ts';
import type { Budget, CallOptions } from '../cluster-link.ts';
import { hasCode } from '../link/call-error.ts';
import type { Link } from '../link/link.ts';
import { BulkError } from './bulk-error.ts';
import type { Method } from './options.ts';

// What may be in flight. Two steps always may, so that a node has the next one when it finishes the first.
const BYTES_PER_NODE = 1024 * 1024;
const FEWEST_STEPS = 2;
const MOST_STEPS = 256;

/** About this many rows share a transaction, where a bulk call needs them. Each one may visit every partition. */
export const JOINT_ROWS = 16_384;

/** One atomic part of a bulk call: a write to one partition, or a transaction. */
export interface Step {
  readonly bytes: number;
  /** How many it writes to. */
  readonly partitions: number;
  /** Resolves to the number of rows. */
  send(budget: Budget): Promise<number>;
  /** Its rows, where the call has an input. */
  readonly input?: { readonly positions: readonly number[]; blame(error: unknown): number | undefined };
}

/** Sends the steps of one bulk call, a bounded amount at a time, and keeps account of what became of each. */
export class BulkRun {
  failed: boolean = false;
  private stored: number = 0;
  private cause: unknown = undefined;
  private row: number | undefined = undefined;
  private doubts: number = 0;
  private readonly unstored: (readonly number[])[] = [];
  private readonly inDoubt: (readonly number[])[] = [];
  private readonly link: Link;
  private readonly table: TableModel;
  private readonly method: Method;
  private readonly options: CallOptions | undefined;

  constructor(link: Link, table: TableModel, method: Method, options: CallOptions | undefined) {
    this.link = link;
    this.table = table;
    this.method = method;
    this.options = options;
  }

  /**
   * Never rejects. After a failure it starts no more steps, and waits for those under way. A failure for which
   * `excuse` returns true does not count.
   */
  async send(steps: Iterable<Step>, excuse?: (error: unknown) => boolean): Promise<void> {
    const mostBytes = BYTES_PER_NODE * this.link.map.members.length;
    let open = 0;
    let bytes = 0;
    let wake: (() => void) | undefined;
    const anyEnds = (): Promise<void> => new Promise((resolve) => (wake = resolve));
    for (const step of steps) {
      while (open >= MOST_STEPS || (open >= FEWEST_STEPS && bytes + step.bytes > mostBytes)) await anyEnds();
      if (this.failed) {
        this.unstored.push(step.input?.positions ?? []);
        continue;
      }
      open++;
      bytes += step.bytes;
      void this.apply(step, excuse).then(() => {
        open--;
        bytes -= step.bytes;
        wake?.();
      });
    }
    while (open > 0) await anyEnds();
  }

  /** The first failure is the one reported. */
  fail(cause: unknown, row?: number): void {
    if (this.failed) return;
    this.failed = true;
    this.cause = cause;
    this.row = row;
  }

  /** For rows that an earlier call has stored. */
  count(rows: number): void {
    this.stored += rows;
  }

  leaveOut(positions: readonly number[]): void {
    this.unstored.push(positions);
  }

  /** The number of rows, or the error. */
  result(): number {
    if (!this.failed) return this.stored;
    const { stored, row, method } = this;
    const progress = { stored, row, unstored: ascending(this.unstored), inDoubt: ascending(this.inDoubt) };
    const verb = method === 'deleteMany' ? 'deleted' : method === 'updateMany' ? 'updated' : 'stored';
    throw new BulkError(this.cause, `${this.table.name}.${method}`, verb, progress, this.doubts);
  }

  private async apply(step: Step, excuse?: (error: unknown) => boolean): Promise<void> {
    const { input } = step;
    try {
      const count = await step.send(this.link.budget(this.options));
      this.stored += input?.positions.length ?? count;
    } catch (error) {
      if (excuse?.(error)) return;
      const unknown = hasCode(error, 'OUTCOME_UNKNOWN');
      if (unknown) this.doubts += step.partitions;
      (unknown ? this.inDoubt : this.unstored).push(input?.positions ?? []);
      this.fail(error, input?.blame(error));
    }
  }
}

function ascending(lists: readonly (readonly number[])[]): number[] {
  return lists.flat().sort((left, right) => left - right);
}
