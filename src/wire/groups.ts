import type { Cells } from '../schema/cell.ts';
import { decode } from './codec.ts';

/** One node's answer to a plan for groups, as an array for each group. A `distinct` measure's cell is a list. */
export function readGroups(frame: Uint8Array, start: number = 0, end: number = frame.length): Cells[] {
  return decode(frame, start, end) as Cells[];
}
