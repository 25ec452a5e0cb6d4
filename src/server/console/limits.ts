/** For each node. `docs/monitoring.md` lists them for users. */
export const CONSOLE_LIMITS = {
  /** Views being drawn at once, statements included. */
  requests: 16,
  formBytes: 1024 * 1024,
  /** How long a form may take to arrive. */
  formMs: 10_000,
  /** Tokens for which it keeps connections to the cluster. */
  visitors: 16,
} as const;
