import { GridError, messageOf } from '../../base/errors.ts';
import { decode, encode } from '../../wire/codec.ts';
import { isFaithfulCopy } from '../transactions/plain-data.ts';

const PLAIN = 'objects, arrays, text, numbers, bigints, booleans, dates, bytes, null and undefined';

/** Throws for a value that would arrive as something else, such as a Map or an instance of a class. */
export function encodePlain(subject: string, value: unknown, mostBytes: number): Uint8Array {
  let bytes: Uint8Array;
  try {
    bytes = encode(value);
    if (bytes.length <= mostBytes && !isFaithfulCopy(value, decode(bytes))) throw new Error(`only ${PLAIN} are`);
  } catch (error) {
    const cause = error instanceof RangeError ? 'it contains itself, or is nested too deep' : messageOf(error);
    throw new GridError('INVALID_QUERY', `${subject} is not plain data: ${cause}`, { cause: error });
  }
  if (bytes.length > mostBytes) throw new GridError('LIMIT_EXCEEDED', `${subject} may take ${mostBytes} bytes at most`);
  return bytes;
}
