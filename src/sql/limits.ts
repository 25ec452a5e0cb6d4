const MIB = 1024 * 1024;

/** Statements past these are refused with LIMIT_EXCEEDED. `docs/sql.md` lists them for users. */
export const SQL_LIMITS = {
  textLength: 4 * MIB,
  /** Nesting of expressions and queries. */
  depth: 200,
  /** Tables, subqueries and functions that one SELECT joins. */
  sources: 64,
  /** Terms of one expression, once shorthands such as BETWEEN are written out. */
  terms: 100_000,
  withQueries: 256,
  columns: 1664,
  parameters: 65_535,
  seriesRows: 1_000_000,
  /** The estimated size of the rows that one statement gathers over all its stages. */
  memoryBytes: 256 * MIB,
  /** Decimal places of a numeric. It may have twice as many digits in all. */
  numericDigits: 4000,
} as const;
