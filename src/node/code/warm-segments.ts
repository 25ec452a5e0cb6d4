import { NumberColumn } from '../../storage/number-column.ts';
import type { Segment } from '../../storage/segment.ts';
import { ASK, type Request } from '../../wire/requests.ts';
import type { Serving } from '../serving.ts';
import { Library } from './library.ts';

const MOST_CALLS = 64;

/** Keeps the compiler from leaving the reads out. */
const touched = new Float64Array(1);

/**
 * A frame's calls go to as many partitions, and each would wait in turn for its segments to come into the processor's
 * cache. This fetches them together, guessing that a procedure writes the tables that the last one did.
 */
export function warmSegments(node: Serving, requests: readonly Request[]): void {
  if (!requests.some((request) => request[0] === ASK.call)) return;
  const segments: Segment[] = [];
  for (const store of Library.of(node).lastWritten) {
    for (let at = 0; at < requests.length && at < MOST_CALLS; at++) {
      const request = requests[at];
      const segment = request[0] === ASK.call && Number.isInteger(request[3]) ? store.segments[request[3]] : undefined;
      if (segment !== undefined) segments.push(segment);
    }
  }
  let sum = 0;
  for (const segment of segments)
    sum += segment.touchKey(0) + segment.stamps.values[segment.end - 1] + segment.live.values[segment.end - 1];
  for (const { columns, end } of segments)
    for (let at = 0; at < columns.length; at++) {
      const column = columns[at];
      if (column instanceof NumberColumn) sum += Number(column.values[end - 1]);
    }
  for (const { links, end } of segments) for (let at = 0; at < links.length; at++) sum += links[at].values[end - 1];
  for (const { firstChild, end } of segments)
    for (let at = 0; at < firstChild.length; at++) sum += firstChild[at].values[end - 1];
  for (const { siblings, end } of segments)
    for (let at = 0; at < siblings.length; at++) {
      const chain = siblings[at];
      if (chain !== undefined) sum += chain.next.values[end - 1] + chain.previous.values[end - 1];
    }
  touched[0] = sum;
}
