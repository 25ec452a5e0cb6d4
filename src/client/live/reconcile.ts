import { freeze, Immer } from 'immer';
import { sameCell } from '../../schema/cell.ts';

type Tree = Record<string, unknown>;

/** Its own, so that an app's settings for immer change nothing here. */
const immer = new Immer({ autoFreeze: true });

/** A frozen row equal to `next`, made of `previous` wherever that is equal too. */
export function reconcile<T>(previous: T | undefined, next: T): T {
  if (Object.is(previous, next)) return next;
  if (!areAlike(previous, next)) return isEqual(previous, next) ? previous! : freeze(next, true);
  const changed: (readonly [string, unknown])[] = [];
  for (const name of Object.keys(previous as Tree)) {
    const was = (previous as Tree)[name];
    const value = reconcilePart(was, (next as Tree)[name]);
    if (!Object.is(value, was)) changed.push([name, value]);
  }
  if (changed.length === 0) return previous!;
  return immer.produce(previous as Tree, (draft) => {
    for (const [name, value] of changed) {
      // Immer would not put one zero in place of the other.
      if (value === 0) draft[name] = null;
      draft[name] = value;
    }
  }) as T;
}

function reconcilePart(previous: unknown, next: unknown): unknown {
  if (!Array.isArray(previous) || !Array.isArray(next) || isEqual(previous, next)) return reconcile(previous, next);
  // Children have no key here, and come and go at any position, so each is looked for by its contents.
  const unmatched = new Map<string, unknown[]>();
  for (const item of previous) {
    const text = fingerprint(item);
    if (unmatched.has(text)) unmatched.get(text)!.push(item);
    else unmatched.set(text, [item]);
  }
  const items = next.map((item, at) => reconcilePart(unmatched.get(fingerprint(item))?.shift() ?? previous[at], item));
  return Object.freeze(items);
}

function fingerprint(value: unknown): string {
  return JSON.stringify(value, (_, part: unknown) => (typeof part === 'bigint' ? String(part) : part));
}

/** Records with the same names in the same order. A JSON value may have names that a draft would take for its own. */
function areAlike(left: unknown, right: unknown): boolean {
  return (
    haveSameNames(left, right) &&
    !Object.hasOwn(left as Tree, '__proto__') &&
    !Object.hasOwn(left as Tree, 'constructor')
  );
}

function haveSameNames(left: unknown, right: unknown): boolean {
  if (!isRecord(left) || !isRecord(right)) return false;
  const [names, others] = [Object.keys(left), Object.keys(right)];
  return names.length === others.length && names.every((name, at) => name === others[at]);
}

function isRecord(value: unknown): value is Tree {
  return typeof value === 'object' && value !== null && Object.getPrototypeOf(value) === Object.prototype;
}

function isEqual(left: unknown, right: unknown): boolean {
  if (Object.is(left, right)) return true;
  if (typeof left !== 'object' || typeof right !== 'object') return false;
  if (Array.isArray(left) && Array.isArray(right)) {
    return left.length === right.length && left.every((item, at) => isEqual(item, right[at]));
  }
  if (left instanceof Date && right instanceof Date) return left.getTime() === right.getTime();
  if (left instanceof Uint8Array && right instanceof Uint8Array) return sameCell(left, right);
  return (
    haveSameNames(left, right) &&
    Object.keys(left!).every((name) => isEqual((left as Tree)[name], (right as Tree)[name]))
  );
}
