import { GridError } from '../base/errors.ts';
import { LIMITS } from '../base/limits.ts';
import { isPlainObject } from '../schema/value-error.ts';
import { type Entries, Hole } from './template.ts';

/** Past either bound the cache starts again, so ever-new shapes cannot fill memory. */
const MOST_SHAPES = 512;
const MOST_TOKENS = 50_000;
/** A level of `with`, `and` or arithmetic nests two objects; the query and a filter's operators add a few. */
const MOST_NESTING = 2 * LIMITS.queryDepth + 4;

const RECORD = Symbol('record');
const ARRAY = Symbol('array');
const END = Symbol('end');
const VALUE = Symbol('value');
const LIST = Symbol('list');
const LIST_WITH_NULL = Symbol('list with null');

/** What the properties of an object are: a query's options, names that each have options, a filter, or constants. */
type Grammar = 'options' | 'names' | 'filter' | 'constant';

/** A node of the trie that spells out shapes, one token an edge. */
class Trail<T> {
  readonly token: unknown;
  readonly previous: Trail<T> | undefined;
  built: T | undefined = undefined;
  /** Nearly every node has one successor, or one that is taken again and again. */
  latest: Trail<T> | undefined = undefined;
  successors: Map<unknown, Trail<T>> | undefined = undefined;

  constructor(token: unknown, previous: Trail<T> | undefined) {
    this.token = token;
    this.previous = previous;
  }
}

/** Splits a query into its shape and its values, and builds something once for each shape. */
export class ShapeCache<T> {
  private readonly table: string;
  private readonly build: (template: unknown) => T;
  private readonly takesAsOf: boolean;
  private root: Trail<T> = new Trail<T>(undefined, undefined);
  private shapes: number = 0;
  private tokens: number = 0;
  private terms: number = 0;

  /** With `takesAsOf`, that option is the caller's to read, as `signal` and `timeoutMs` always are. */
  constructor(table: string, build: (template: unknown) => T, takesAsOf: boolean = false) {
    this.takesAsOf = takesAsOf;
    this.table = table;
    this.build = build;
  }

  /** Appends the query's values to `values`, in the order of the template's holes. It reads each property once. */
  lookUp(query: unknown, values: unknown[]): T {
    if (this.shapes >= MOST_SHAPES || this.tokens >= MOST_TOKENS) {
      this.root = new Trail<T>(undefined, undefined);
      this.shapes = this.tokens = 0;
    }
    this.terms = 0;
    const end = this.walk(this.root, query, 'options', values, 0);
    if (end.built === undefined) {
      end.built = this.build(templateOf(end));
      this.shapes++;
    }
    return end.built;
  }

  private walk(from: Trail<T>, part: unknown, grammar: Grammar, values: unknown[], depth: number): Trail<T> {
    if (++this.terms > LIMITS.queryTerms) throw this.tooLarge(`has more than ${LIMITS.queryTerms} terms`);
    if (depth > MOST_NESTING) throw this.tooLarge(`is nested more than ${LIMITS.queryDepth} deep`);
    if (typeof part === 'object' && part !== null) {
      if (Array.isArray(part)) {
        let trail = this.follow(from, ARRAY);
        for (const item of part) trail = this.walk(trail, item, grammar, values, depth + 1);
        return this.follow(trail, END);
      }
      // The first test settles it for an object literal, at a fraction of the cost of asking for prototypes.
      if (part.constructor === Object || isPlainObject(part)) {
        return this.walkRecord(from, part as Entries, grammar, values, depth + 1);
      }
      return this.takeOut(from, part, VALUE, values);
    }
    const isValue = typeof part === 'string' || typeof part === 'number' || typeof part === 'bigint';
    return grammar === 'filter' && isValue ? this.takeOut(from, part, VALUE, values) : this.follow(from, part);
  }

  private walkRecord(from: Trail<T>, record: Entries, grammar: Grammar, values: unknown[], depth: number): Trail<T> {
    let trail = this.follow(from, RECORD);
    for (const name in record) {
      const part = record[name];
      if (depth === 1 && (name === 'signal' || name === 'timeoutMs' || (name === 'asOf' && this.takesAsOf))) continue;
      trail = this.follow(trail, name);
      if (grammar === 'filter' && (name === 'in' || name === 'notIn') && Array.isArray(part)) {
        trail = this.takeOut(trail, part, part.includes(null) ? LIST_WITH_NULL : LIST, values);
      } else {
        trail = this.walk(trail, part, grammarWithin(grammar, name), values, depth);
      }
    }
    return this.follow(trail, END);
  }

  private takeOut(from: Trail<T>, value: unknown, token: symbol, values: unknown[]): Trail<T> {
    values.push(value);
    return this.follow(from, token);
  }

  private follow(from: Trail<T>, token: unknown): Trail<T> {
    const { latest } = from;
    return latest !== undefined && latest.token === token ? latest : this.branch(from, token);
  }

  private branch(from: Trail<T>, token: unknown): Trail<T> {
    if (from.latest !== undefined) from.successors ??= new Map([[from.latest.token, from.latest]]);
    let next = from.successors?.get(token);
    if (next === undefined) {
      next = new Trail(token, from);
      from.successors?.set(token, next);
      this.tokens++;
    }
    from.latest = next;
    return next;
  }

  private tooLarge(cause: string): GridError {
    return new GridError('LIMIT_EXCEEDED', `${this.table}: the query ${cause}`);
  }
}

function grammarWithin(grammar: Grammar, name: string): Grammar {
  if (grammar === 'names') return 'options';
  if (grammar !== 'options') return grammar;
  if (name === 'with' || name === 'select') return 'names';
  return name === 'where' || name === 'having' || name === 'limit' || name === 'after' ? 'filter' : 'constant';
}

function templateOf<T>(end: Trail<T>): unknown {
  const reversed: unknown[] = [];
  for (let trail = end; trail.previous !== undefined; trail = trail.previous) reversed.push(trail.token);
  let holes = 0;
  const closes = (): boolean => reversed.at(-1) === END && reversed.pop() === END;
  const read = (): unknown => {
    const token = reversed.pop();
    if (token === VALUE) return new Hole(holes++, 'value');
    if (token === LIST || token === LIST_WITH_NULL) return new Hole(holes++, token === LIST ? 'list' : 'listWithNull');
    if (token === ARRAY) {
      const items: unknown[] = [];
      while (!closes()) items.push(read());
      return items;
    }
    if (token !== RECORD) return token;
    const entries: [string, unknown][] = [];
    while (!closes()) entries.push([reversed.pop() as string, read()]);
    return Object.fromEntries(entries);
  };
  return read();
}
