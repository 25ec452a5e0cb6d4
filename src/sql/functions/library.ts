import { fail } from '../errors.ts';
import { FLOAT8, INT, INT4, TALLY, TEXT, TIMESTAMPTZ, UNKNOWN } from '../values/types.ts';
import type { SqlType } from '../values/value.ts';
import { castBetween, IMPLICIT } from './casts.ts';
import { COLLECTION_FUNCTIONS } from './collections.ts';
import { DATE_FUNCTIONS } from './dates.ts';
import type { Parameter, SqlFunction } from './function.ts';
import { NUMBER_FUNCTIONS } from './numbers.ts';
import { STRING_FUNCTIONS } from './strings.ts';

const BUILT_IN = [...NUMBER_FUNCTIONS, ...STRING_FUNCTIONS, ...DATE_FUNCTIONS, ...COLLECTION_FUNCTIONS];
const PREFERRED = [TEXT, FLOAT8, TIMESTAMPTZ];
const CONVERSION = 100;

export interface Overload {
  readonly chosen: SqlFunction;
  /** What each argument has to become. */
  readonly types: readonly SqlType[];
}

/** The functions and operators that statements can call. */
export class Library {
  private readonly overloads: Map<string, SqlFunction[]> = new Map();

  constructor(more: readonly SqlFunction[]) {
    for (const overload of [...BUILT_IN, ...more]) {
      this.overloads.set(overload.name, [...(this.overloads.get(overload.name) ?? []), overload]);
    }
  }

  has(name: string): boolean {
    return this.overloads.has(name);
  }

  givesRows(name: string): boolean {
    return this.overloads.get(name)?.[0].returnsSet === true;
  }

  /** As PostgreSQL chooses: the most arguments that need no conversion, then the most that become a preferred type. */
  choose(name: string, given: readonly SqlType[]): Overload | undefined {
    const isOperator = !/^\w/.test(name);
    let best: (Overload & { cost: number }) | undefined;
    for (const chosen of this.overloads.get(name) ?? []) {
      const { parameters, isVariadic } = chosen;
      if (isVariadic === true ? given.length < parameters.length : given.length !== parameters.length) continue;
      const wanted = given.map((_, at) => parameters[at] ?? parameters.at(-1));
      const cost = given.reduce((sum, type, at) => sum + costOf(type, wanted[at], isOperator ? given : []), 0);
      const types = wanted.map((type, at) =>
        typeof type !== 'string' ? type : given[at] === UNKNOWN ? TEXT : given[at],
      );
      if (cost < (best?.cost ?? Infinity)) best = { chosen, types, cost };
    }
    if (isOperator && best !== undefined && best.types[0] !== TEXT && given.every((type) => type === UNKNOWN)) {
      fail('ambiguousFunction', `operator ${name} is not unique for values of unknown type; add a cast`);
    }
    return best;
  }
}

function costOf(given: SqlType, wanted: Parameter, operands: readonly SqlType[]): number {
  if (wanted === 'any' || given === wanted) return 0;
  if (wanted === 'array') return given.family === 'array' ? 0 : Infinity;
  const preference = wanted === TEXT ? 1 : PREFERRED.includes(wanted) ? 2 : 3;
  if (given === UNKNOWN) return operands.includes(wanted) ? 0 : preference;
  if (castBetween(given, wanted)?.context === IMPLICIT) return CONVERSION + preference;
  // Clients know these as bigint and text, though they stand in for an integer and an enum.
  const standsIn =
    ((given === INT || given === TALLY) && wanted === INT4) || (given.family === 'enum' && wanted === TEXT);
  return standsIn ? 1.5 * CONVERSION : Infinity;
}
