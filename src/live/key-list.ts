import { GridError } from '../base/errors.ts';
import type { Context } from '../engine/context.ts';
import { editTuples, type TupleSet } from '../engine/parameters.ts';
import { pickFromTuples } from '../plan/pins.ts';
import { tupleKey } from '../plan/tuple-key.ts';
import type { Cells } from '../schema/cell.ts';
import type { ColumnType } from '../schema/model.ts';
import { cellValidator } from '../schema/values.ts';
import type { Position } from './positions.ts';
import type { Shape } from './shape.ts';

/** A parameter that lists a dimension's keys, and that changes a few keys at a time under the compiled plan. */
export class KeyList {
  readonly position: Position;
  private readonly types: readonly ColumnType[];
  private readonly bound: TupleSet;
  private readonly keys: Map<unknown, Cells> = new Map();

  constructor({ root, valid }: Shape, context: Context, param: number, cells: Cells) {
    const position = root.all().find(({ keyParams, table }) => keyParams.has(param) && table.kind === 'dimension');
    if (position === undefined) throw new GridError('INVALID_QUERY', `parameter ${param} is no list of keys`);
    const { key, columns } = position.table;
    this.types = key.map((column) => columns[column].type);
    this.position = position;
    this.bound = context.values[valid.parameters.tuples(param, this.types)] as TupleSet;
    this.edit(cells, true);
  }

  get size(): number {
    return this.keys.size;
  }

  get cells(): Cells {
    return [...this.keys.values()].flat();
  }

  /** Takes keys laid end to end, and returns them one by one. */
  edit(cells: Cells, isListed: boolean): Cells[] {
    const { key: columns, columns: all } = this.position.table;
    const accepts = columns.map((column) => cellValidator(all[column]));
    const keys = pickFromTuples(cells, columns.length, [...columns.keys()]);
    if (!keys.every((key) => key.every((cell, at) => accepts[at](cell)))) {
      throw new GridError('INVALID_QUERY', `a list holds what is no key of ${this.position.table.name}`);
    }
    for (const key of keys) {
      const id = tupleKey(key, 0, key.length);
      if (isListed) this.keys.set(id, key);
      else this.keys.delete(id);
    }
    editTuples(this.bound, cells, this.types, isListed);
    return keys;
  }
}
