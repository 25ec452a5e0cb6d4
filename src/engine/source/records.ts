import type { Field } from '../../plan/plan.ts';
import { FIRST_RECORD_ID, structuresOf } from '../../plan/structures.ts';
import type { TableModel } from '../../schema/model.ts';
import { NIL } from '../../storage/packed-value.ts';
import type { Segment } from '../../storage/segment.ts';
import type { ByteWriter } from '../../wire/byte-writer.ts';
import { type Context, refuseLargeResult } from '../context.ts';
import { Prefetch } from '../prefetch.ts';
import { RecordCache } from '../record-cache.ts';
import {
  packed,
  writeArrayHeader,
  writeBoolean,
  writeByte,
  writeDate,
  writeDecimal,
  writeFloat,
  writeFloatCell,
  writeInt64,
  writeInteger,
  writeKept,
  writeMapHeader,
  writePacked,
  writeStored,
  writeTimestamp,
} from '../values/pack.ts';
import { allOf, CHILD_WORK, columnValue, keptOf, type Value } from './expressions.ts';
import { testOf } from './filters.ts';
import { defineComparison } from './orderings.ts';
import type { Body, Program, Row } from './program.ts';

export type RecordWriter = (rows: Segment, context: Context, slot: number, out: ByteWriter) => void;

type Comparison = (rows: Segment, context: Context, slot: number, other: number) => number;

const NUMBER_WRITERS = {
  int: writeInteger,
  bigint: writeInt64,
  float: writeFloat,
  boolean: writeBoolean,
  date: writeDate,
  timestamp: writeTimestamp,
} as const;

export function compileRecords(
  program: Program,
  table: TableModel,
  fields: readonly Field[],
): { writeRecord: RecordWriter; prefetch: Prefetch } {
  const source = new RecordSource(program, fields);
  const writeRecord = program.link(source.record(table, fields)) as RecordWriter;
  return { writeRecord, prefetch: new Prefetch(program.store, table, fields, source.caches) };
}

class RecordSource {
  /** One for each reference that leads from a segment to the copies. */
  readonly caches: Map<Field, RecordCache> = new Map();
  private readonly program: Program;
  private readonly structures: readonly (readonly Field[])[];
  private readonly checkLength: string;

  constructor(program: Program, fields: readonly Field[]) {
    this.program = program;
    this.structures = structuresOf(fields);
    this.checkLength = `if (out.length > context.ceiling) ${program.constant(refuseLargeResult)}();`;
  }

  record(table: TableModel, fields: readonly Field[], isCopy: boolean = false): string {
    const id = this.structures.indexOf(fields);
    return this.program.define('record', table, 'slot, out', (body, row) => {
      const header =
        id < 0 ? body.call(writeMapHeader, 'out', fields.length) : body.call(writeByte, 'out', FIRST_RECORD_ID + id);
      const entries = fields.flatMap((field) => [
        ...(id < 0 ? [`${body.call(writePacked, 'out', this.program.constant(packed(field.name)))};`] : []),
        this.field(body, row, field, isCopy),
      ]);
      return [`${header};`, ...entries, this.checkLength].join('\n');
    });
  }

  private field(body: Body, row: Row, field: Field, isCopy: boolean): string {
    switch (field.kind) {
      case 'column':
        return this.column(body, columnValue(body, row, field.column));
      case 'stamp':
        return `${body.call(writeFloat, 'out', 'rows.stamps.values[slot]')};`;
      case 'cells': {
        const cells = field.columns.map((column) => {
          const of = columnValue(body, row, column);
          if (of.pages !== undefined) return this.column(body, of);
          if (of.type.kind === 'float') return orNil(body, of.present, body.call(writeFloatCell, 'out', of.value));
          return `${body.call(writeKept, 'out', keptOf(body, of), this.program.constant(of.type))};`;
        });
        return [`${body.call(writeArrayHeader, 'out', cells.length)};`, ...cells].join('\n');
      }
      case 'reference': {
        const { table, rows, slot } = body.parent(row, row.table.references[field.reference]);
        const toCopy = table.kind === 'dimension';
        const record = this.record(table, field.fields, toCopy);
        const write = toCopy && !isCopy ? this.cached(table, field, record) : record;
        return orNil(body, [`${slot} !== 0`], `${write}(${rows}, context, ${slot}, out)`);
      }
      default: {
        const { rows, slot } = body.firstChild(row, row.table.referrers[field.referrer]);
        return `${this.children(row.table, field)}(${rows}, context, ${slot}, out);`;
      }
    }
  }

  private cached(table: TableModel, field: Extract<Field, { kind: 'reference' }>, record: string): string {
    const { store } = this.program;
    const further = new Set(tablesBelow(table, field.fields).map(({ index }) => store.tables[index].copies));
    const cache = new RecordCache(store, store.tables[table.index].copies, [...further]);
    this.caches.set(field, cache);
    const name = this.program.constant(cache);
    return this.program.define(
      'cached',
      table,
      'slot, out',
      () => `
      if (${name}.write(slot, out)) return;
      const from = out.length;
      ${record}(rows, context, slot, out);
      ${name}.keep(slot, out, from);`,
    );
  }

  private column(body: Body, { type, present, value, pages }: Value): string {
    if (pages !== undefined)
      return `${orNil(body, present, body.call(writeStored, 'out', pages, value))} ${this.checkLength}`;
    if (type.kind === 'decimal') return orNil(body, present, body.call(writeDecimal, 'out', value, type.scale));
    if (type.kind === 'enum') {
      const names = this.program.constant(type.values.map(packed));
      return orNil(body, present, body.call(writePacked, 'out', `${names}[${value}]`));
    }
    return orNil(body, present, body.call(NUMBER_WRITERS[type.kind as keyof typeof NUMBER_WRITERS], 'out', value));
  }

  private children(parent: TableModel, field: Extract<Field, { kind: 'children' }>): string {
    const { program } = this;
    const reference = parent.referrers[field.referrer];
    const record = this.record(reference.from, field.fields);
    const compare = defineComparison(program, reference.from, field.orderBy);
    return program.define('children', reference.from, 'slot, out', (body, row) => {
      const limit = field.limit === undefined ? 'count' : body.parameter(program.parameters.limit(field.limit));
      return `
        const slots = ${program.constant([])};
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
        ${body.call(writeArrayHeader, 'out', 'kept')};
        for (let at = 0; at < kept; at++) ${record}(rows, context, slots[at], out);
        if (count > 4096) slots.length = 0;`;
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

function orNil(body: Body, present: readonly string[], write: string): string {
  return present.length === 0
    ? `${write};`
    : `if ${allOf(present)} ${write}; else ${body.call(writeByte, 'out', NIL)};`;
}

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
