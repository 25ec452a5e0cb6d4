const RETRYABLE = {
  INVALID_SCHEMA: false,
  INVALID_ROW: false,
  INVALID_QUERY: false,
  DUPLICATE_KEY: false,
  NOT_FOUND: false,
  MISSING_REFERENCE: false,
  STILL_REFERENCED: false,
  CHECK_FAILED: false,
  PRECONDITION_FAILED: false,
  CONFLICT: true,
  SCHEMA_MISMATCH: false,
  UNAUTHORIZED: false,
  READ_ONLY: false,
  CURSOR_EXPIRED: false,
  DATA_DAMAGED: false,
  PROCEDURE_FAILED: false,
  JOB_FAILED: false,
  LIMIT_EXCEEDED: false,
  OUT_OF_MEMORY: true,
  UNAVAILABLE: true,
  // Calling again could apply the write twice, unless it carries an idempotency key.
  OUTCOME_UNKNOWN: false,
} as const;

export type ErrorCode = keyof typeof RETRYABLE;

/** The one error class. `retryable` says that the same call is safe to repeat and may then succeed. */
export class GridError extends Error {
  override readonly name: string = 'GridError';
  readonly code: ErrorCode;
  readonly retryable: boolean;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
    this.retryable = RETRYABLE[code];
  }

  /** A node's errors reach a module's code, which may have imported another copy of this package. */
  static override [Symbol.hasInstance](value: unknown): boolean {
    return this === GridError ? value instanceof Error && value.name === 'GridError' : super[Symbol.hasInstance](value);
  }
}

/** Stops at a state that the design rules out, since going on could give a wrong answer. */
export function invariant(holds: unknown, claim: string): asserts holds {
  if (!holds) throw new Error(`firngrid invariant broken: ${claim}`);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
