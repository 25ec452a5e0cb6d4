import { isPlainObject } from '../../schema/value-error.ts';

/** Whether `copy`, which was encoded and decoded, is what `original` was. A Map, say, comes back as something else. */
export function isFaithfulCopy(original: unknown, copy: unknown): boolean {
  if (original instanceof Date) return copy instanceof Date && Object.is(original.getTime(), copy.getTime());
  if (original instanceof Uint8Array) return copy instanceof Uint8Array;
  if (Array.isArray(original))
    return Array.isArray(copy) && original.every((item, at) => isFaithfulCopy(item, copy[at]));
  if (!isPlainObject(original)) return original === copy || Object.is(original, copy);
  return (
    isPlainObject(copy) &&
    Object.keys(original).every((name) => Object.hasOwn(copy, name) && isFaithfulCopy(original[name], copy[name]))
  );
}
