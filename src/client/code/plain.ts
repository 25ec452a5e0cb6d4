import { GridError } from '../../base/errors.ts';
import { describeValue, isPlainObject } from '../../schema/value-error.ts';
import { CODE_LIMITS } from '../../wire/code.ts';
import { encode } from '../../wire/codec.ts';

const VALUE_BYTES = 4;

/** A deep copy of a value that is to cross the wire. It throws for what would arrive as something else, such as a Map. */
export class PlainCopy {
  readonly value: unknown;
  /** Roughly its size on the wire. */
  bytes: number = 0;
  private readonly subject: string;
  private readonly mostBytes: number;

  constructor(subject: string, value: unknown, mostBytes: number = CODE_LIMITS.valueBytes) {
    this.subject = subject;
    this.mostBytes = mostBytes;
    this.value = this.copy(value, 0);
  }

  private copy(value: unknown, depth: number): unknown {
    this.count(VALUE_BYTES);
    if (typeof value === 'string') return this.text(value);
    if (typeof value === 'function' || typeof value === 'symbol') throw this.notPlain(`it has a ${typeof value}`);
    if (typeof value !== 'object' || value === null) return value;
    if (depth > CODE_LIMITS.valueDepth)
      throw this.notPlain(`it contains itself, or is nested more than ${CODE_LIMITS.valueDepth} deep`);
    if (Array.isArray(value)) {
      const items: unknown[] = [];
      for (let at = 0; at < value.length; at++) items.push(this.copy(value[at], depth + 1));
      return items;
    }
    if (value.constructor === Object || isPlainObject(value))
      return this.record(value as Record<string, unknown>, depth);
    if (value instanceof Date) return new Date(value);
    if (!(value instanceof Uint8Array)) throw this.notPlain(`it has ${describeValue(value)}`);
    this.count(value.length);
    return new Uint8Array(value);
  }

  private record(value: Record<string, unknown>, depth: number): unknown {
    const record: Record<string, unknown> = {};
    for (const name in value) {
      if (name === '__proto__') throw this.notPlain('it has a property named __proto__');
      record[this.text(name)] = this.copy(value[name], depth + 1);
    }
    return record;
  }

  private text(text: string): string {
    this.count(text.length);
    if (!text.isWellFormed()) throw this.notPlain('it has text with a lone surrogate');
    return text;
  }

  private count(bytes: number): void {
    if ((this.bytes += bytes) <= this.mostBytes) return;
    throw new GridError('LIMIT_EXCEEDED', `${this.subject} may take about ${this.mostBytes} bytes at most`);
  }

  private notPlain(cause: string): GridError {
    return new GridError('INVALID_QUERY', `${this.subject} is not plain data: ${cause}`);
  }
}

export function encodePlain(subject: string, value: unknown, mostBytes?: number): Uint8Array {
  const bytes = encode(new PlainCopy(subject, value, mostBytes).value);
  if (bytes.length <= (mostBytes ?? CODE_LIMITS.valueBytes)) return bytes;
  throw new GridError('LIMIT_EXCEEDED', `${subject} takes ${bytes.length} bytes, which is too many`);
}
