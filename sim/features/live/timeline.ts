import { valuesReader } from '../../../src/client/live/key-values.ts';
import type { GridNode } from '../../../src/node/grid-node.ts';
import type { Cells } from '../../../src/schema/cell.ts';
import type { TableModel } from '../../../src/schema/model.ts';
import { decode } from '../../../src/wire/codec.ts';
import type { Row, Table } from '../../workload/tables.ts';
import type { SimCluster } from '../../world/cluster.ts';
import { keyText, type State } from './queries.ts';

/** By partition, how many of its kept changes are on every node that is in sync. */
export type Safe = readonly number[];

export interface Written {
  readonly partition: number;
  readonly position: number;
  readonly stamp: number;
  readonly table: Table;
  readonly key: string;
  /** Undefined for a delete. */
  readonly row: Row | undefined;
}

export function safeNow(cluster: SimCluster): Safe {
  return cluster.map.partitions.map(({ inSync }, partition) =>
    Math.min(...inSync.map((id) => cluster.nodeById(id)?.node.replicas?.[partition].kept.end ?? Infinity)),
  );
}

/** What the leaders of a whole cluster have logged of these tables since a feed first asked, by stamp. */
export function writesIn(
  cluster: SimCluster,
  tables: readonly Table[],
  keeperOf: (partition: number) => GridNode = (partition) =>
    cluster.nodeById(cluster.map.partitions[partition].leader)!.node,
  stored?: readonly TableModel[],
): Written[] {
  const writes: Written[] = [];
  cluster.map.partitions.forEach((_, partition) => {
    const { replicas, store } = keeperOf(partition);
    const { kept } = replicas![partition];
    for (let position = kept.keptFrom(0); position < kept.end; position++) {
      const { stamp, isDelete, rows, table: index } = kept.at(position)!;
      const model = stored?.[index] ?? store!.schema.stored[index];
      const table = tables.find(({ name }) => name === model.name);
      if (table === undefined) continue;
      const columns = isDelete ? model.key.map((column) => model.columns[column]) : model.columns;
      for (const row of (decode(rows) as Cells[]).map(valuesReader(columns, [...columns.keys()])) as Row[]) {
        writes.push({
          partition,
          position,
          stamp,
          table,
          key: keyText(table.key, row),
          row: isDelete ? undefined : row,
        });
      }
    }
  });
  // A row that moves is deleted from one partition and put in another at one stamp, so deletes come first.
  return writes.toSorted(
    (left, right) => left.stamp - right.stamp || Number(right.row === undefined) - Number(left.row === undefined),
  );
}

export function withWrites(state: State, writes: readonly Pick<Written, 'table' | 'key' | 'row'>[]): State {
  const next = new Map(state);
  for (const { table, key, row } of writes) {
    if (next.get(table) === state.get(table)) next.set(table, new Map(state.get(table)));
    const rows = next.get(table) as Map<string, Row>;
    if (row === undefined) rows.delete(key);
    else rows.set(key, row);
  }
  return next;
}

/** The tables' states, one for each stamp at which they were written. */
export class Timeline {
  private readonly steps: Written[][] = [[]];
  private readonly states: State[];

  constructor(first: State, writes: readonly Written[]) {
    for (const write of writes) {
      if (this.steps.at(-1)!.at(0)?.stamp === write.stamp) this.steps.at(-1)!.push(write);
      else this.steps.push([write]);
    }
    let state = first;
    this.states = this.steps.map((step) => (state = withWrites(state, step)));
  }

  /**
   * The states that could be shown from step `from` on, when only `safe` was on all backups. A step that was not is
   * left out, and does not end the list: a later leader may have given it an earlier stamp.
   */
  *statesFrom(from: number, safe: Safe): Generator<readonly [step: number, state: State], void, void> {
    let [state, isExact] = [this.states[0], true];
    for (const [step, writes] of this.steps.entries()) {
      // Once one part of a transaction is safe, so is its decision.
      const isSafe = writes.length === 0 || writes.some(({ partition, position }) => position < safe[partition]);
      isExact &&= isSafe;
      if (isSafe) state = isExact ? this.states[step] : withWrites(state, writes);
      if (step === from || (step > from && isSafe)) yield [step, state];
    }
  }
}
