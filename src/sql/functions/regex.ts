import { fail, quoted, unsupported } from '../errors.ts';
import { SQL_LIMITS } from '../limits.ts';

// PostgreSQL's regular expressions, matched in time linear in the text. JavaScript's own backtrack, so a short
// pattern could stop a node; here they only ever test one character.

const MOST_STATES = 2000;
const MOST_STEPS = 50_000_000;
const MOST_REPEATS = 255;
const WORD = '\\p{Alphabetic}\\d_';
const IS_WORD = new RegExp(`[${WORD}]`, 'u');
const CLASSES = new Map(
  Object.entries({
    alpha: '\\p{Alphabetic}',
    alnum: '\\p{Alphabetic}\\d',
    digit: '\\d',
    xdigit: '\\da-fA-F',
    lower: '\\p{Lowercase}',
    upper: '\\p{Uppercase}',
    space: '\\p{White_Space}',
    blank: ' \\t',
    word: WORD,
  }),
);
const ESCAPED_CLASSES = new Map(
  Object.entries({ d: '\\d', s: '\\p{White_Space}', w: WORD, n: '\\n', r: '\\r', t: '\\t' }),
);

/** Tests a place by the characters on each side of it, which are empty at the ends. */
type Assertion = (before: string, after: string) => boolean;

const ASSERTIONS = new Map<string, Assertion>([
  ['^', (before) => before === ''],
  ['\\A', (before) => before === ''],
  ['$', (_, after) => after === ''],
  ['\\Z', (_, after) => after === ''],
  ['\\m', (before, after) => !IS_WORD.test(before) && IS_WORD.test(after)],
  ['\\M', (before, after) => IS_WORD.test(before) && !IS_WORD.test(after)],
  ['\\y', (before, after) => IS_WORD.test(before) !== IS_WORD.test(after)],
]);

/** It leads to `next` by taking a character, or else at once, if its assertion holds. */
interface State {
  readonly takes: RegExp | undefined;
  readonly holds: Assertion | undefined;
  readonly next: State[];
  seenAt: number;
}

/** Builds the states of a part of the pattern, given what follows it. */
type Part = (next: State) => State;

export function regexMatcher(pattern: string, ignoreCase: boolean): (text: string) => boolean {
  const reader = new PatternReader(pattern, ignoreCase);
  const end = reader.state([]);
  const start = reader.whole()(end);
  let place = 0;
  return (text) => {
    const characters = Array.from(text);
    let pending: State[] = [];
    for (let at = 0, steps = 0; at <= characters.length; at++) {
      const [before, after] = [characters[at - 1] ?? '', characters[at] ?? ''];
      const advanced: State[] = [];
      place++;
      for (let state: State | undefined = start; state !== undefined; state = pending.pop(), steps++) {
        if (state === end) return true;
        if (state.seenAt === place) continue;
        state.seenAt = place;
        if (state.takes?.test(after) === true) advanced.push(state.next[0]);
        else if (state.takes === undefined && state.holds?.(before, after) !== false) pending.push(...state.next);
      }
      if (steps > MOST_STEPS) fail('programLimitExceeded', 'the regular expression is too complex for so long a text');
      pending = advanced;
    }
    return false;
  };
}

class PatternReader {
  private readonly pattern: string;
  private readonly flags: string;
  private rest: string;
  private states: number = 0;

  constructor(pattern: string, ignoreCase: boolean) {
    if (pattern.length > MOST_STATES) this.refuseSize();
    this.pattern = this.rest = pattern;
    this.flags = this.take(/^\(\?i\)/) !== undefined || ignoreCase ? 'isu' : 'su';
  }

  whole(): Part {
    const part = this.alternatives(0);
    return this.rest === '' ? part : this.refuse('parentheses () not balanced');
  }

  state(next: State[], takes?: RegExp, holds?: Assertion): State {
    if (++this.states > MOST_STATES) this.refuseSize();
    return { takes, holds, next, seenAt: 0 };
  }

  private alternatives(depth: number): Part {
    if (depth > SQL_LIMITS.depth) this.refuseSize();
    const branches: Part[][] = [];
    do {
      const parts: Part[] = [];
      while (/^[^|)]/.test(this.rest)) parts.push(this.assertion() ?? this.repeated(this.atom(depth)));
      branches.push(parts);
    } while (this.take(/^\|/) !== undefined);
    return (next) => this.state(branches.map((parts) => parts.reduceRight((after, part) => part(after), next)));
  }

  private assertion(): Part | undefined {
    const holds = ASSERTIONS.get(this.take(/^(?:[$^]|\\[AZmMy])/)?.[0] ?? '');
    return holds && ((next) => this.state([next], undefined, holds));
  }

  private atom(depth: number): Part {
    if (/^\(\?(?!:)/.test(this.rest)) unsupported(`${quoted(this.rest.slice(0, 3))} in a regular expression`);
    if (/^(?:[*+?]|\{\d)/.test(this.rest)) this.refuse('quantifier operand invalid');
    if (this.take(/^\((?:\?:)?/) !== undefined) {
      const inner = this.alternatives(depth + 1);
      return this.take(/^\)/) === undefined ? this.refuse('parentheses () not balanced') : inner;
    }
    const takes = new RegExp(this.characterSet(), this.flags);
    return (next) => this.state([next], takes);
  }

  private repeated(part: Part): Part {
    const match = this.take(/^(?:([*+?])|\{(\d+)(,(\d*))?\})\??/);
    if (match === undefined) return /^\{\d/.test(this.rest) ? this.refuse('braces {} not balanced') : part;
    const [, sign, from, comma, to] = match;
    const least = sign === undefined ? Number(from) : Number(sign === '+');
    const most =
      sign === '?' ? 1 : sign !== undefined || to === '' ? Infinity : Number(comma === undefined ? from : to);
    if (least > Math.min(most, MOST_REPEATS) || (most > MOST_REPEATS && most < Infinity))
      this.refuse('invalid repetition count(s)');
    return (next) => {
      let first = most === Infinity ? this.state([next]) : next;
      if (most === Infinity) first.next.push(part(first));
      else for (let count = least; count < most; count++) first = this.state([part(first), next]);
      for (let count = 0; count < least; count++) first = part(first);
      return first;
    };
  }

  /** JavaScript's source for the set of characters that comes next. */
  private characterSet(): string {
    if (this.take(/^\./) !== undefined) return '.';
    const negated = this.take(/^\\([DSW])/);
    if (negated !== undefined) return `[^${ESCAPED_CLASSES.get(negated[1].toLowerCase())}]`;
    let source = this.take(/^\[\^?/)?.[0];
    if (source === undefined) return `[${this.member()}]`;
    do {
      if (this.rest === '') this.refuse('brackets [] not balanced');
      source += this.namedClass() ?? this.range();
    } while (this.take(/^\]/) === undefined);
    return `${source}]`;
  }

  private namedClass(): string | undefined {
    const match = this.take(/^\[[:.=](\w*)(:\])?/);
    if (match === undefined) return undefined;
    return (match[2] && CLASSES.get(match[1])) ?? unsupported(`${quoted(match[0])} in a regular expression`);
  }

  private range(): string {
    const first = this.member();
    if (this.take(/^-(?=[^\]])/) === undefined) return first;
    const last = this.member();
    return first.startsWith('\\u') && last.startsWith('\\u') && first <= last
      ? `${first}-${last}`
      : this.refuse('invalid character range');
  }

  private member(): string {
    const [written, escape, character] =
      this.take(/^(?:\\([a-zA-Z\d])|\\(.)|[^\\])/su) ?? this.refuse('invalid escape \\ sequence');
    if (escape !== undefined)
      return ESCAPED_CLASSES.get(escape) ?? unsupported(`${quoted(written)} in a regular expression`);
    return `\\u{${(character ?? written).codePointAt(0)!.toString(16).padStart(6, '0')}}`;
  }

  private take(token: RegExp): RegExpExecArray | undefined {
    const match = token.exec(this.rest) ?? undefined;
    this.rest = this.rest.slice(match?.[0].length);
    return match;
  }

  private refuse(cause: string): never {
    return fail('invalidRegularExpression', `invalid regular expression ${quoted(this.pattern)}: ${cause}`);
  }

  private refuseSize(): never {
    return fail(
      'programLimitExceeded',
      `a regular expression may have ${MOST_STATES} parts, once its repeats are written out`,
    );
  }
}
