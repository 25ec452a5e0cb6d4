import { decode } from '../../wire/codec.ts';
import { ASK, MUTATE, type Request, type RequestFrame } from '../../wire/requests.ts';

/** In a frame of many requests, the clock is read after this many however quick they look. */
const UNTIMED_REQUESTS = 64;
const FEW_ROWS = 8;

/** A client's frame, and how far the node has got through it. */
export interface Arrival {
  readonly frame: RequestFrame;
  readonly bytesEach: number;
  readonly arrivedAt: number;
  next: number;
}

/** Undefined for bytes that are no frame of requests. */
export function arrivalOf(bytes: Uint8Array, arrivedAt: number): Arrival | undefined {
  try {
    const frame = decode(bytes) as RequestFrame;
    const [epoch, stamp, floor, requests] = frame;
    const isWhole = Number.isSafeInteger(epoch) && Number.isSafeInteger(stamp) && Number.isSafeInteger(floor);
    if (!isWhole || !requests.every(isRequest)) return undefined;
    return { frame, bytesEach: Math.floor(bytes.length / (requests.length || 1)), arrivedAt, next: 0 };
  } catch {
    return undefined;
  }
}

/** Whether the node should look at its clock after the `count`th request of a frame. It may be of any shape. */
export function mayHaveTakenLong(request: Request, count: number): boolean {
  if (count % UNTIMED_REQUESTS === 0) return true;
  if (request[0] !== ASK.write) return request[0] !== ASK.get && request[0] !== ASK.read;
  const mutation = request[4];
  if (mutation?.[0] === MUTATE.insert) return mutation[1]?.[0]?.[1]?.length > FEW_ROWS;
  if (mutation?.[0] === MUTATE.put) return mutation[1]?.[1]?.length > FEW_ROWS;
  // These may reach a whole partition.
  return mutation?.[0] === MUTATE.delete || (mutation?.[0] === MUTATE.update && mutation[2]?.key === undefined);
}

function isRequest(request: Request): boolean {
  return Array.isArray(request) && Number.isInteger(request[0]) && Number.isInteger(request[1]);
}
