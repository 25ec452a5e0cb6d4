/** A value that its column cannot hold. The message is the cause alone: callers add the table, key and column. */
export class ValueError extends Error {
  override readonly name: string = 'ValueError';
  /** The value is of the right type but past a stated limit, which callers report as LIMIT_EXCEEDED. */
  readonly pastLimit: boolean;

  constructor(cause: string, pastLimit: boolean = false) {
    super(cause);
    this.pastLimit = pastLimit;
  }
}

const SHOWN_LENGTH = 60;

export function unexpected(wanted: string, value: unknown): ValueError {
  return new ValueError(`expected ${wanted}, got ${describeValue(value)}`);
}

/** A short form of any value for a message, with control characters escaped. */
export function describeValue(value: unknown): string {
  switch (typeof value) {
    case 'string':
      // JSON leaves the upper control characters as they are, and some terminals act on them.
      return JSON.stringify(shortened(value)).replace(
        /\p{Cc}/gu,
        (control) => `\\u00${control.charCodeAt(0).toString(16)}`,
      );
    case 'bigint':
      return `${shortened(String(value))}n`;
    case 'function':
    case 'symbol':
      return `a ${typeof value}`;
    case 'object':
      return describeObject(value);
    default:
      return Object.is(value, -0) ? '-0' : `${value as number | boolean | undefined}`;
  }
}

function describeObject(value: object | null): string {
  if (value === null) return 'null';
  if (value instanceof Date)
    return Number.isNaN(value.getTime()) ? 'an invalid Date' : `the Date ${value.toISOString()}`;
  if (value instanceof Uint8Array) return `${value.length} bytes`;
  if (Array.isArray(value)) return 'an array';
  return isPlainObject(value) ? 'an object' : `an instance of ${value.constructor?.name}`;
}

export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== 'object' || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

function shortened(text: string): string {
  return text.length > SHOWN_LENGTH ? `${text.slice(0, SHOWN_LENGTH)}…` : text;
}
