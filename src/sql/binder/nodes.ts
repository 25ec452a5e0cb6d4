import type { Node } from 'libpg-query';
import { quoted, unsupported } from '../errors.ts';
import { stringsOf } from '../parse-tree.ts';
import { SYSTEM_SCHEMA } from './names.ts';

type KeysOf<T> = T extends unknown ? keyof T : never;
export type NodeKind = KeysOf<Node>;
export type NodeOf<Kind extends NodeKind> = Extract<Node, Record<Kind, unknown>>[Kind];

/** These say only where something stands in the text. */
const PLACES = new Set(['location', 'list_start', 'list_end', 'rexpr_list_start', 'rexpr_list_end']);

/** What users call the parser's nodes and fields, where its own name would not tell them. */
const TITLES = new Map(
  Object.entries({
    intoClause: 'SELECT INTO',
    windowClause: 'WINDOW',
    over: 'a window function (OVER)',
    lockingClause: 'FOR UPDATE or FOR SHARE',
    groupDistinct: 'GROUP BY DISTINCT',
    GroupingSet: 'ROLLUP, CUBE or GROUPING SETS',
    GroupingFunc: 'GROUPING',
    recursive: 'WITH RECURSIVE',
    search_clause: 'SEARCH',
    cycle_clause: 'CYCLE',
    agg_within_group: 'WITHIN GROUP',
    func_variadic: 'VARIADIC',
    NamedArgExpr: 'a named argument',
    RangeTableSample: 'TABLESAMPLE',
    is_rowsfrom: 'ROWS FROM',
    coldeflist: 'a list of column definitions',
    catalogname: 'the name of a database',
    join_using_alias: 'an alias for USING',
    useOp: 'ORDER BY with USING',
    is_slice: 'a slice of an array',
    indirection: 'assigning to a part of a column',
    bsval: 'a bit string',
    setof: 'SETOF',
    RowExpr: 'a row as a value',
    SetToDefault: 'DEFAULT in this place',
    CurrentOfExpr: 'WHERE CURRENT OF',
    options: 'RETURNING WITH',
  }),
);

export function kindOf(node: Node): NodeKind {
  return Object.keys(node)[0] as NodeKind;
}

/** Refuses any field that is not listed, so that nothing in a statement is ignored. */
export function handled<T extends object>(node: T, ...fields: (keyof T)[]): T {
  for (const [field, value] of Object.entries(node)) {
    if (PLACES.has(field) || fields.includes(field as keyof T)) continue;
    const isCall = field === 'over';
    unsupported(titleOf(field), (isCall ? undefined : locationOf(value)) ?? locationOf(node));
  }
  return node;
}

export function refuseNode(node: Node): never {
  return unsupported(titleOf(kindOf(node)), locationOf(node));
}

export function expectNode<Kind extends NodeKind>(node: Node, kind: Kind): NodeOf<Kind> {
  return kind in node ? (node as unknown as Record<Kind, NodeOf<Kind>>)[kind] : refuseNode(node);
}

export function itemsOf(node: Node): Node[] {
  return expectNode(node, 'List').items ?? [];
}

/** The place of a node, or else of the first part of it that has one. */
export function locationOf(node: unknown): number | undefined {
  for (const pending = [node]; pending.length > 0;) {
    const part = pending.pop();
    if (typeof part !== 'object' || part === null) continue;
    if ('location' in part && (part.location as number) >= 0) return part.location as number;
    for (const inner of Object.values(part).toReversed()) pending.push(inner);
  }
  return undefined;
}

/** The name of a function, operator or type, without the schema that it may have. */
export function builtInName(nodes: readonly Node[] | undefined, location: number | undefined): string {
  const names = stringsOf(nodes);
  const isKnown =
    names.length === 1 || (names.length === 2 && [SYSTEM_SCHEMA, 'information_schema'].includes(names[0]));
  return isKnown ? names.at(-1)! : unsupported(quoted(names.join('.')), location);
}

function titleOf(name: string): string {
  const words = name.replace(/(Expr|Clause)$/, '').replace(/(?<=[a-z])(?=[A-Z])|_/g, ' ');
  return TITLES.get(name) ?? words.toUpperCase();
}
