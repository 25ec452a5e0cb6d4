import type { Field } from './plan.ts';

/** msgpack records take the one-byte ids from here; a plan with more shapes than ids writes the rest as maps. */
export const FIRST_RECORD_ID = 0x40;
const RECORD_IDS = 32;

/**
 * The record shapes of a plan's replies, in id order. Node and client each derive them from the plan, so they are
 * never sent and cannot drift apart.
 */
export function structuresOf(fields: readonly Field[]): (readonly Field[])[] {
  const nested = fields.flatMap((field) => ('fields' in field ? structuresOf(field.fields) : []));
  return [fields, ...nested].slice(0, RECORD_IDS);
}
