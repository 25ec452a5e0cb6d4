import type { MemoryRelation } from '../../sql/binder/names.ts';
import { arrayOf } from '../../sql/values/arrays.ts';
import { TYPES } from '../../sql/values/types.ts';
import type { SqlType, Value } from '../../sql/values/value.ts';

/** The one database, and the one role, whatever a client calls them. */
export const DATABASE = 'firngrid';

export type Entry = Readonly<Record<string, Value>>;

/**
 * `columns` lists `name:type`, or `name:type=text` to give a value to entries that leave it out. Without that, they get
 * false, 0 or null.
 */
export function relation(
  schema: string,
  name: string,
  columns: string,
  entries: readonly Entry[] = [],
): MemoryRelation {
  const described = columns
    .trim()
    .split(/\s+/)
    .map((column) => {
      const [, columnName, typeName, brackets, text] = /^(\w+):(\w+)(\[\])?(?:=(.*))?$/.exec(column)!;
      const element = TYPES.find((each) => each.name === typeName)!;
      const type = brackets === undefined ? element : arrayOf(element);
      return { name: columnName, type, fallback: text === undefined ? nothing(type) : type.parse(text) };
    });
  const rows = entries.map((entry) =>
    described.map((column) => (column.name in entry ? entry[column.name] : column.fallback)),
  );
  return { schema, name, columns: described, rows: () => rows };
}

function nothing({ family }: SqlType): Value {
  return family === 'boolean' ? false : family === 'integer' ? 0 : null;
}
