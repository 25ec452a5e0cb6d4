import type { Node, SelectStmt } from 'libpg-query';
import { fail, quoted, SqlError, unsupported } from '../errors.ts';
import { type Column, type Expr, keyOf, reference, refuseDepth } from '../expression.ts';
import { SQL_LIMITS } from '../limits.ts';
import type { Aggregate, Select } from '../select.ts';
import type { Statement } from '../statement.ts';
import { NO_MODIFIER } from '../values/cells.ts';
import type { SqlType, Value } from '../values/value.ts';
import type { Names } from './names.ts';
import { locationOf } from './nodes.ts';

/** What all parts of one statement share while it is bound. */
export interface Binding {
  readonly statement: Statement;
  readonly names: Names;
  /** Filled in as their uses show their types. */
  readonly parameters: (SqlType | undefined)[];
  /** The parameters' values, if the plan is for one run only. */
  readonly values: readonly Value[] | undefined;
  /** The part that is being bound, and how deep it lies. */
  node: object;
  depth: number;
  /** The greatest depth so far, counting that of the WITH queries used. */
  deepest: number;
  /** How many tables and WITH queries it has named to read from. */
  sources: number;
  /** Expressions and queries hold each other, so each reaches the other through these. */
  expression(scope: Scope, node: Node): Expr;
  query(scope: Scope, statement: SelectStmt): Select;
}

export interface Named {
  readonly name: string;
  readonly value: Expr;
}

/** A table, or the like, as the clauses after FROM see it. */
export interface Relation {
  readonly alias: string | undefined;
  readonly schema?: string;
  readonly columns: readonly Named[];
  /** Of a table: to group by these is to group by all its columns. */
  readonly key?: readonly Expr[];
}

/** The names that a part of FROM gives. `columns` are those that need no qualifier, in the order of `*`. */
export interface Namespace {
  readonly relations: readonly Relation[];
  readonly columns: readonly Named[];
}

export interface WithQuery {
  readonly query: Select;
  readonly names: readonly string[];
  readonly shared: { uses: number };
  readonly depth: number;
}

/** A query within another, and the outer values that are its inputs. */
export interface Nested {
  readonly query: Select;
  readonly args: readonly Expr[];
}

export const NO_NAMES: Namespace = { relations: [], columns: [] };

/** One SELECT. An outer value that it uses becomes one of its inputs. */
export class Level {
  readonly inputs: Column[] = [];
  readonly args: Expr[] = [];
  readonly outer: Scope | undefined;

  constructor(outer: Scope | undefined) {
    this.outer = outer;
  }

  capture({ name, value }: Named): Expr {
    let at = this.args.findIndex((arg) => keyOf(arg) === keyOf(value));
    if (at < 0) {
      at = this.args.push(value) - 1;
      this.inputs.push(newColumn(name, value.type));
    }
    return reference(this.inputs[at]);
  }
}

interface Setting {
  readonly level: Level;
  readonly namespace: Namespace;
  readonly withQueries: ReadonlyMap<string, WithQuery>;
  /** Where aggregates are collected, or else the name of the clause that forbids them. */
  readonly aggregates: Aggregate[] | string;
}

/** What names mean at one place in a statement. */
export class Scope implements Setting {
  readonly binding: Binding;
  readonly level: Level;
  readonly namespace: Namespace;
  readonly withQueries: ReadonlyMap<string, WithQuery>;
  readonly aggregates: Aggregate[] | string;

  constructor(binding: Binding, setting: Partial<Setting> = {}) {
    this.binding = binding;
    this.level = setting.level ?? new Level(undefined);
    this.namespace = setting.namespace ?? NO_NAMES;
    this.withQueries = setting.withQueries ?? new Map();
    this.aggregates = setting.aggregates ?? 'this clause';
  }

  with(changes: Partial<Setting>): Scope {
    const { level, namespace, withQueries, aggregates } = this;
    return new Scope(this.binding, { level, namespace, withQueries, aggregates, ...changes });
  }

  expression(node: Node): Expr {
    return this.within(node, () => this.binding.expression(this, node));
  }

  /** An output whose type is still unknown is left so, for the caller to settle. */
  nested(statement: SelectStmt): Nested {
    const level = new Level(this);
    const scope = new Scope(this.binding, { level, withQueries: this.withQueries });
    return { query: this.within(statement, () => this.binding.query(scope, statement)), args: level.args };
  }

  /** Counts a level of nesting, and gives the node's place to an error that has none. */
  within<T>(node: object, work: () => T): T {
    const outer = this.binding.node;
    try {
      this.binding.node = node;
      this.binding.depth++;
      this.descend(0);
      return work();
    } catch (error) {
      if (error instanceof SqlError) error.location ??= locationOf(node);
      throw error;
    } finally {
      this.binding.node = outer;
      this.binding.depth--;
    }
  }

  /** Notes that something here goes this many levels deeper. */
  descend(levels: number): void {
    const { binding } = this;
    binding.deepest = Math.max(binding.deepest, binding.depth + levels);
    if (binding.deepest > SQL_LIMITS.depth) refuseDepth();
  }

  /** `qualifier` is empty, or a table's name, perhaps after its schema's. */
  column(qualifier: readonly string[], name: string): Expr {
    const found = this.search(name, (namespace) => {
      if (qualifier.length === 0) return columnNamed(namespace.columns, name);
      const relation = relationNamed(namespace, qualifier);
      return relation && (columnNamed(relation.columns, name) ?? refuseColumn([...qualifier, name], relation.columns));
    });
    if (found !== undefined) return found;
    if (qualifier.length > 0) refuseQualifier(qualifier);
    if (relationNamed(this.namespace, [name]) !== undefined) unsupported(`the whole row ${quoted(name)} as a value`);
    return refuseColumn([name], this.namespace.columns);
  }

  star(qualifier: readonly string[]): readonly Named[] {
    if (qualifier.length > 0) return (relationNamed(this.namespace, qualifier) ?? refuseQualifier(qualifier)).columns;
    if (this.namespace === NO_NAMES) fail('syntaxError', 'SELECT * with no tables specified is not valid');
    return this.namespace.columns;
  }

  private search(name: string, find: (namespace: Namespace) => Expr | undefined): Expr | undefined {
    const own = find(this.namespace);
    if (own !== undefined) return own;
    const value = this.level.outer?.search(name, find);
    return value && this.level.capture({ name, value });
  }
}

export function newColumn(name: string, type: SqlType, modifier: number = NO_MODIFIER): Column {
  return { name, type, modifier };
}

export function namedColumns(columns: readonly Column[]): Named[] {
  return columns.map((column) => ({ name: column.name, value: reference(column) }));
}

export function columnNamed(columns: readonly Named[], name: string): Expr | undefined {
  const found = columns.filter((column) => column.name === name);
  if (found.length > 1) fail('ambiguousColumn', `column reference ${quoted(name)} is ambiguous`);
  return found.at(0)?.value;
}

export function refuseColumn(names: readonly string[], known: readonly { name: string }[], location?: number): never {
  const hint = caseHint(
    names.at(-1)!,
    known.map(({ name }) => name),
  );
  return fail('undefinedColumn', `column ${quoted(names.join('.'))} does not exist${hint}`, location);
}

/** SQL folds a name that is not quoted to lower case, which schemas written in TypeScript seldom are. */
export function caseHint(name: string, known: Iterable<string>): string {
  const meant = Array.from(known).find((other) => other !== name && other.toLowerCase() === name.toLowerCase());
  return meant === undefined ? '' : `; to keep its capitals, write ${quoted(meant)} in double quotes`;
}

function relationNamed({ relations }: Namespace, qualifier: readonly string[]): Relation | undefined {
  const [alias, schema, ...more] = qualifier.toReversed();
  if (more.length > 0) unsupported('the name of a database');
  return relations.find((relation) => relation.alias === alias && (schema === undefined || relation.schema === schema));
}

function refuseQualifier(qualifier: readonly string[]): never {
  return fail('undefinedTable', `missing FROM-clause entry for table ${quoted(qualifier.join('.'))}`);
}
