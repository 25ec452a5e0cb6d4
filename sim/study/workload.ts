import { isDeepStrictEqual } from 'node:util';
import { GridError } from '../../src/base/errors.ts';
import type { Grid, UntypedRow } from '../../src/client/api.ts';
import type { TableModel } from '../../src/schema/model.ts';
import { oneLine } from '../world/describe-frame.ts';
import type { Dice } from '../world/dice.ts';
import type { Event } from '../world/scheduler.ts';
import type { World } from '../world/world.ts';
import type { WorkloadOptions } from './controls.ts';
import { requireWithin } from './settings.ts';
import type { Joins, Specimen, Specimens } from './specimens.ts';

const MOST_CALLS_PER_SECOND = 5000;
/** Of writes. */
const DIMENSION_SHARE = 0.1;

export interface Tally {
  succeeded: number;
  failed: number;
  slowestMs: number;
}

/** What the client has been told of a fact that it deleted or inserted. `unknown` while a write's outcome is. */
export interface Belief {
  readonly table: TableModel;
  readonly state: 'present' | 'absent' | 'unknown';
}

/** Calls that suit any schema, arriving at random whether or not earlier ones have ended. It checks each answer. */
export class Workload {
  readonly beliefs: Map<Specimen, Belief> = new Map();
  readonly wrongAnswers: string[] = [];
  answers: number = 0;
  acknowledgedWrites: number = 0;
  openCalls: number = 0;
  private tally: Tally = { succeeded: 0, failed: 0, slowestMs: 0 };
  private readonly world: World;
  private readonly grid: Grid;
  private readonly dice: Dice;
  private readonly facts: readonly Specimens[];
  private readonly leaves: readonly Specimens[];
  private readonly dimensions: readonly Specimens[];
  private next: Event | undefined = undefined;

  constructor(world: World, grid: Grid, specimens: readonly Specimens[]) {
    this.world = world;
    this.grid = grid;
    this.dice = world.dice.fork();
    this.facts = specimens.filter(({ table }) => table.kind === 'fact');
    this.leaves = specimens.filter(({ isLeaf }) => isLeaf);
    this.dimensions = specimens.filter(({ table }) => table.kind === 'dimension');
  }

  set({ callsPerSecond = 200, writeShare = 0.3 }: WorkloadOptions): void {
    requireWithin('callsPerSecond', callsPerSecond, 0, MOST_CALLS_PER_SECOND);
    requireWithin('writeShare', writeShare, 0, 1);
    if (this.next !== undefined) this.next.task = undefined;
    const schedule = (): void => {
      this.next = this.world.scheduler.after((-1000 * Math.log(1 - this.dice.fraction())) / callsPerSecond, () => {
        void this.time(this.dice.chance(writeShare) ? this.write() : this.read());
        schedule();
      });
    };
    if (callsPerSecond > 0) schedule();
  }

  /** Puts back the facts that it has deleted, or may have. */
  async restore(): Promise<void> {
    const touched = [...this.beliefs].filter(([, { state }]) => state !== 'present');
    await Promise.all(touched.map(([{ row }, { table }]) => this.grid.tables[table.name].put(row)));
  }

  /** The calls that have ended since this was last asked. */
  takeTally(): Tally {
    const { tally } = this;
    this.tally = { succeeded: 0, failed: 0, slowestMs: 0 };
    return tally;
  }

  private async time(call: Promise<void>): Promise<void> {
    const began = this.world.now;
    this.openCalls++;
    try {
      await call;
      this.tally.succeeded++;
      this.answers++;
    } catch (error) {
      if (!(error instanceof GridError)) throw error;
      if (error.code !== 'UNAVAILABLE' && error.code !== 'OUTCOME_UNKNOWN') this.wrongAnswers.push(error.message);
      this.tally.failed++;
    }
    this.openCalls--;
    this.tally.slowestMs = Math.max(this.tally.slowestMs, this.world.now - began);
  }

  private async read(): Promise<void> {
    const { table, rows, joins } = this.dice.pick(this.facts.length > 0 ? this.facts : this.dimensions);
    const specimen = this.dice.pick(rows);
    const belief = this.beliefs.get(specimen);
    const row = await this.grid.tables[table.name].get(specimen.key, { with: joins });
    const state = this.beliefs.get(specimen) === belief ? (belief?.state ?? 'present') : 'unknown';
    if (row === undefined ? state === 'present' : state === 'absent' || !isJoined(table, row, joins))
      this.wrongAnswers.push(`${table.name} ${oneLine(specimen.key)} is ${state}, and was read as ${oneLine(row)}`);
  }

  private async write(): Promise<void> {
    if (this.dimensions.length > 0 && (this.leaves.length === 0 || this.dice.chance(DIMENSION_SHARE))) {
      const { table, rows } = this.dice.pick(this.dimensions);
      await this.grid.tables[table.name].put(this.dice.pick(rows).row);
      return;
    }
    if (this.leaves.length === 0) return this.read();
    const { table, rows } = this.dice.pick(this.leaves);
    const specimen = this.dice.pick(rows);
    const state = this.beliefs.get(specimen)?.state ?? 'present';
    return state === 'unknown' ? this.read() : this.toggle(table, specimen, state);
  }

  /** Each of these writes succeeds only if the one before it was kept. */
  private async toggle(table: TableModel, specimen: Specimen, state: 'present' | 'absent'): Promise<void> {
    const calls = this.grid.tables[table.name];
    this.beliefs.set(specimen, { table, state: 'unknown' });
    try {
      if (state === 'absent') await calls.insert(specimen.row);
      else if (!(await calls.delete(specimen.key)))
        this.wrongAnswers.push(`${table.name} ${oneLine(specimen.key)} is present, and a delete did not find it`);
    } catch (error) {
      if (error instanceof GridError && error.code === 'UNAVAILABLE') this.beliefs.set(specimen, { table, state });
      throw error;
    }
    this.beliefs.set(specimen, { table, state: state === 'absent' ? 'present' : 'absent' });
    this.acknowledgedWrites++;
  }
}

/** Whether each reference that was asked for holds the row that its columns name. */
function isJoined(table: TableModel, row: UntypedRow, joins: Joins): boolean {
  return table.references.every(({ name, to, columns }) => {
    if (!Object.hasOwn(joins, name)) return true;
    const key = columns.map((column) => row[table.columns[column].name]);
    const target = row[name] as UntypedRow | null;
    if (key.includes(null) || target === null) return key.includes(null) && target === null;
    const targetKey = to.key.map((column) => target[to.columns[column].name]);
    return isDeepStrictEqual(key, targetKey) && isJoined(to, target, joins[name].with);
  });
}
