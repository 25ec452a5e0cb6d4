import { LIMITS } from '../../base/limits.ts';
import { likeMatcher } from '../../plan/like.ts';
import { hexOf } from '../../schema/values.ts';
import { fail, quoted, unsupported } from '../errors.ts';
import { arrayOf } from '../values/arrays.ts';
import { BOOL, BYTEA, INT4, TEXT } from '../values/types.ts';
import type { SqlType, Value } from '../values/value.ts';
import { genericFunction, type Implementation, type SqlFunction, sqlFunction } from './function.ts';
import { regexMatcher } from './regex.ts';

const SURROGATE = /[\ud800-\udfff]/;
const NOT_ASCII = /[^\0-\x7f]/;
const utf8 = new TextEncoder();

/** Each is listed once for every number of arguments that it takes, from `least` up. */
const WITH_DEFAULTS: readonly [name: string, parameters: SqlType[], least: number, run: Implementation][] = [
  ['substring', [TEXT, INT4, INT4], 2, substring],
  ['substr', [TEXT, INT4, INT4], 2, substring],
  ['btrim', [TEXT, TEXT], 1, trimmer(true, true)],
  ['ltrim', [TEXT, TEXT], 1, trimmer(true, false)],
  ['rtrim', [TEXT, TEXT], 1, trimmer(false, true)],
  ['lpad', [TEXT, INT4, TEXT], 2, padder(true)],
  ['rpad', [TEXT, INT4, TEXT], 2, padder(false)],
];

export const STRING_FUNCTIONS: readonly SqlFunction[] = [
  ...WITH_DEFAULTS.flatMap(([name, parameters, least, run]) =>
    [least, least + 1].map((count) => sqlFunction(name, parameters.slice(0, count), TEXT, run)),
  ),
  genericFunction('substring', [TEXT, TEXT], () => unsupported('substring with a regular expression')),
  sqlFunction('||', [TEXT, TEXT], TEXT, (left: string, right: string) => joined([left, right], '')),
  ...['length', 'char_length', 'character_length'].map((name) => sqlFunction(name, [TEXT], INT4, lengthOf)),
  ...['length', 'octet_length'].map((name) => sqlFunction(name, [BYTEA], INT4, (bytes: Uint8Array) => bytes.length)),
  sqlFunction('octet_length', [TEXT], INT4, (text: string) => utf8.encode(text).length),
  sqlFunction('lower', [TEXT], TEXT, lower),
  sqlFunction('upper', [TEXT], TEXT, upper),
  sqlFunction('initcap', [TEXT], TEXT, (text: string) =>
    lower(text).replace(/(?<![\p{Alphabetic}\d])\p{Alphabetic}/gu, upper),
  ),
  sqlFunction('left', [TEXT, INT4], TEXT, (text: string, count: number) => sliced(text, 0, count)),
  sqlFunction('right', [TEXT, INT4], TEXT, (text: string, count: number) => (count === 0 ? '' : sliced(text, -count))),
  ...['position', 'strpos'].map((name) => sqlFunction(name, [TEXT, TEXT], INT4, position)),
  sqlFunction('starts_with', [TEXT, TEXT], BOOL, (text: string, start: string) => text.startsWith(start)),
  sqlFunction('replace', [TEXT, TEXT, TEXT], TEXT, (text: string, from: string, to: string) =>
    from === '' ? text : joined(text.split(from), to),
  ),
  sqlFunction('translate', [TEXT, TEXT, TEXT], TEXT, translate),
  sqlFunction('reverse', [TEXT], TEXT, (text: string) => Array.from(text).toReversed().join('')),
  sqlFunction('repeat', [TEXT, INT4], TEXT, repeat),
  sqlFunction('split_part', [TEXT, TEXT, INT4], TEXT, splitPart),
  sqlFunction('string_to_array', [TEXT, TEXT], arrayOf(TEXT), splitText, { takesNull: true }),
  sqlFunction('ascii', [TEXT], INT4, (text: string) => text.codePointAt(0) ?? 0),
  sqlFunction('chr', [INT4], TEXT, character),
  sqlFunction('encode', [BYTEA, TEXT], TEXT, (bytes: Uint8Array, form: string) =>
    form.toLowerCase() === 'hex' ? hexOf(bytes) : unsupported(`the encoding ${quoted(form)}`),
  ),
  genericFunction('concat', ['any'], (types) => [TEXT, (...values: Value[]) => joinValues(types, values, '')], {
    isVariadic: true,
    takesNull: true,
  }),
  genericFunction(
    'concat_ws',
    [TEXT, 'any'],
    (types) => [
      TEXT,
      (separator: string | null, ...values: Value[]) =>
        separator === null ? null : joinValues(types.slice(1), values, separator),
    ],
    { isVariadic: true, takesNull: true },
  ),
  patternOperator('~~', (pattern) => likeMatcher(pattern, false)),
  patternOperator('~~*', (pattern) => likeMatcher(pattern, true)),
  patternOperator('~', (pattern) => regexMatcher(pattern, false)),
  patternOperator('~*', (pattern) => regexMatcher(pattern, true)),
  sqlFunction('like_escape', [TEXT, TEXT], TEXT, withBackslashes),
];

/** Refuses to make a text that no column could hold. */
export function joined(parts: readonly string[], separator: string): string {
  let length = separator.length * (parts.length - 1);
  for (const part of parts) length += part.length;
  checkLength(length);
  return parts.join(separator);
}

function checkLength(length: number): void {
  if (length > LIMITS.valueBytes) fail('programLimitExceeded', `a text may have ${LIMITS.valueBytes} characters`);
}

function joinValues(types: readonly SqlType[], values: readonly Value[], separator: string): string {
  return joined(
    values.flatMap((value, at) => (value === null ? [] : [types[at].format(value)])),
    separator,
  );
}

function patternOperator(name: string, compile: (pattern: string) => (text: string) => boolean): SqlFunction {
  return genericFunction(name, [TEXT, TEXT], () => {
    let last: { pattern: string; matches: (text: string) => boolean } | undefined;
    const run = (text: string, pattern: string): boolean => {
      if (last?.pattern !== pattern) last = { pattern, matches: compile(pattern) };
      return last.matches(text);
    };
    return [BOOL, run];
  });
}

/** Rewrites a LIKE pattern that has an escape character of its own. */
function withBackslashes(pattern: string, escape: string): string {
  if (lengthOf(escape) > 1) fail('invalidEscapeSequence', 'the escape string must be empty or one character');
  let isEscaped = false;
  return Array.from(pattern, (next) => {
    const wasEscaped = isEscaped;
    isEscaped = !wasEscaped && next === escape;
    return isEscaped ? '\\' : next === '\\' && !wasEscaped ? '\\\\' : next;
  }).join('');
}

function lengthOf(text: string): number {
  return SURROGATE.test(text) ? Array.from(text).length : text.length;
}

/** As `slice`, counting code points. */
function sliced(text: string, start: number, end?: number): string {
  return SURROGATE.test(text) ? Array.from(text).slice(start, end).join('') : text.slice(start, end);
}

function substring(text: string, from: number, count: number = Infinity): string {
  if (count < 0) fail('substringError', 'negative substring length not allowed');
  return sliced(text, Math.max(from - 1, 0), Math.max(from - 1 + count, 0));
}

function position(text: string, part: string): number {
  const at = text.indexOf(part);
  return at < 0 ? 0 : lengthOf(text.slice(0, at)) + 1;
}

// Each character maps to one, whatever stands beside it, as in PostgreSQL's C.UTF-8.
function lower(text: string): string {
  return NOT_ASCII.test(text)
    ? Array.from(text, (one) => Array.from(one.toLowerCase())[0]).join('')
    : text.toLowerCase();
}

function upper(text: string): string {
  if (!NOT_ASCII.test(text)) return text.toUpperCase();
  return Array.from(text, (one) => (lengthOf(one.toUpperCase()) === 1 ? one.toUpperCase() : one)).join('');
}

function trimmer(atStart: boolean, atEnd: boolean): Implementation {
  return (text: string, characters: string = ' ') => {
    const trimmed = new Set(characters);
    const points = Array.from(text);
    const isKept = (point: string): boolean => !trimmed.has(point);
    const end = atEnd ? points.findLastIndex(isKept) + 1 : points.length;
    return points.some(isKept) ? points.slice(atStart ? points.findIndex(isKept) : 0, end).join('') : '';
  };
}

function padder(atStart: boolean): Implementation {
  return (text: string, length: number, fill: string = ' ') => {
    const missing = length - lengthOf(text);
    if (missing <= 0 || fill === '') return sliced(text, 0, Math.max(length, 0));
    const padding = sliced(repeat(fill, Math.ceil(missing / lengthOf(fill))), 0, missing);
    return atStart ? padding + text : text + padding;
  };
}

function repeat(text: string, count: number): string {
  checkLength(text.length * count);
  return text.repeat(Math.max(count, 0));
}

function translate(text: string, from: string, to: string): string {
  const replacements = Array.from(to);
  const mapping = new Map(Array.from(from, (one, at) => [one, replacements[at] ?? ''] as const).toReversed());
  return Array.from(text, (one) => mapping.get(one) ?? one).join('');
}

function splitPart(text: string, separator: string, field: number): string {
  if (field === 0) fail('invalidParameterValue', 'field position must not be zero');
  return splitText(text, separator)!.at(field > 0 ? field - 1 : field) ?? '';
}

function splitText(text: string | null, separator: string | null): string[] | null {
  if (text === null) return null;
  if (separator === null || text === '') return Array.from(text);
  return separator === '' ? [text] : text.split(separator);
}

function character(point: number): string {
  if (point > 0 && point <= 0x10ffff && (point < 0xd800 || point > 0xdfff)) return String.fromCodePoint(point);
  return fail(
    point < 0 ? 'invalidParameterValue' : 'programLimitExceeded',
    `${point} is not the number of a character`,
  );
}
