import { fail, quoted, unsupported } from '../errors.ts';
import type { SqlType, Value } from './value.ts';

const arrayTypes = new WeakMap<SqlType, SqlType>();

export function arrayOf(element: SqlType): SqlType {
  if (element.family === 'array') unsupported('an array of more than one dimension');
  let type = arrayTypes.get(element);
  if (type === undefined) {
    type = {
      name: `_${element.name}`,
      title: `${element.title}[]`,
      oid: element.arrayOid,
      arrayOid: 0,
      length: -1,
      family: 'array',
      element,
      parse: (text) => itemsOf(text).map((item) => (item === null ? null : element.parse(item))),
      format: (items: readonly Value[]) => `{${items.map((item) => formatItem(element, item)).join(',')}}`,
    };
    arrayTypes.set(element, type);
  }
  return type;
}

/** Several values that `IN` tests together. No statement can return one. */
export function recordOf(fields: readonly SqlType[]): SqlType {
  const refuse = (): never => unsupported('a row as a value');
  const names = { name: 'record', title: 'record', oid: 2249, arrayOid: 2287 };
  return { ...names, length: -1, family: 'record', fields, parse: refuse, format: refuse };
}

function formatItem(type: SqlType, item: Value): string {
  if (item === null) return 'NULL';
  const text = type.format(item);
  return /^$|^null$|[{},"\\ \t\n\r\v\f]/i.test(text) ? `"${text.replace(/["\\]/g, '\\$&')}"` : text;
}

function itemsOf(literal: string): (string | null)[] {
  const malformed = (): never => fail('invalidTextRepresentation', `malformed array literal: ${quoted(literal)}`);
  const text = literal.trim();
  if (/^\{\s*\{/.test(text)) unsupported('an array of more than one dimension');
  if (!text.startsWith('{') || !text.endsWith('}')) malformed();
  if (text.slice(1, -1).trim() === '') return [];
  const items: (string | null)[] = [];
  for (let start = 1, at = 1, inQuotes = false; start < text.length; at++) {
    if (at >= text.length) malformed();
    if (text[at] === '\\') at++;
    else if (text[at] === '"') inQuotes = !inQuotes;
    else if (!inQuotes && (text[at] === ',' || at === text.length - 1)) {
      const item = text.slice(start, at).trim();
      const isQuoted = item.startsWith('"') && item.endsWith('"');
      const inner = isQuoted ? item.slice(1, -1) : item;
      if (item === '' || (isQuoted ? /"/ : /["{}]/).test(inner.replace(/\\./gs, ''))) malformed();
      items.push(item.toUpperCase() === 'NULL' ? null : inner.replace(/\\(.)/gs, '$1'));
      start = at + 1;
    }
  }
  return items;
}
