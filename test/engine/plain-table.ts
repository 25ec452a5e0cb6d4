import { compilePlan } from '../../src/engine/compile.ts';
import type { Expression, Field, GroupsPlan, Params, Plan, RowsPlan } from '../../src/plan/plan.ts';
import type { Cells } from '../../src/schema/cell.ts';
import { defineSchema, fact, t } from '../../src/schema/index.ts';
import type { TableModel } from '../../src/schema/model.ts';
import { Store } from '../../src/storage/store.ts';
import { hashCells, partitionOf } from '../../src/wire/hash.ts';
import { answerOf, type Running } from './answers.ts';

/** A store with one table, whose key `id` comes before the given columns. */
export class PlainTable {
  readonly store: Store;
  readonly table: TableModel;
  readonly fields: Field[];
  readonly partitions: number[];

  constructor(columns: object, { partitions = 1, indexes = [] as string[][] } = {}) {
    const table = fact({ columns: { id: t.int(), ...columns }, key: ['id'], indexes } as never);
    this.store = new Store(defineSchema({ table } as never).model, partitions);
    this.table = this.store.schema.tables[0];
    this.fields = this.table.columns.map(({ name, index }) => ({ kind: 'column', name, column: index }));
    this.partitions = Array.from({ length: partitions }, (_, partition) => partition);
  }

  put(row: Cells): void {
    const { indexes } = this.store.tables[0];
    const segment = this.store.tables[0].segmentFor(partitionOf(row, [0], this.partitions.length));
    let slot = segment.find(row, [0]);
    if (slot === 0) {
      slot = segment.insert(hashCells(row, [0]), row, 1);
    } else {
      for (const index of indexes) index.remove(segment, slot);
      segment.overwrite(slot, row, 2);
    }
    for (const index of indexes) index.add(segment, slot);
  }

  fill(count: number, cells: (id: number) => Cells): this {
    for (let id = 0; id < count; id++) this.put([id, ...cells(id)]);
    return this;
  }

  rows(plan: Partial<RowsPlan>, params: Params = [], running: Partial<Running> = {}): any[] {
    return this.answer(
      { kind: 'rows', table: 0, orderBy: [], fields: this.fields, ...plan },
      { params, ...running },
    )[0];
  }

  groups(plan: Partial<GroupsPlan>, params: Params = [], running: Partial<Running> = {}): any[][] {
    return this.answer({ kind: 'groups', table: 0, groupBy: [], measures: [], ...plan }, { params, ...running });
  }

  private answer(plan: Plan, running: Partial<Running>) {
    return answerOf(compilePlan(this.store, plan), plan, { partitions: this.partitions, ...running });
  }
}

export function int(param: number): Expression {
  return { kind: 'param', param, type: { kind: 'int' } };
}

export function failureOf(action: () => unknown): string {
  try {
    action();
  } catch (error) {
    return `${(error as { code?: string }).code}: ${(error as Error).message}`;
  }
  return 'no failure';
}
