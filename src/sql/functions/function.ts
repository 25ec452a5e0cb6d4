import type { SqlType, Value } from '../values/value.ts';

export type Implementation = (...values: never[]) => Value;

/** A function or operator for arguments of known types. It depends on nothing but them. */
export interface Routine {
  readonly name: string;
  readonly returns: SqlType;
  readonly run: Implementation;
  /** Otherwise a null argument makes the result null, without a call. */
  readonly takesNull?: boolean;
  /** The exception: it tells of the node, so it is called anew by each run of a statement. */
  readonly isVolatile?: boolean;
  /** `run` gives an array, whose items are rows of type `returns`. */
  readonly returnsSet?: boolean;
}

/** What an argument must be, or be converted to. */
export type Parameter = SqlType | 'any' | 'array';

/** One overload of a function or operator. */
export interface SqlFunction {
  readonly name: string;
  readonly parameters: readonly Parameter[];
  /** The last parameter may be repeated. */
  readonly isVariadic?: boolean;
  readonly returnsSet?: boolean;
  routine(types: readonly SqlType[]): Routine;
}

type Traits = Pick<Routine, 'takesNull' | 'returnsSet'> & Pick<SqlFunction, 'isVariadic'>;

export function sqlFunction(
  name: string,
  parameters: readonly Parameter[],
  returns: SqlType,
  run: Implementation,
  traits: Traits = {},
): SqlFunction {
  return genericFunction(name, parameters, () => [returns, run], traits);
}

/** A function whose result, or way to it, depends on the types of its arguments. */
export function genericFunction(
  name: string,
  parameters: readonly Parameter[],
  specialise: (types: readonly SqlType[]) => [returns: SqlType, run: Implementation],
  { isVariadic, takesNull, returnsSet }: Traits = {},
): SqlFunction {
  const routine = (types: readonly SqlType[]): Routine => {
    const [returns, run] = specialise(types);
    return { name, returns, run, takesNull, returnsSet };
  };
  return { name, parameters, isVariadic, returnsSet, routine };
}
