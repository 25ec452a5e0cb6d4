import { compareCells } from '../../schema/cell.ts';
import { fail } from '../errors.ts';
import { SQL_LIMITS } from '../limits.ts';
import { Numeric } from './numeric.ts';

// JSON is kept as text and taken apart as text, so that no number loses a digit on the way.

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const utf8 = new TextEncoder();

export function validJson(text: string): string {
  try {
    JSON.parse(text);
    return text;
  } catch {
    return fail('invalidTextRepresentation', 'invalid input syntax for type json');
  }
}

export function jsonKind(json: string): 'object' | 'array' | 'string' | 'boolean' | 'null' | 'number' {
  const kinds = { '{': 'object', '[': 'array', '"': 'string', t: 'boolean', f: 'boolean', n: 'null' } as const;
  return kinds[json.trimStart()[0] as keyof typeof kinds] ?? 'number';
}

/** The texts of an array's items, or of an object's names and values in turn. */
export function jsonParts(json: string): string[] {
  const parts: string[] = [];
  for (let at = 0, depth = 0, start = 0; at < json.length; at++) {
    const character = json[at];
    if (character === '"') {
      while (json.charCodeAt(++at) !== QUOTE) if (json.charCodeAt(at) === BACKSLASH) at++;
    } else if (character === '{' || character === '[') {
      if (depth++ === 0) start = at + 1;
    } else if (character === '}' || character === ']' ? depth-- === 1 : depth === 1 && ',:'.includes(character)) {
      parts.push(json.slice(start, at).trim());
      start = at + 1;
    }
  }
  return parts[0] === '' ? [] : parts;
}

/** An object's member by name, or an array's by position: from 0, or from the end if negative. */
export function jsonMember(json: string, key: string | number): string | null {
  if (jsonKind(json) !== (typeof key === 'string' ? 'object' : 'array')) return null;
  return (typeof key === 'string' ? membersOf(json).get(key) : jsonParts(json).at(key)) ?? null;
}

/** A string without its quotes, and JSON's null as SQL's. */
export function jsonAsText(json: string | null): string | null {
  if (json === null || jsonKind(json) === 'null') return null;
  return jsonKind(json) === 'string' ? (JSON.parse(json) as string).toWellFormed() : json.trim();
}

/** As `jsonb` shows it: each name once, shorter names first, and numbers without exponents. */
export function canonicalJson(json: string, trimsNumbers: boolean = false, depth: number = 0): string {
  if (depth > SQL_LIMITS.depth) fail('statementTooComplex', `jsonb may be nested ${SQL_LIMITS.depth} deep`);
  const inner = (part: string): string => canonicalJson(part, trimsNumbers, depth + 1);
  switch (jsonKind(json)) {
    case 'array':
      return `[${jsonParts(json).map(inner).join(', ')}]`;
    case 'object': {
      const members = Array.from(membersOf(json), ([name, value]) => ({
        name,
        value,
        bytes: utf8.encode(name).length,
      }));
      members.sort((left, right) => left.bytes - right.bytes || compareCells(left.name, right.name));
      return `{${members.map(({ name, value }) => `${JSON.stringify(name)}: ${inner(value)}`).join(', ')}}`;
    }
    case 'number':
      return String(trimsNumbers ? Numeric.parse(json).trimmed() : Numeric.parse(json));
    default:
      return JSON.stringify(JSON.parse(json));
  }
}

function membersOf(json: string): Map<string, string> {
  const parts = jsonParts(json);
  const members = new Map<string, string>();
  for (let at = 0; at < parts.length; at += 2) members.set(JSON.parse(parts[at]) as string, parts[at + 1]);
  return members;
}
