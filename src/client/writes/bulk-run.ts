import type { TableModel } from '../../schema/model.ts';
import type { Mutation } from '../../wire/requests.ts';
import type { CallOptions, WriteFilter } from '../cluster-link.ts';
import { hasCode, RowFailure } from '../link/call-error.ts';
import type { Link } from '../link/link.ts';
import { BulkError } from './bulk-error.ts';
import type { Method } from './options.ts';

// What may be in flight. Two steps always may, so that a node has the next one when it finishes the first.
const BYTES_PER_NODE = 1024 * 1024;
const FEWEST_STEPS = 2;
const MOST_STEPS = 256;

/** One atomic part of a bulk call. */
export interface Step {
  readonly partition: number;
  readonly mutation: Mutation;
  readonly bytes: number;
  readonly idempotencyKey: string | undefined;
  readonly filter?: WriteFilter;
  /** The part of its count that earlier steps have reported. */
  readonly counted?: number;
  /** Of its rows in the call's input. */
  readonly positions?: readonly number[];
}

/** Sends the steps of one bulk call, a bounded amount at a time, and keeps account of what became of each. */
export class BulkRun {
  failed: boolean = false;
  private stored: number = 0;
  private readonly counts: Map<number, number> = new Map();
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
  async send(steps: Iterable<Step>, excuse?: (step: Step, error: unknown) => boolean): Promise<void> {
    const mostBytes = BYTES_PER_NODE * this.link.map.members.length;
    let open = 0;
    let bytes = 0;
    let wake: (() => void) | undefined;
    const anyEnds = (): Promise<void> => new Promise((resolve) => (wake = resolve));
    for (const step of steps) {
      while (open >= MOST_STEPS || (open >= FEWEST_STEPS && bytes + step.bytes > mostBytes)) await anyEnds();
      if (this.failed) {
        this.unstored.push(step.positions ?? []);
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

  /** The count that the partition's steps have reported so far. */
  countIn(partition: number): number {
    return this.counts.get(partition) ?? 0;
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

  private async apply(step: Step, excuse?: (step: Step, error: unknown) => boolean): Promise<void> {
    const { link } = this;
    const { partition, mutation, idempotencyKey, filter, positions, counted = 0 } = step;
    try {
      const count = await link.write<number>(partition, mutation, link.budget(this.options), idempotencyKey, filter);
      this.stored += positions?.length ?? count - counted;
      this.counts.set(partition, this.countIn(partition) + count - counted);
    } catch (error) {
      if (excuse?.(step, error)) return;
      const unknown = hasCode(error, 'OUTCOME_UNKNOWN');
      if (unknown) this.doubts++;
      (unknown ? this.inDoubt : this.unstored).push(positions ?? []);
      this.fail(error, error instanceof RowFailure ? positions?.[error.offender] : undefined);
    }
  }
}

function ascending(lists: readonly (readonly number[])[]): number[] {
  return lists.flat().sort((left, right) => left - right);
}
