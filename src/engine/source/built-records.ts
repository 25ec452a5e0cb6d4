import type { Field } from '../../plan/plan.ts';
import { formatDecimal } from '../../schema/decimal.ts';
import type { TableModel } from '../../schema/model.ts';
import { formatDate, millisOfTimestamp } from '../../schema/time.ts';
import type { Segment } from '../../storage/segment.ts';
import type { Context } from '../context.ts';
import type { Prefetch } from '../prefetch.ts';
import { BuiltCache, LONGEST_RECORD } from '../record-cache.ts';
import { columnValue, type Value } from './expressions.ts';
import type { Body, Program, Row } from './program.ts';
import { compileWalk, type CopyRecord, orNil, type OwnField, type RecordForm } from './record-walk.ts';

/** What a row may take in the heap. A larger one is encoded, which is where the limit on a result is kept. */
const LARGEST_ROW_BYTES = 4 * 1024 * 1024;
const WORD_BYTES = 8;
const TEXT_HEADER_BYTES = 16;

export interface RecordBuilder {
  /** The object that the row's record would decode to, or undefined if that is too large. */
  build(rows: Segment, context: Context, slot: number): object | undefined;
  readonly prefetch: Prefetch;
}

/** Null for fields that only have an encoded form. */
export function compileBuilder(program: Program, table: TableModel, fields: readonly Field[]): RecordBuilder | null {
  if (!fields.every(isBuildable)) return null;
  const { code, prefetch } = compileWalk(program, table, fields, new Built(program));
  return {
    prefetch,
    build(rows, context, slot): object | undefined {
      context.ceiling = LARGEST_ROW_BYTES;
      const row = (code as RecordBuilder['build'])(rows, context, slot);
      return context.ceiling < 0 ? undefined : row;
    },
  };
}

function isBuildable(field: Field): boolean {
  // Assigning to such a name could run a setter, or fail if the app has frozen the prototype.
  if (field.name in Object.prototype) return false;
  return 'fields' in field ? field.fields.every(isBuildable) : field.kind === 'column';
}

/** Records as objects, for a client in the same process. `context.ceiling` counts down the room that is left. */
class Built implements RecordForm {
  private readonly program: Program;
  private readonly constructors: Map<readonly Field[], string> = new Map();

  constructor(program: Program) {
    this.program = program;
  }

  nil(): string {
    return 'null';
  }

  own(body: Body, row: Row, field: OwnField): string {
    const { column } = field as Extract<Field, { kind: 'column' }>;
    const of = columnValue(body, row, column);
    const value =
      of.pages === undefined ? this.value(body, of) : body.call(sized, 'context', `rows.columns[${column}].get(slot)`);
    return orNil(of.present, value, 'null');
  }

  record(_: Body, fields: readonly Field[], values: readonly string[]): string {
    return `
      if ((context.ceiling -= ${WORD_BYTES * (fields.length || 1)}) < 0) return null;
      return ${this.objectOf(fields, values)};`;
  }

  list(_: Body, item: string): string {
    return `
      const items = [];
      for (let at = 0; at < kept; at++) items.push(${item});
      return items;`;
  }

  /** Inner copies have caches too, so that the outer ones share their texts. */
  cached({ table, fields, record, copies, further, isInner }: CopyRecord): ReturnType<RecordForm['cached']> {
    const cache = new BuiltCache(this.program.store, copies, further);
    const kept = this.program.constant(cache);
    const stored: string[] = [];
    const rebuilt = this.layOut(table, fields, 'row', stored);
    const statements = `
      const start = ${kept}.startOf(slot), { values } = ${kept};
      if (start !== 0) {
        context.ceiling -= ${isInner ? WORD_BYTES * stored.length : LONGEST_RECORD * (1 + further.length)};
        return ${rebuilt};
      }
      const room = context.ceiling, row = ${record}(rows, context, slot, out);
      if (context.ceiling >= 0) ${kept}.keep(slot, [${stored.join(', ')}], room - context.ceiling);
      return row;`;
    return { cache, name: this.program.define('cached', table, 'slot, out', () => statements) };
  }

  /** Adds to `stored` each value of the object `row`, and returns what makes a new one from `values`, sharing only texts. */
  private layOut(table: TableModel, fields: readonly Field[], row: string, stored: string[]): string {
    const rebuilt = fields.map((field) => {
      const value = `${row}?.[${this.program.constant(field.name)}]`;
      const kept = `values[start + ${stored.length}]`;
      if (field.kind === 'reference') {
        stored.push(`${value} && true`);
        return `${kept} && ${this.layOut(table.references[field.reference].to, field.fields, value, stored)}`;
      }
      const kind = field.kind === 'column' && table.columns[field.column].type.kind;
      if (kind === 'timestamp') {
        stored.push(`${value}?.getTime()`);
        return `${kept} === undefined ? null : new Date(${kept})`;
      }
      stored.push(kind === 'bytes' ? `${value} && ${value}.slice()` : value);
      return kind === 'bytes' ? `${kept} && ${kept}.slice()` : kept;
    });
    return this.objectOf(fields, rebuilt);
  }

  private objectOf(fields: readonly Field[], values: readonly string[]): string {
    if (!this.constructors.has(fields))
      this.constructors.set(fields, this.program.defineObject(fields.map(({ name }) => name)));
    return `new ${this.constructors.get(fields)}(${values.join(',\n')})`;
  }

  private value(body: Body, { type, value }: Value): string {
    switch (type.kind) {
      case 'decimal':
        return body.call(sized, 'context', body.call(formatDecimal, value, type.scale));
      case 'date':
        return body.call(sized, 'context', body.call(formatDate, value));
      case 'enum':
        return `${this.program.constant(type.values)}[${value}]`;
      case 'timestamp':
        return `new Date(${body.call(millisOfTimestamp, value)})`;
      case 'bigint':
        return `BigInt(${value})`;
      case 'boolean':
        return `${value} === 1`;
      default:
        return value;
    }
  }
}

function sized(context: Context, value: string | Uint8Array): string | Uint8Array {
  context.ceiling -= TEXT_HEADER_BYTES + value.length;
  return value;
}
