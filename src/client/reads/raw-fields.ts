import type { Field } from '../../plan/plan.ts';

/** The fields of a plan whose records are `RawRow`s. */
export const RAW_FIELDS: readonly Field[] = [
  { kind: 'cells', name: 'cells', columns: [], of: 'row' },
  { kind: 'stamp', name: 'stamp' },
];
