import type { Row } from './values/value.ts';

export interface Result {
  /** The caller must not change them. */
  readonly rows: readonly Row[];
  /** The rows that were read or written. */
  readonly count: number;
}
