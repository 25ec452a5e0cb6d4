import { SqlError } from '../errors.ts';
import type { Routine } from '../functions/function.ts';
import { placed } from '../statement.ts';
import { locationOf } from './nodes.ts';
import type { Scope } from './scope.ts';

/** Whether these are supported depends on the value of an argument, such as a unit or a pattern. */
const PARTLY_SUPPORTED = new Set('extract date_part date_trunc to_char timezone encode ~ ~* ^ pow power'.split(' '));

/** Gives the call's position to what it refuses only when it runs. */
export function placingRefusals({ binding: { node, statement } }: Scope, routine: Routine): Routine {
  if (!PARTLY_SUPPORTED.has(routine.name)) return routine;
  const location = locationOf(node);
  return {
    ...routine,
    run(...values) {
      try {
        return routine.run(...values);
      } catch (error) {
        if (error instanceof SqlError) error.location ??= location;
        throw placed(error, statement);
      }
    },
  };
}
