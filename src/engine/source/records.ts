import type { Field } from '../../plan/plan.ts';
import { FIRST_RECORD_ID, structuresOf } from '../../plan/structures.ts';
import type { TableModel } from '../../schema/model.ts';
import { NIL } from '../../storage/packed-value.ts';
import type { Segment } from '../../storage/segment.ts';
import type { ByteWriter } from '../../wire/byte-writer.ts';
import { type Context, refuseLargeResult } from '../context.ts';
import type { Prefetch } from '../prefetch.ts';
import { EncodedCache } from '../record-cache.ts';
import * as pack from '../values/pack.ts';
import { columnValue, keptOf, type Value } from './expressions.ts';
import type { Body, Program, Row } from './program.ts';
import { compileWalk, type CopyRecord, orNil, type OwnField, type RecordForm } from './record-walk.ts';

export type RecordWriter = (rows: Segment, context: Context, slot: number, out: ByteWriter) => void;

const NUMBER_WRITERS = {
  int: pack.writeInteger,
  bigint: pack.writeInt64,
  float: pack.writeFloat,
  boolean: pack.writeBoolean,
  date: pack.writeDate,
  timestamp: pack.writeTimestamp,
} as const;

export function compileRecords(
  program: Program,
  table: TableModel,
  fields: readonly Field[],
): { writeRecord: RecordWriter; prefetch: Prefetch } {
  const { code, prefetch } = compileWalk(program, table, fields, new Encoded(program, fields));
  return { writeRecord: code as RecordWriter, prefetch };
}

/** Records as msgpack, written straight from the columns. */
class Encoded implements RecordForm {
  private readonly program: Program;
  private readonly structures: readonly (readonly Field[])[];
  private readonly checkLength: string;

  constructor(program: Program, fields: readonly Field[]) {
    this.program = program;
    this.structures = structuresOf(fields);
    this.checkLength = `out.length > context.ceiling && ${program.constant(refuseLargeResult)}()`;
  }

  nil(body: Body): string {
    return body.call(pack.writeByte, 'out', NIL);
  }

  own(body: Body, row: Row, field: OwnField): string {
    if (field.kind === 'column') return this.column(body, columnValue(body, row, field.column));
    if (field.kind === 'stamp') return body.call(pack.writeFloat, 'out', 'rows.stamps.values[slot]');
    const cells = field.columns.map((column) => this.cell(body, columnValue(body, row, column)));
    return `(${[body.call(pack.writeArrayHeader, 'out', cells.length), ...cells].join(', ')})`;
  }

  record(body: Body, fields: readonly Field[], values: readonly string[]): string {
    const id = this.structures.indexOf(fields);
    if (id >= 0)
      return [body.call(pack.writeByte, 'out', FIRST_RECORD_ID + id), ...values, this.checkLength].join(';\n');
    const entries = fields.flatMap(({ name }, at) => [
      body.call(pack.writePacked, 'out', this.program.constant(pack.packed(name))),
      values[at],
    ]);
    return [body.call(pack.writeMapHeader, 'out', fields.length), ...entries, this.checkLength].join(';\n');
  }

  list(body: Body, item: string): string {
    return `${body.call(pack.writeArrayHeader, 'out', 'kept')}; for (let at = 0; at < kept; at++) ${item};`;
  }

  /** The bytes of an inner copy are kept as part of the outer one's. */
  cached({ table, record, copies, further, isInner }: CopyRecord): ReturnType<RecordForm['cached']> {
    if (isInner) return undefined;
    const cache = new EncodedCache(this.program.store, copies, further);
    const kept = this.program.constant(cache);
    const statements = `
      if (${kept}.write(slot, out)) return;
      const from = out.length;
      ${record}(rows, context, slot, out);
      ${kept}.keep(slot, out, from);`;
    return { cache, name: this.program.define('cached', table, 'slot, out', () => statements) };
  }

  private column(body: Body, of: Value): string {
    return orNil(of.present, this.value(body, of), this.nil(body));
  }

  private value(body: Body, { type, value, pages }: Value): string {
    if (pages !== undefined) return `(${body.call(pack.writeStored, 'out', pages, value)}, ${this.checkLength})`;
    if (type.kind === 'decimal') return body.call(pack.writeDecimal, 'out', value, type.scale);
    if (type.kind === 'enum')
      return body.call(pack.writePacked, 'out', `${this.program.constant(type.values.map(pack.packed))}[${value}]`);
    return body.call(NUMBER_WRITERS[type.kind as keyof typeof NUMBER_WRITERS], 'out', value);
  }

  private cell(body: Body, of: Value): string {
    if (of.pages !== undefined) return this.column(body, of);
    if (of.type.kind !== 'float')
      return body.call(pack.writeKept, 'out', keptOf(body, of), this.program.constant(of.type));
    return orNil(of.present, body.call(pack.writeFloatCell, 'out', of.value), this.nil(body));
  }
}
