import { GridError } from '../base/errors.ts';
import { LIMITS } from '../base/limits.ts';
import { scaleOf } from '../plan/expression-type.ts';
import { LikePattern } from '../plan/like.ts';
import type { Params } from '../plan/plan.ts';
import { type Cell, NEGATIVE_ZERO } from '../schema/cell.ts';
import { MAX_PRECISION } from '../schema/decimal.ts';
import type { ColumnType } from '../schema/model.ts';
import { FIRST_DAY, isTimestampInRange, LAST_DAY } from '../schema/time.ts';
import { livesInArena } from '../storage/column.ts';
import { Scratch } from '../wire/groups/scratch.ts';
import { Context } from './context.ts';
import { StoredDictionary } from './values/dictionary.ts';
import { hintOf, LONE_ADDRESS, storeAlone } from './values/stored.ts';
import { zoneNamed } from './values/zone.ts';

const DECIMAL_BOUND = 10n ** BigInt(MAX_PRECISION);
const HINTS_A_TUPLE = 16;
const MOST_HINTS = 2 ** 20;
const TEXT: ColumnType = { kind: 'text' };

/** Tuples as nested maps that end in sets. Text and bytes stand there as their codes in `dictionaries`. */
export interface TupleSet {
  readonly root: Branch;
  /** 1 at the low bits of each first member, or of its `hintOf`. It answers most rows faster than `root` does. */
  readonly hints: Uint8Array;
  readonly dictionaries: readonly (StoredDictionary | undefined)[];
}

type Branch = Set<unknown> | Map<unknown, Branch>;

/**
 * The uses that a plan makes of its parameters. Each method gives the place in `Context.values` where generated code
 * finds the parameter ready for that use, and the same place when it is asked again.
 */
export class Parameters {
  private readonly places: Map<string, number> = new Map();
  private readonly binders: ((params: Params) => unknown)[] = [];

  /** A number, or the pages that hold text or bytes at `LONE_ADDRESS`. */
  value(param: number, type: ColumnType): number {
    return this.use(param, `of type ${type.kind}`, (cell) => {
      if (!isCell(cell, type)) return undefined;
      if (livesInArena(type)) return storeAlone(cell as string | Uint8Array);
      return cell === NEGATIVE_ZERO ? -0 : cell;
    });
  }

  tuples(param: number, types: readonly ColumnType[]): number {
    return this.use(param, `a list of (${types.map(({ kind }) => kind).join(', ')})`, (list) => {
      if (!Array.isArray(list) || list.length % types.length !== 0) return undefined;
      return list.every((cell, at) => isCell(cell, types[at % types.length])) ? tupleSet(list, types) : undefined;
    });
  }

  pattern(param: number, ignoreCase: boolean): number {
    return this.use(param, `a pattern for ${ignoreCase ? 'ilike' : 'like'}`, (text) =>
      isCell(text, TEXT) ? new LikePattern(text as string, ignoreCase) : undefined,
    );
  }

  zone(param: number): number {
    return this.use(param, 'a time zone', (name) => (typeof name === 'string' ? zoneNamed(name) : undefined));
  }

  limit(param: number): number {
    return this.use(param, 'a limit', (count) =>
      Number.isSafeInteger(count) && (count as number) >= 0 ? count : undefined,
    );
  }

  bind(params: Params): Context {
    if (!Array.isArray(params)) throw new GridError('INVALID_QUERY', 'the parameters of a plan must be a list');
    return new Context(this.binders.map((bind) => bind(params)));
  }

  get isEmpty(): boolean {
    return this.binders.length === 0;
  }

  /** `prepare` gives undefined for a parameter that is not what `use` describes. */
  private use(param: number, use: string, prepare: (value: unknown) => unknown): number {
    const claim = `parameter ${param} must be ${use}`;
    if (!this.places.has(claim)) {
      this.places.set(claim, this.binders.length);
      this.binders.push((params) => prepare(params[param]) ?? refuse(claim));
    }
    return this.places.get(claim)!;
  }
}

/** Types of one family have cells that can be compared with each other. */
export function familyOf(type: ColumnType): string {
  if (type.kind === 'int' || type.kind === 'bigint' || type.kind === 'decimal') return `exact ${scaleOf(type)}`;
  return livesInArena(type) && type.kind !== 'bytes' ? 'text' : type.kind;
}

/** For comparing, where the two zeros are one. */
export function plainCell(cell: Cell, type: ColumnType): Cell {
  return cell === NEGATIVE_ZERO && type.kind === 'float' ? 0 : cell;
}

function refuse(claim: string): never {
  throw new GridError('INVALID_QUERY', claim);
}

/** A column may be compared with a value that it could not hold, so this asks only for a cell of its family. */
function isCell(cell: unknown, type: ColumnType): cell is Cell {
  switch (type.kind) {
    case 'float':
      return typeof cell === 'number' || cell === NEGATIVE_ZERO;
    case 'bytes':
      return cell instanceof Uint8Array && cell.length <= LIMITS.valueBytes;
    case 'date':
      return Number.isInteger(cell) && (cell as number) >= FIRST_DAY && (cell as number) <= LAST_DAY;
    default:
      if (livesInArena(type))
        return typeof cell === 'string' && cell.length <= LIMITS.valueBytes && cell.isWellFormed();
      if (typeof cell !== 'bigint') return Number.isSafeInteger(cell);
      if (Number.isSafeInteger(Number(cell))) return false;
      return type.kind === 'timestamp' ? isTimestampInRange(cell) : cell < DECIMAL_BOUND && -cell < DECIMAL_BOUND;
  }
}

function tupleSet(list: readonly Cell[], types: readonly ColumnType[]): TupleSet {
  const dictionaries = types.map((type) => (livesInArena(type) ? new StoredDictionary(new Scratch()) : undefined));
  const hints = new Uint8Array(
    Math.min(2 ** (32 - Math.clz32(list.length / types.length)) * HINTS_A_TUPLE, MOST_HINTS),
  );
  const set = { root: branchAt(0, types), hints, dictionaries };
  editTuples(set, list, types, true);
  return set;
}

/** Adds the tuples to the set, or takes them out. */
export function editTuples(set: TupleSet, list: readonly Cell[], types: readonly ColumnType[], adds: boolean): void {
  const { root, hints, dictionaries } = set;
  let branch = root;
  for (let at = 0; at < list.length; at++) {
    const place = at % types.length;
    const pages = dictionaries[place] && storeAlone(list[at] as string | Uint8Array);
    const member = pages ? dictionaries[place]!.codeOf(pages, LONE_ADDRESS) : plainCell(list[at], types[place]);
    const hint = pages ? hintOf(pages, LONE_ADDRESS) : typeof member === 'number' ? member : 0;
    if (place === 0) hints[hint & (hints.length - 1)] = 1;
    if (branch instanceof Set) {
      if (adds) branch.add(member);
      else branch.delete(member);
      branch = root;
    } else {
      if (!branch.has(member)) branch.set(member, branchAt(place + 1, types));
      branch = branch.get(member)!;
    }
  }
}

function branchAt(place: number, types: readonly ColumnType[]): Branch {
  return place === types.length - 1 ? new Set() : new Map();
}
