import { GridError } from '../../base/errors.ts';
import { compareCells } from '../../schema/cell.ts';
import { describeValue } from '../../schema/value-error.ts';
import { CODE_LIMITS } from '../../wire/code.ts';
import type { JobKey } from './api-code.ts';

const KINDS = ['boolean', 'number', 'bigint', 'string', 'date', 'null'];

export interface JobGroup<Value> {
  readonly key: JobKey;
  value: Value;
}

/** A job's keys, each with what has been gathered for it. Dates and arrays are one key if their contents are equal. */
export class JobGroups<Value> {
  readonly all: JobGroup<Value>[] = [];
  private readonly bare: Map<unknown, JobGroup<Value>> = new Map();
  private readonly spelled: Map<unknown, JobGroup<Value>> = new Map();
  private readonly job: string;

  constructor(job: string) {
    this.job = job;
  }

  /** Stores the value under a new key, or else what `join` makes of the key's and this one. */
  add(key: unknown, value: Value, join: (known: Value, added: Value) => Value): void {
    const isBare = !Array.isArray(key) && kindOf(key) !== 'date';
    const groups = isBare ? this.bare : this.spelled;
    const name = isBare ? key : Array.isArray(key) ? `[${key.map(spell).join('')}` : spell(key);
    const known = groups.get(name);
    if (known !== undefined) return void (known.value = join(known.value, value));
    if (this.all.length >= CODE_LIMITS.jobKeys)
      throw new GridError('LIMIT_EXCEEDED', `job ${this.job} gives more than ${CODE_LIMITS.jobKeys} keys`);
    const group = { key: (Array.isArray(key) ? key.slice() : key) as JobKey, value };
    groups.set(name, group);
    this.all.push(group);
  }
}

/** Nulls come last, and text is ordered by code point. */
export function compareJobKeys(left: unknown, right: unknown): number {
  if (Array.isArray(left) && Array.isArray(right)) {
    for (let at = 0; at < left.length && at < right.length; at++) {
      const sign = compareJobKeys(left[at], right[at]);
      if (sign !== 0) return sign;
    }
    return left.length - right.length;
  }
  if (Array.isArray(left) || Array.isArray(right)) return Array.isArray(left) ? 1 : -1;
  const kind = kindOf(left);
  if (kind !== kindOf(right)) return KINDS.indexOf(kind) - KINDS.indexOf(kindOf(right));
  if (kind === 'boolean' || kind === 'date') return Number(left) - Number(right);
  return compareCells(left as number, right as number);
}

function kindOf(part: unknown): string {
  const kind = typeof part;
  if (kind === 'string' || kind === 'number' || kind === 'bigint' || kind === 'boolean') return kind;
  if (part === null) return 'null';
  if (part instanceof Date) return 'date';
  const allowed = 'text, a number, a bigint, a boolean, a Date, null, or an array of those';
  throw new TypeError(`a key must be ${allowed}, got ${describeValue(part)}`);
}

function spell(part: unknown): string {
  const text = String(part instanceof Date ? part.getTime() : part);
  return `${kindOf(part)}${text.length}:${text}`;
}
