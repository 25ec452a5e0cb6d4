import type { ReferenceModel, TableModel } from '../../schema/model.ts';
import {
  type Column,
  constant,
  expr,
  type Expr,
  findTerms,
  isCall,
  isNull,
  junction,
  not,
  reference,
} from '../expression.ts';
import type { From, Select, Source, TableSource } from '../select.ts';
import { flattened, replacedIn, type Replacements, withReplaced } from './flatten.ts';
import { type LocalSelect, mayBeNull, nearest, type Path, placeKey, type Tree, type Unit } from './tree.ts';

/** How many references one join may pass over without naming their tables. */
const MOST_SKIPPED = 2;
const LONGEST_PATH = 16;

/** A table of the query that is read through its tree's root. */
interface Member {
  readonly table: TableSource;
  readonly path: Path;
  /** For a left join: what else has to hold for the row to be there. */
  readonly guards: readonly Expr[];
}

/** A way from a member to some table, and the member's columns that hold that table's key. */
interface Way {
  readonly path: Path;
  readonly to: TableModel;
  readonly key: readonly (Column | undefined)[];
}

/** Finds the joins that follow references, as written or as the equalities imply. */
export function localised(given: Select): LocalSelect {
  const select = flattened(given);
  const replacements: Replacements = new Map();
  const from = replacedIn(gather(select.from, replacements), replacements);
  return { ...withReplaced(select, replacements), from: withoutTautologies(from) };
}

function equatedColumns(condition: Expr): [Column, Column] | undefined {
  if (!isCall(condition, '=')) return undefined;
  const [left, right] = condition.args;
  return left.kind === 'column' && right.kind === 'column' ? [left.column, right.column] : undefined;
}

function gather({ sources, conditions }: From, replacements: Replacements): From<Unit> {
  const areEqual = equalityOf(conditions);
  let tables = sources.filter((source) => source.kind === 'table');
  let others = sources.filter((source) => source.kind !== 'table');
  const trees: Tree[] = [];
  while (tables.length > 0) {
    const options = tables.map((root) => reachedFrom(root, tables, areEqual));
    const members = options.reduce((best, option) => (option.length > best.length ? option : best));
    const tree: Tree = { kind: 'tree', root: members[0].table.view, places: new Map(), joined: [] };
    addInner(tree, members, replacements);
    tables = tables.filter((table) => !members.some((member) => member.table === table));
    others = others.filter((source) => !absorbs(tree, members, source, replacements));
    trees.push(tree);
  }
  const units = others.map((source): Unit =>
    source.kind === 'left' ? { kind: 'left', from: gather(source.from, replacements) } : source,
  );
  return { sources: [...trees, ...units], conditions };
}

function equalityOf(conditions: readonly Expr[]): (left: Column, right: Column) => boolean {
  const leaders = new Map<Column, Column>();
  const leaderOf = (column: Column): Column => (leaders.has(column) ? leaderOf(leaders.get(column)!) : column);
  for (const pair of conditions.map(equatedColumns)) {
    if (pair !== undefined && leaderOf(pair[0]) !== leaderOf(pair[1]))
      leaders.set(leaderOf(pair[0]), leaderOf(pair[1]));
  }
  return (left, right) => leaderOf(left) === leaderOf(right);
}

function columnAt({ view, columns }: TableSource, position: number): Column | undefined {
  return columns[view.columns.indexOf(view.table.columns[position])];
}

/** A table that is passed over must be sure to have the row, so only references that are never null lead through one. */
function waysFrom({ table, path }: Member): Way[] {
  const onward = (from: Way | undefined, via: ReferenceModel): Way => ({
    path: [...(from?.path ?? path), via],
    to: via.to,
    key: via.columns.map((position) =>
      from === undefined ? columnAt(table, position) : from.key[from.to.key.indexOf(position)],
    ),
  });
  const ways = table.view.table.references.map((via) => onward(undefined, via));
  for (const way of ways) {
    if (way.path.at(-1)!.nullable || way.path.length > path.length + MOST_SKIPPED) continue;
    ways.push(...way.to.references.map((via) => onward(way, via)).filter(({ key }) => !key.includes(undefined)));
  }
  return ways.filter((way) => !way.key.includes(undefined) && way.path.length <= LONGEST_PATH);
}

function wayTo(table: TableSource, from: Member, areEqual: (left: Column, right: Column) => boolean): Way | undefined {
  const target = table.view.table;
  return waysFrom(from).find(
    ({ to, key }) => to === target && key.every((column, at) => areEqual(column!, columnAt(table, target.key[at])!)),
  );
}

function reachedFrom(
  root: TableSource,
  tables: readonly TableSource[],
  areEqual: (left: Column, right: Column) => boolean,
): Member[] {
  const members: Member[] = [{ table: root, path: [], guards: [] }];
  for (const member of members) {
    for (const table of tables) {
      const way = members.some((known) => known.table === table) ? undefined : wayTo(table, member, areEqual);
      if (way !== undefined) members.push({ table, path: way.path, guards: [] });
    }
  }
  return members;
}

/** Columns at one place become one column, so each equality of a join is left comparing a column with itself. */
function addInner(tree: Tree, members: readonly Member[], replacements: Replacements): void {
  const byPlace = new Map<string, Column>();
  for (const { table, path } of members) {
    if (path.length > 0) tree.joined.push(table.view.table.name);
    table.columns.forEach((column, at) => {
      const place = nearest({ path, column: table.view.columns[at] }, true);
      const known = byPlace.get(placeKey(place));
      if (known?.type === column.type) return void replacements.set(column, reference(known));
      byPlace.set(placeKey(place), column);
      tree.places.set(column, place);
    });
  }
}

/** Adds the right side of a left join, if it is one table that a member refers to. */
function absorbs(tree: Tree, members: Member[], source: Source, replacements: Replacements): boolean {
  if (source.kind !== 'left') return false;
  const {
    sources: [table, ...more],
    conditions,
  } = source.from;
  if (table?.kind !== 'table' || more.length > 0 || findTerms(conditions, ({ kind }) => kind === 'subquery').length > 0)
    return false;
  const equates = (condition: Expr, left: Column, right: Column): boolean => {
    const pair = equatedColumns(condition) ?? [];
    return pair.some((column) => column === left) && pair.some((column) => column === right);
  };
  for (const member of members) {
    const way = wayTo(table, member, (left, right) => conditions.some((condition) => equates(condition, left, right)));
    if (way === undefined) continue;
    const keys = way.to.key.map((position) => columnAt(table, position)!);
    const rest = conditions.filter((condition) => !keys.some((key, at) => equates(condition, way.key[at]!, key)));
    members.push(addOptional(tree, { table, path: way.path, guards: [...member.guards, ...rest] }, replacements));
    return true;
  }
  return false;
}

/** With guards, each column becomes a CASE that gives null unless they hold. */
function addOptional(tree: Tree, member: Member, replacements: Replacements): Member {
  const { table, path } = member;
  const bare = member.guards.length === 0 ? table.columns : table.columns.map((column) => ({ ...column }));
  const unguarded: Replacements = new Map(table.columns.map((column, at) => [column, reference(bare[at])]));
  const guards =
    member.guards.length === 0 ? [] : replacedIn({ sources: [], conditions: member.guards }, unguarded).conditions;
  tree.joined.push(`${table.view.table.name} (left)`);
  table.columns.forEach((column, at) => {
    tree.places.set(bare[at], { path, column: table.view.columns[at] });
    const arms = [junction('and', guards), reference(bare[at]), constant(null, column.type)];
    if (bare[at] !== column) replacements.set(column, expr({ kind: 'case' }, column.type, arms));
  });
  return { table, path, guards };
}

/** `x = x` only asks that x is not null. */
function withoutTautologies({ sources, conditions }: From<Unit>): From<Unit> {
  const isNeverNull = (column: Column): boolean =>
    sources.some((unit) => unit.kind === 'tree' && unit.places.has(column) && !mayBeNull(unit.places.get(column)!));
  return {
    sources: sources.map((unit) => (unit.kind === 'left' ? { ...unit, from: withoutTautologies(unit.from) } : unit)),
    conditions: conditions.flatMap((condition) => {
      const [left, right] = equatedColumns(condition) ?? [];
      if (left === undefined || left !== right) return [condition];
      return isNeverNull(left) ? [] : [not(isNull(reference(left)))];
    }),
  };
}
