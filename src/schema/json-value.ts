import { LIMITS } from '../base/limits.ts';
import { describeValue, isPlainObject, ValueError } from './value-error.ts';

export type JsonValue =
  null | boolean | number | string | readonly JsonValue[] | { readonly [name: string]: JsonValue };

const MAX_DEPTH = 128;

interface Walk {
  readonly path: (string | number)[];
  /** A lower bound on the text so far. It ends the walk of a small value whose shared parts would expand hugely. */
  bytes: number;
}

/** The JSON text of a value that `JSON.parse` gives back unchanged. Throws `ValueError` for any other. */
export function jsonText(value: unknown): string {
  visit(value, { path: [], bytes: 0 });
  return JSON.stringify(value);
}

export function tooLarge(): ValueError {
  return new ValueError(`the value is larger than ${LIMITS.valueBytes} bytes`, true);
}

function visit(value: unknown, walk: Walk): void {
  walk.bytes += typeof value === 'string' ? value.length + 2 : 1;
  if (walk.bytes > LIMITS.valueBytes) throw tooLarge();
  if (value === null || typeof value === 'string' || typeof value === 'boolean') return;
  if (Number.isFinite(value) && !Object.is(value, -0)) return;
  if (Array.isArray(value)) {
    for (let at = 0; at < value.length; at++) visitPart(at, value[at], walk);
  } else if (isPlainObject(value)) {
    for (const name of Object.keys(value)) visitPart(name, value[name], walk);
  } else {
    const place = walk.path.length === 0 ? '' : ` (at ${describeValue(walk.path.join('.'))})`;
    throw new ValueError(`JSON cannot hold ${describeValue(value)}${place}`);
  }
}

function visitPart(name: string | number, value: unknown, walk: Walk): void {
  if (walk.path.length === MAX_DEPTH) {
    throw new ValueError(`the JSON value contains itself, or is nested more than ${MAX_DEPTH} deep`);
  }
  if (typeof name === 'string') walk.bytes += name.length;
  walk.path.push(name);
  visit(value, walk);
  walk.path.pop();
}
