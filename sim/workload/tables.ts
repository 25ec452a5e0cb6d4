import { invariant } from '../../src/base/errors.ts';
import { defineSchema, dimension, fact, type Schema, t } from '../../src/schema/index.ts';
import type { Dice } from '../world/dice.ts';

/** Enough for a partition to move in several pieces, where partitions are few. */
const BALLAST_BYTES = 2_500_000;

export type Value = number | string | Date | null;
export type Row = Readonly<Record<string, Value>>;

/**
 * A table as the workload and the checkers see it. Beside its key and references, each has a `tag` that names the
 * row's last write and a counter `n`.
 */
export interface Table {
  readonly name: string;
  readonly kind: 'fact' | 'dimension';
  /** Every key that the workload uses. They are few, so that calls collide. */
  readonly keys: readonly Row[];
  readonly key: readonly string[];
  /** A `counters` table has all its rows from the start, and they are only ever incremented. */
  readonly role: 'plain' | 'counters' | 'expiring';
  readonly references: Reference[];
  readonly referrers: Reference[];
  readonly indexes: string[][];
  /** Only for `counters`, and then for all of them. */
  ballast?: Ballast;
}

/** Rows that never change, which follow a table's keys and make it large. */
interface Ballast {
  readonly rows: number;
  /** The length of each one's `filler`. */
  readonly fillerLength: number;
}

export interface Reference {
  readonly name: string;
  readonly inverse: string;
  readonly from: Table;
  readonly to: Table;
  readonly by: readonly string[];
  readonly nullable: boolean;
  readonly cascades: boolean;
}

export function makeTable(
  name: string,
  kind: Table['kind'],
  keys: readonly Row[],
  role: Table['role'] = 'plain',
): Table {
  return { name, kind, keys, key: Object.keys(keys[0]), role, references: [], referrers: [], indexes: [] };
}

/** A reference to a fact is by the columns of the same names, which are part of the child's key. */
export function refer(from: Table, to: Table, options: { nullable?: boolean; cascades?: boolean } = {}): Reference {
  const name = `r${from.references.length}`;
  const by = to.kind === 'fact' ? to.key : to.key.map((column) => `${name}_${column}`);
  const reference = {
    name,
    inverse: `${from.name}_${name}`,
    from,
    to,
    by,
    nullable: false,
    cascades: false,
    ...options,
  };
  from.references.push(reference);
  to.referrers.push(reference);
  return reference;
}

export function numbered(count: number, column: string = 'id'): Row[] {
  return Array.from({ length: count }, (_, at) => ({ [column]: at }));
}

/** In an order in which every reference that cannot be null points at an earlier table. */
export function drawTables(dice: Dice, ballastRows: number, areFew: boolean = false): Table[] {
  const dimensions = Array.from({ length: dice.int(1, areFew ? 2 : 4) }, (_, at) => {
    const keys = numbered(dice.int(2, 5));
    const composite = keys.map((_key, index) => ({ id: index >> 1, code: index % 2 === 0 ? 'a' : 'é' }));
    return makeTable(`dim${at}`, 'dimension', dice.chance(0.3) ? composite : keys);
  });
  const referToSome = (from: Table, targets: readonly Table[], count: number): void => {
    for (let made = 0; made < count; made++) refer(from, dice.pick(targets), { nullable: dice.chance(0.6) });
  };
  dimensions.forEach((table, at) => {
    if (at > 0) referToSome(table, dimensions.slice(0, at), dice.int(0, 2));
    if (dice.chance(0.4)) refer(table, dice.pick(dimensions.slice(at)), { nullable: true });
  });

  const parent = makeTable('order', 'fact', numbered(dice.int(2, 6)));
  referToSome(parent, dimensions, dice.int(1, 2));
  const facts = [parent];
  for (const name of dice.some(['line', 'note'], areFew ? 0.15 : 0.35)) {
    const child = makeTable(
      name,
      'fact',
      parent.keys.slice(0, 3).flatMap((key) => [0, 1].map((no) => ({ ...key, no }))),
    );
    refer(child, parent, { cascades: dice.chance(0.7) });
    referToSome(child, dimensions, dice.int(0, 1));
    facts.push(child);
  }
  if (dice.chance(areFew ? 0.1 : 0.3)) {
    facts.push(makeTable('session', 'fact', numbered(3), 'expiring'));
    referToSome(facts.at(-1)!, dimensions, 1);
  }

  const owner = makeTable('owner', 'dimension', numbered(2), 'counters');
  const tally = makeTable('tally', 'fact', numbered(dice.int(4, 12)), 'counters');
  refer(tally, owner);
  if (ballastRows > 0) {
    tally.ballast = { rows: ballastRows, fillerLength: Math.floor(BALLAST_BYTES / ballastRows) };
    owner.ballast = { rows: Math.ceil(ballastRows / dice.pick([1, 1, 8])), fillerLength: 0 };
  }
  const tables = [...dimensions, ...facts, owner, tally];
  for (const table of tables) {
    const candidates = [['tag'], ...table.references.filter(({ to }) => to.kind !== 'fact').map(({ by }) => [...by])];
    table.indexes.push(...dice.some(candidates, 0.25));
  }
  return tables;
}

/** Each of `others` has the definitions of further tables, by name. */
export function schemaOf(tables: readonly Table[], others: readonly object[] = []): Schema {
  const entries = [...tables.map((table) => [table.name, definitionOf(table)]), ...others.flatMap(Object.entries)];
  invariant(new Set(entries.map(([name]) => name)).size === entries.length, 'no two features name a table alike');
  return defineSchema(Object.fromEntries(entries) as never);
}

export function definitionOf({ kind, keys, key, role, references, indexes, ballast }: Table): unknown {
  const typeOf = (sample: Value): { nullable(): unknown } => (typeof sample === 'string' ? t.text() : t.int());
  const columns: Record<string, unknown> = Object.fromEntries(key.map((name) => [name, typeOf(keys[0][name])]));
  for (const { by, to, nullable } of references) {
    by.forEach((name, at) => {
      const type = typeOf(to.keys[0][to.key[at]]);
      columns[name] ??= nullable ? type.nullable() : type;
    });
  }
  Object.assign(columns, { tag: t.int(), n: t.int() }, role === 'expiring' && { expiresAt: t.timestamp().nullable() });
  if (ballast !== undefined) columns.filler = t.text().nullable();
  const parent = references.find(({ to }) => to.kind === 'fact');
  const definition = {
    columns,
    key,
    indexes,
    references: Object.fromEntries(
      references.map(({ name, to, by, inverse, cascades }) => [
        name,
        { to: to.name, by, inverse, ...(cascades && { onDelete: 'cascade' }) },
      ]),
    ),
    ...(parent && { partitionBy: parent.by }),
    ...(role === 'expiring' && { ttl: { column: 'expiresAt' } }),
  };
  return kind === 'fact' ? fact(definition as never) : dimension(definition as never);
}
