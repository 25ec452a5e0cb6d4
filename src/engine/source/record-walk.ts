import type { Field } from '../../plan/plan.ts';
import type { TableModel } from '../../schema/model.ts';
import type { Rows } from '../../storage/rows.ts';
import type { Segment } from '../../storage/segment.ts';
import type { Context } from '../context.ts';
import { Prefetch } from '../prefetch.ts';
import type { RecordCache } from '../record-cache.ts';
import { allOf, CHILD_WORK } from './expressions.ts';
import { testOf } from './filters.ts';
import { defineComparison } from './orderings.ts';
import type { Body, Program, Row } from './program.ts';

export type OwnField = Exclude<Field, { kind: 'reference' | 'children' }>;

/** What becomes of the values that a record's code comes upon. Its functions take `(rows, context, slot, out)`. */
export interface RecordForm {
  /** An expression. */
  nil(body: Body): string;
  /** An expression, for a field that needs no other row. */
  own(body: Body, row: Row, field: OwnField): string;
  /** A function's statements, given an expression for each field. */
  record(body: Body, fields: readonly Field[], values: readonly string[]): string;
  /** The last statements of a function, given an expression for item `at` of `kept`. */
  list(body: Body, item: string): string;
  /** A function that does what `record` does for a copy, with a cache; undefined to go without. */
  cached(copy: CopyRecord): { readonly name: string; readonly cache: RecordCache } | undefined;
}

export interface CopyRecord {
  readonly table: TableModel;
  readonly fields: readonly Field[];
  /** The name of its function. */
  readonly record: string;
  readonly copies: Rows;
  /** The copies at each reference below it. */
  readonly further: readonly Rows[];
  /** It is reached from another copy. */
  readonly isInner: boolean;
}

type Comparison = (rows: Segment, context: Context, slot: number, other: number) => number;

/** Compiles the walk from a row along its links, which gives each value to `form`. */
export function compileWalk(
  program: Program,
  table: TableModel,
  fields: readonly Field[],
  form: RecordForm,
): { code: unknown; prefetch: Prefetch } {
  const walk = new RecordWalk(program, form);
  const code = program.link(walk.record(table, fields));
  return { code, prefetch: new Prefetch(program, table, fields, walk.caches) };
}

export function orNil(present: readonly string[], value: string, nil: string): string {
  return present.length === 0 ? value : `(${allOf(present)} ? ${value} : ${nil})`;
}

class RecordWalk {
  readonly caches: Map<Field, RecordCache> = new Map();
  private readonly program: Program;
  private readonly form: RecordForm;

  constructor(program: Program, form: RecordForm) {
    this.program = program;
    this.form = form;
  }

  record(table: TableModel, fields: readonly Field[], isCopy: boolean = false): string {
    return this.program.define('record', table, 'slot, out', (body, row) => {
      const values = fields.map((field) => this.field(body, row, field, isCopy));
      return this.form.record(body, fields, values);
    });
  }

  private field(body: Body, row: Row, field: Field, isCopy: boolean): string {
    if (field.kind === 'reference') {
      const { table, rows, slot } = body.parent(row, row.table.references[field.reference]);
      const record = table.kind === 'dimension' ? this.copy(table, field, isCopy) : this.record(table, field.fields);
      return orNil([`${slot} !== 0`], `${record}(${rows}, context, ${slot}, out)`, this.form.nil(body));
    }
    if (field.kind !== 'children') return this.form.own(body, row, field);
    const { rows, slot } = body.firstChild(row, row.table.referrers[field.referrer]);
    return `${this.children(row.table, field)}(${rows}, context, ${slot}, out)`;
  }

  private copy(table: TableModel, field: Extract<Field, { kind: 'reference' }>, isInner: boolean): string {
    const { fields } = field;
    const copiesOf = ({ index }: TableModel): Rows => this.program.store.tables[index].copies;
    const record = this.record(table, fields, true);
    const further = tablesBelow(table, fields).map(copiesOf);
    const cached = this.form.cached({ table, fields, record, copies: copiesOf(table), further, isInner });
    if (cached !== undefined) this.caches.set(field, cached.cache);
    return cached?.name ?? record;
  }

  private children(parent: TableModel, field: Extract<Field, { kind: 'children' }>): string {
    const { program } = this;
    const reference = parent.referrers[field.referrer];
    const record = this.record(reference.from, field.fields);
    const compare = defineComparison(program, reference.from, field.orderBy);
    return program.define('children', reference.from, 'slot, out', (body, row) => {
      const limit = field.limit === undefined ? 'count' : body.parameter(program.parameters.limit(field.limit));
      return `
        let slots = ${program.constant([])};
        let visited = 0, count = 0, sorted = true;
        ${body.siblingLoop(reference)} {
          visited++;
          if (!${field.where === undefined ? 'true' : testOf(body, row, field.where)}) continue;
          if (sorted && count > 0) sorted = ${compare}(rows, context, slots[count - 1], slot) <= 0;
          slots[count++] = slot;
        }
        context.spend(visited * ${CHILD_WORK});
        const kept = Math.min(count, ${limit});
        if (!sorted) ${body.call(sortFirst, 'slots', 'count', 'kept', compare, 'rows', 'context')};
        if (count > ${MOST_RETAINED}) slots = slots.splice(0);
        ${this.form.list(body, `${record}(rows, context, slots[at], out)`)}`;
    });
  }
}

function tablesBelow(table: TableModel, fields: readonly Field[]): TableModel[] {
  return fields.flatMap((field) => {
    if (field.kind !== 'reference') return [];
    const { to } = table.references[field.reference];
    return [to, ...tablesBelow(to, field.fields)];
  });
}

/** A longer list of children is not kept for the next row. */
const MOST_RETAINED = 4096;
const MOST_INSERTED = 32;

/** Puts the least `kept` of the first `count` slots at the front, in order. */
function sortFirst(
  slots: number[],
  count: number,
  kept: number,
  compare: Comparison,
  rows: Segment,
  context: Context,
): void {
  context.spend(count * CHILD_WORK * Math.ceil(Math.log2(kept > MOST_INSERTED ? count : kept + 1)));
  if (kept > MOST_INSERTED) {
    slots.length = count;
    slots.sort((slot, other) => compare(rows, context, slot, other));
    return;
  }
  for (let next = 1; next < count; next++) {
    const slot = slots[next];
    let at = Math.min(next, kept);
    for (; at > 0 && compare(rows, context, slot, slots[at - 1]) < 0; at--) slots[at] = slots[at - 1];
    slots[at] = slot;
  }
}
