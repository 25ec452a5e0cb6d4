import { messageOf } from '../base/errors.ts';

/** The code of a failed system call, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException).code;
}

/** A name with several addresses fails with one error for each, under an empty message. */
function attemptsOf(error: unknown): unknown[] {
  return error instanceof AggregateError ? error.errors : [error];
}

export function isRefused(error: unknown): boolean {
  return attemptsOf(error).some((attempt) => codeOf(attempt) === 'ECONNREFUSED');
}

export function describeFailure(error: unknown): string {
  return attemptsOf(error).map(messageOf).join(', ');
}

/** Undefined if the call finds no such file. */
export async function unlessAbsent<T>(call: Promise<T>): Promise<T | undefined> {
  try {
    return await call;
  } catch (error) {
    if (codeOf(error) !== 'ENOENT') throw error;
    return undefined;
  }
}
