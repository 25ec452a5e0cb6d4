import type { Clock } from '../../base/host.ts';
import type { Budget } from '../../client/cluster-link.ts';
import { Context } from '../../engine/context.ts';
import { sortResting } from '../../engine/ranking.ts';
import type { IntegerCell } from '../../schema/cell.ts';
import { timestampOfMillis } from '../../schema/time.ts';
import { fail } from '../errors.ts';
import { SQL_LIMITS } from '../limits.ts';
import type { Row, Value } from '../values/value.ts';
import type { Viewpoint } from './viewpoint.ts';

/** The clock is read once in this many rows. */
const ROWS_A_LOOK = 128;
const LONG_VALUE_BYTES = 128;
const SLICE_MS = 4;
const ROW_BYTES = 48;
export const VALUE_BYTES = 16;

/** One step of a SELECT. It may change the rows that it is given. */
export interface Stage {
  readonly notes: readonly Note[];
  run(rows: Row[], run: Run): Promise<Row[]>;
}

/** A line of EXPLAIN, and those under it. */
export interface Note {
  readonly text: string;
  readonly under: readonly Note[];
}

export interface RunBudget extends Budget {
  /** Is told of the bytes that the run gathers, and may throw to end it. */
  readonly hold?: (bytes: number) => void;
}

/** One run of a statement, at one moment of the cluster. */
export class Run {
  readonly parameters: readonly Value[];
  readonly viewpoint: Viewpoint;
  readonly budget: RunBudget;
  private readonly clock: Clock;
  private startedAt: number | undefined;
  private remembered: Map<object | string, unknown> | undefined = undefined;
  private bytes: number = 0;
  private rows: number = 0;
  private restedAt: number = 0;

  /** `startedAt` is the wall time that `now()` gives; by default, that of its first use. */
  constructor(parameters: readonly Value[], viewpoint: Viewpoint, budget: RunBudget, clock: Clock, startedAt?: number) {
    this.parameters = parameters;
    this.viewpoint = viewpoint;
    this.budget = budget;
    this.clock = clock;
    this.startedAt = startedAt;
  }

  get now(): IntegerCell {
    return timestampOfMillis(Math.floor((this.startedAt ??= this.clock.now())));
  }

  /** What is the same for every row, by the part of the plan that has worked it out. */
  get memo(): Map<object | string, unknown> {
    return (this.remembered ??= new Map());
  }

  hold(bytes: number): void {
    this.bytes += bytes;
    this.budget.hold?.(bytes);
    if (this.bytes <= SQL_LIMITS.memoryBytes) return;
    const limit = `${SQL_LIMITS.memoryBytes / 2 ** 20} MiB`;
    fail('outOfMemory', `the statement gathers more than ${limit} of rows; filter, group or limit them sooner`);
  }

  holdRows(count: number, width: number): void {
    this.hold(count * (ROW_BYTES + width * VALUE_BYTES));
  }

  /** Short values cost no more than the rows that hold them; a long one also brings the next look at the clock forward. */
  madeValue(bytes: number): void {
    if (bytes < LONG_VALUE_BYTES) return;
    this.hold(bytes);
    this.rows = ROWS_A_LOOK - 1;
  }

  /** Call for each row, and `rest` if it says so. */
  isRestDue(): boolean {
    return ++this.rows % ROWS_A_LOOK === 0 && this.isSliceOver();
  }

  /** Lets other work in, and ends the run if it has been cancelled or is out of time. */
  async rest(): Promise<void> {
    await new Promise<void>((resume) => this.clock.yieldThen(resume));
    this.restedAt = this.clock.monotonic();
    this.viewpoint.reads.renew?.();
    checkBudget(this.budget, this.clock);
  }

  async each<T>(items: readonly T[], visit: (item: T, at: number) => void): Promise<void> {
    for (let at = 0; at < items.length; at++) {
      visit(items[at], at);
      if (this.isRestDue()) await this.rest();
    }
  }

  async filter<T>(items: readonly T[], passes: (item: T) => boolean): Promise<T[]> {
    const kept: T[] = [];
    await this.each(items, (item) => passes(item) && kept.push(item));
    return kept;
  }

  async map<T, U>(items: readonly T[], convert: (item: T, at: number) => U): Promise<U[]> {
    const converted: U[] = [];
    for (let at = 0; at < items.length; at++) {
      converted.push(convert(items[at], at));
      if (this.isRestDue()) await this.rest();
    }
    return converted;
  }

  /** It is stable, and may reorder `items`. */
  async sort<T>(items: T[], compare: (left: T, right: T) => number): Promise<T[]> {
    if (items.length <= ROWS_A_LOOK) return items.sort(compare);
    const steps = sortResting(items, compare, new Context([]));
    for (let step = steps.next(); ; step = steps.next()) {
      if (step.done === true) return step.value;
      if (this.isSliceOver()) await this.rest();
    }
  }

  private isSliceOver(): boolean {
    const now = this.clock.monotonic();
    return now - (this.restedAt ||= now) >= SLICE_MS;
  }
}

export function checkBudget({ signal, deadline }: Budget, clock: Clock): void {
  if (signal?.aborted === true) fail('queryCanceled', 'canceling statement due to user request');
  if (clock.monotonic() >= deadline) fail('queryCanceled', 'canceling statement due to statement timeout');
}

export async function runStages(stages: readonly Stage[], first: Row[], run: Run): Promise<Row[]> {
  let rows = first;
  for (const stage of stages) {
    if (rows.length === 0) break;
    rows = await stage.run(rows, run);
  }
  return rows;
}

export function note(text: string, under: readonly Note[] = []): Note {
  return { text, under };
}

export function notesOf(stages: readonly Stage[]): Note[] {
  return stages.flatMap(({ notes }) => notes);
}
