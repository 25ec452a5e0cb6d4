import { GridError, invariant } from '../../base/errors.ts';
import type { Clock } from '../../base/host.ts';
import type { Generated } from '../../client/writes/generated.ts';
import type { Waiter } from '../../connected/held.ts';
import { type Cells, hasCells } from '../../schema/cell.ts';
import type { TableModel } from '../../schema/model.ts';
import { describeValue } from '../../schema/value-error.ts';
import { valueReader } from '../../schema/values.ts';
import { CODE_LIMITS } from '../../wire/code.ts';
import { keyError } from '../../wire/key-failure.ts';
import { asQueryError } from '../plan-cache.ts';
import type { Serving } from '../serving.ts';
import type { BoundTable } from './bound-table.ts';
import type { Overruns } from './overruns.ts';
import { PendingRows } from './pending-rows.ts';
import type { PendingRow } from './pending-table.ts';
import { overran } from './routines.ts';

/** Why a run cannot go on: it needs copies, it needs the partition's turn at dimension rows, or it has failed for good. */
export type Halt = 'copies' | 'turn' | GridError;

/** Unwinds the procedure. One that catches it gets it again from each later call, and its result is ignored. */
const HALTED = new Error('the procedure has been stopped');

/** Thrown at code that kept a procedure's tables. Nothing awaits such code, so its node must not die of this. */
export class LateUse extends GridError {}

export interface RunSetting {
  readonly node: Serving;
  readonly clock: Clock;
  readonly generated: Generated;
  readonly overruns: Overruns;
}

/** The call that a run is for. */
export interface Caller extends Waiter {
  readonly name: string;
  readonly partition: number;
  readonly takesTurn: boolean;
}

/** One run of a procedure's function, which reaches the rows whose partition columns have `key`. */
export class ProcedureRun {
  readonly setting: RunSetting;
  readonly caller: Caller;
  readonly pending: PendingRows;
  readonly key: Cells;
  halted: Halt | undefined = undefined;
  isOver: boolean = false;
  private readonly home: BoundTable;
  private readonly deadline: number;
  private isReading: boolean = false;

  constructor(setting: RunSetting, caller: Caller, home: BoundTable, key: Cells, now: number) {
    this.setting = setting;
    this.caller = caller;
    this.home = home;
    this.key = key;
    this.pending = new PendingRows(setting.node.store, caller.partition);
    this.deadline = now + CODE_LIMITS.procedureMs;
  }

  /** Every call of a table begins with this. */
  enter(): void {
    if (this.isOver) {
      const cause = 'its tables were used after it had returned, which did nothing';
      throw new LateUse('INVALID_QUERY', `procedure ${this.caller.name}: ${cause}`);
    }
    if (this.halted !== undefined) throw HALTED;
    if (this.setting.clock.monotonic() > this.deadline) throw this.overrun();
  }

  /** A read uses what the whole node shares, and writes do not. None begins in the half second before the watchdog acts. */
  read<T>(reading: () => T): T {
    this.enter();
    this.isReading = true;
    try {
      return reading();
    } finally {
      this.isReading = false;
    }
  }

  /** Ends the run for good, even one that was to be repeated. Gives what to throw. */
  overrun(): Error {
    invariant(!this.isReading || !this.isOver, 'no procedure is stopped in the middle of a read');
    this.setting.overruns.note(this.caller.name);
    this.halted = overran(CODE_LIMITS.procedureMs);
    return HALTED;
  }

  /** Gives what to throw. */
  halt(cause: Halt): Error {
    this.halted ??= cause;
    return HALTED;
  }

  /** Whether the row, or with `positions` the key, has the call's key in its partition columns. */
  owns(table: TableModel, cells: Cells, positions: readonly number[] = table.partitionBy): boolean {
    return this.home.sharesKeyWith(table) && hasCells(cells, positions, this.key);
  }

  /** For a row that is to be written. */
  requireOwn({ of: { table }, key }: PendingRow, row: Cells): void {
    if (!this.owns(table, row)) throw this.elsewhere(table, key);
    if (table.kind === 'dimension' && !this.caller.takesTurn) throw this.halt('turn');
  }

  /** For facts. */
  requireReach(table: TableModel): void {
    if (this.home.sharesKeyWith(table)) return;
    const cause = `it is not partitioned as ${this.home.route.table} is, so this procedure cannot reach it`;
    throw new GridError('INVALID_QUERY', `${table.name}: ${cause}`);
  }

  elsewhere(table: TableModel, key: Cells): GridError {
    const named = this.home.route.columns.map(
      ({ name, type }, at) => `${name} ${describeValue(valueReader(type)(this.key[at]))}`,
    );
    const cause = `it is outside this call's partition (${named.join(', ')}); a transaction can reach several`;
    return keyError('INVALID_QUERY', table, key, cause);
  }

  /** To pass a limit ends the run, since the call that did so may be half done. */
  write(pending: PendingRow, row: Cells | null): void {
    try {
      this.pending.write(pending, row);
    } catch (error) {
      throw this.halt(asQueryError(error));
    }
  }

  delete(rows: readonly PendingRow[]): void {
    try {
      this.pending.delete(rows);
    } catch (error) {
      throw this.halt(asQueryError(error));
    }
  }
}
