import { GridError } from '../base/errors.ts';
import { mistaken } from '../schema/reading.ts';
import { describeValue, isPlainObject, ValueError } from '../schema/value-error.ts';

/**
 * Stands for one of the user's values in a template: a query with its values taken out. Plans are built from
 * templates alone, so a plan cannot depend on a value.
 */
export class Hole {
  /** Its position among the values that were taken out. */
  readonly index: number;
  readonly kind: 'value' | 'list' | 'listWithNull';

  constructor(index: number, kind: Hole['kind']) {
    this.index = index;
    this.kind = kind;
  }
}

export type Entries = Readonly<Record<string, unknown>>;

/** A position in a query, such as `order.with.lines.where.qty`, for errors to name. */
export class Place {
  private readonly path: string;

  constructor(path: string) {
    this.path = path;
  }

  at(step: string | number): Place {
    return new Place(typeof step === 'number' ? `${this.path}[${step}]` : `${this.path}.${step}`);
  }

  error(cause: string): GridError {
    return new GridError('INVALID_QUERY', `${this.path}: ${cause}`);
  }

  tooLarge(cause: string): GridError {
    return new GridError('LIMIT_EXCEEDED', `${this.path}: ${cause}`);
  }

  /** Says where a refused value stood. Any other error is returned as it is. */
  explain(error: unknown): unknown {
    if (!(error instanceof ValueError)) return error;
    return error.pastLimit ? this.tooLarge(error.message) : this.error(error.message);
  }

  expected(wanted: string, found: unknown): GridError {
    return this.error(`expected ${wanted}, got ${describePart(found)}`);
  }

  unknown(what: string, name: string, known: Iterable<string>): GridError {
    return this.error(`unknown ${what} ${mistaken(name, known)}`);
  }

  record(part: unknown): Entries {
    if (!isPlainObject(part)) throw this.expected('an object', part);
    return part;
  }

  /** An object that has none but the `known` properties. */
  options(part: unknown, known: readonly string[]): Entries {
    const options = this.record(part);
    for (const name of Object.keys(options)) {
      if (name === 'asOf') throw this.error('asOf belongs at the top of a get, find, page, scan, count or aggregate');
      if (name === 'offset' || name === 'skip') throw this.error(`there is no ${name}; use page, with its cursor`);
      if (!known.includes(name)) throw this.unknown('option', name, known);
    }
    return options;
  }
}

function describePart(part: unknown): string {
  if (part instanceof Hole) return part.kind === 'value' ? 'a single value' : 'an array';
  return describeValue(part);
}
