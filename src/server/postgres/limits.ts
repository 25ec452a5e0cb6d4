const MIB = 1024 * 1024;

/** `docs/postgres.md` lists these for users. */
export const POSTGRES_LIMITS = {
  connections: 1000,
  /** A stranger may hold only a little memory, and not for long. */
  startupBytes: 10_000,
  startupMs: 10_000,
  messageBytes: 64 * MIB,
  /** A connection's named statements, and their texts together. */
  statements: 10_000,
  statementCharacters: 16 * MIB,
  portals: 64,
} as const;
