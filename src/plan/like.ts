import { GridError } from '../base/errors.ts';

/** Searching for a stretch that holds `_` costs one step a character for every 32 of its length. */
const LONGEST_WILD_STRETCH = 256;
/** A shorter stretch is found sooner by looking at every byte. */
const SHORTEST_SKIPPING = 4;
const SKIP_MASK = 63;
const LONGEST_SKIP = 255;
const ANY = -1;
const PERCENT = 0x25;
const UNDERSCORE = 0x5f;
const BACKSLASH = 0x5c;

const utf8 = new TextEncoder();
const SHARED_POINTS = new Int32Array(4096);
const lowerCase = new Map<number, number>();

/** Gives the end of the first match that lies within `from` and `to`, or -1. */
type Search = (points: Int32Array, from: number, to: number) => number;

/** A SQL pattern, matched by code point in time linear in the text. */
export class LikePattern {
  private readonly ignoreCase: boolean;
  /** What comes before the first `%`, and after the last; `tail` is undefined if there is none. */
  private readonly head: readonly number[];
  private readonly tail: readonly number[] | undefined;
  private readonly searches: readonly Search[];
  private readonly shortest: number;
  /** With no `_` and no case to ignore, the stretches as UTF-8, which spares decoding the text. */
  private readonly encoded: readonly EncodedStretch[] | undefined;

  constructor(pattern: string, ignoreCase: boolean) {
    const stretches = stretchesOf(pattern, ignoreCase);
    this.ignoreCase = ignoreCase;
    this.head = stretches[0];
    this.tail = stretches.length > 1 ? stretches.at(-1) : undefined;
    this.searches = stretches.slice(1, -1).map(searchFor);
    this.shortest = stretches.reduce((sum, stretch) => sum + stretch.length, 0);
    const isPlain = !ignoreCase && !stretches.some((stretch) => stretch.includes(ANY));
    this.encoded = isPlain ? stretches.map((stretch) => new EncodedStretch(stretch)) : undefined;
  }

  /** Tests the UTF-8 text from `start` up to `end`. */
  matches(bytes: Uint8Array, start: number, end: number): boolean {
    if (end - start < this.shortest) return false;
    if (this.encoded !== undefined) return matchesEncoded(this.encoded, bytes, start, end);
    const points = end - start <= SHARED_POINTS.length ? SHARED_POINTS : new Int32Array(end - start);
    const length = decode(bytes, start, end, this.ignoreCase, points);
    const { head, tail, searches } = this;
    if (length < this.shortest || !matchesAt(head, points, 0)) return false;
    if (tail === undefined) return length === head.length;
    const to = length - tail.length;
    if (!matchesAt(tail, points, to)) return false;
    let from = head.length;
    for (let at = 0; at < searches.length && from >= 0; at++) from = searches[at](points, from, to);
    return from >= 0;
  }
}

class EncodedStretch {
  readonly bytes: Uint8Array;
  private readonly fallback: readonly number[];
  /** By the low bits of the byte under its end: how far it can move on without passing a match, as Horspool's does. */
  private readonly skips: Uint8Array = new Uint8Array(SKIP_MASK + 1);

  constructor(stretch: readonly number[]) {
    this.bytes = utf8.encode(stretch.map((point) => String.fromCodePoint(point)).join(''));
    this.fallback = fallbacksOf(this.bytes);
    const { length } = this.bytes;
    this.skips.fill(Math.min(length, LONGEST_SKIP));
    for (let at = Math.max(0, length - LONGEST_SKIP); at < length; at++)
      this.skips[this.bytes[at] & SKIP_MASK] = length - 1 - at;
  }

  isAt(text: Uint8Array, start: number): boolean {
    const { bytes } = this;
    for (let at = 0; at < bytes.length; at++) if (bytes[at] !== text[start + at]) return false;
    return true;
  }

  /** As a `Search`. Most of the text is passed over while nothing has matched. */
  endIn(text: Uint8Array, from: number, to: number): number {
    const { bytes, fallback, skips } = this;
    const first = bytes[0];
    const last = bytes.length - 1;
    for (let at = from, matched = 0; at < to; at++) {
      if (matched === 0 && bytes.length < SHORTEST_SKIPPING) {
        while (at < to - 1 && text[at] !== first) at++;
      } else if (matched === 0) {
        for (let skip = 1; skip !== 0; at += skip) {
          if (at + last >= to) return -1;
          skip = skips[text[at + last] & SKIP_MASK];
        }
      }
      while (matched > 0 && bytes[matched] !== text[at]) matched = fallback[matched - 1];
      if (bytes[matched] === text[at] && ++matched === bytes.length) return at + 1;
    }
    return -1;
  }
}

function matchesEncoded(stretches: readonly EncodedStretch[], text: Uint8Array, start: number, end: number): boolean {
  const last = stretches.length - 1;
  let from = start + stretches[0].bytes.length;
  const to = last === 0 ? from : end - stretches[last].bytes.length;
  if (from > to || (last === 0 && from !== end) || !stretches[0].isAt(text, start)) return false;
  if (last > 0 && !stretches[last].isAt(text, to)) return false;
  for (let at = 1; at < last && from >= 0; at++) from = stretches[at].endIn(text, from, to);
  return from >= 0;
}

export function likeMatcher(pattern: string, ignoreCase: boolean): (text: string) => boolean {
  const like = new LikePattern(pattern, ignoreCase);
  return (text) => {
    const bytes = utf8.encode(text);
    return like.matches(bytes, 0, bytes.length);
  };
}

/** Splits at `%`. Since `%_` means `_%`, a stretch after a `%` never starts with `_`. */
function stretchesOf(pattern: string, ignoreCase: boolean): number[][] {
  const stretches: number[][] = [[]];
  let escaped = false;
  for (const character of pattern) {
    const point = character.codePointAt(0)!;
    const last = stretches.at(-1)!;
    const followsPercent = last.length === 0 && stretches.length > 1;
    if (escaped || (point !== PERCENT && point !== UNDERSCORE && point !== BACKSLASH)) {
      last.push(ignoreCase ? lower(point) : point);
    } else if (point === UNDERSCORE) {
      (followsPercent ? stretches.at(-2)! : last).push(ANY);
    } else if (point === PERCENT && !followsPercent) {
      stretches.push([]);
    }
    escaped = !escaped && point === BACKSLASH;
  }
  if (escaped) throw new GridError('INVALID_QUERY', 'a pattern must not end with its escape character, \\');
  return stretches;
}

function lower(point: number): number {
  if (point < 0x80) return point >= 0x41 && point <= 0x5a ? point + 0x20 : point;
  let lowered = lowerCase.get(point);
  if (lowered === undefined) {
    lowered = String.fromCodePoint(point).toLowerCase().codePointAt(0)!;
    if (point <= 0xffff) lowerCase.set(point, lowered);
  }
  return lowered;
}

function decode(bytes: Uint8Array, start: number, end: number, ignoreCase: boolean, points: Int32Array): number {
  let length = 0;
  for (let at = start; at < end;) {
    let point = bytes[at++];
    if (point >= 0xc0) {
      const following = Math.clz32(~point << 24) - 1;
      point &= 0x3f >> following;
      for (const stop = at + following; at < stop; at++) point = (point << 6) | (bytes[at] & 0x3f);
    }
    points[length++] = ignoreCase ? lower(point) : point;
  }
  return length;
}

function matchesAt(stretch: readonly number[], points: Int32Array, start: number): boolean {
  for (let at = 0; at < stretch.length; at++)
    if (stretch[at] !== points[start + at] && stretch[at] !== ANY) return false;
  return true;
}

function searchFor(stretch: readonly number[]): Search {
  const length = stretch.findLastIndex((point) => point !== ANY) + 1;
  const core = stretch.slice(0, length);
  const search = core.includes(ANY) ? shiftAnd(core) : knuthMorrisPratt(core);
  const trailing = stretch.length - length;
  if (trailing === 0) return search;
  return (points, from, to) => {
    const end = search(points, from, to - trailing);
    return end < 0 ? end : end + trailing;
  };
}

/** For each start of the stretch, the length of the longest shorter start that it ends with. */
function fallbacksOf(stretch: ArrayLike<number>): number[] {
  const fallback = [0];
  for (let at = 1; at < stretch.length; at++) fallback.push(advance(stretch, fallback, fallback[at - 1], stretch[at]));
  return fallback;
}

function advance(stretch: ArrayLike<number>, fallback: readonly number[], matched: number, point: number): number {
  let kept = matched;
  while (kept > 0 && stretch[kept] !== point) kept = fallback[kept - 1];
  return stretch[kept] === point ? kept + 1 : 0;
}

function knuthMorrisPratt(stretch: readonly number[]): Search {
  const fallback = fallbacksOf(stretch);
  return (points, from, to) => {
    for (let at = from, matched = 0; at < to; at++) {
      matched = advance(stretch, fallback, matched, points[at]);
      if (matched === stretch.length) return at + 1;
    }
    return -1;
  };
}

function shiftAnd(stretch: readonly number[]): Search {
  if (stretch.length > LONGEST_WILD_STRETCH) {
    const limit = `at most ${LONGEST_WILD_STRETCH} characters`;
    throw new GridError('LIMIT_EXCEEDED', `a part of a pattern that lies between two % and holds _ may have ${limit}`);
  }
  const words = Math.ceil(stretch.length / 32);
  const maskOf = (point: number): Int32Array => {
    const mask = new Int32Array(words);
    stretch.forEach((wanted, at) => (mask[at >>> 5] |= Number(wanted === point || wanted === ANY) << at));
    return mask;
  };
  const masks = new Map([...new Set(stretch)].map((point) => [point, maskOf(point)]));
  const anyMask = masks.get(ANY)!;
  const lastBit = 1 << (stretch.length - 1);
  const state = new Int32Array(words);
  return (points, from, to) => {
    state.fill(0);
    for (let at = from; at < to; at++) {
      const mask = masks.get(points[at]) ?? anyMask;
      for (let word = words - 1; word >= 0; word--) {
        state[word] = ((state[word] << 1) | (word === 0 ? 1 : state[word - 1] >>> 31)) & mask[word];
      }
      if ((state[words - 1] & lastBit) !== 0) return at + 1;
    }
    return -1;
  };
}
