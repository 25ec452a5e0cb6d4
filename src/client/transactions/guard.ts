import { GridError } from '../../base/errors.ts';
import type { Host } from '../../base/host.ts';
import { type Scope, SynchronousScope } from '../../base/scope.ts';

/** One run of a transaction's callback. Timers that the callback set keep the mark, and may outlive it. */
export interface Mark {
  isOpen: boolean;
}

/** `call` is what the user wrote, and `instead` how to mend it. */
export function escapeError(call: string, instead: string): GridError {
  const cause = `${call} was used inside a transaction's callback, and would not be part of the transaction`;
  return new GridError('INVALID_QUERY', `${cause}; ${instead}`);
}

/** Tells a grid's calls whether they come from inside a transaction's callback, which they would escape. */
export class Guard {
  private readonly scope: Scope<Mark>;
  private open: number = 0;

  constructor(host: Host) {
    this.scope = host.newScope?.() ?? new SynchronousScope();
  }

  get isInside(): boolean {
    return this.open > 0 && this.scope.getStore()?.isOpen === true;
  }

  /** Each call needs its `leave`, even if `callback` throws. */
  enter<Argument, Result>(mark: Mark, callback: (argument: Argument) => Result, argument: Argument): Result {
    this.open++;
    return this.scope.run(mark, () => callback(argument));
  }

  leave(mark: Mark): void {
    mark.isOpen = false;
    // Following marks slows every promise in the process.
    if (--this.open === 0) this.scope.disable();
  }

  /** For the client's own requests. Their sockets and timers also serve other callers, and must not inherit a mark. */
  outside<Argument, Result>(task: (argument: Argument) => Result, argument: Argument): Result {
    return this.open === 0 ? task(argument) : this.scope.run(undefined, () => task(argument));
  }
}
