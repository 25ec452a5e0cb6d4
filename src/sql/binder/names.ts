import type { TableView } from '../../plan/view.ts';
import type { SqlFunction } from '../functions/function.ts';
import { Library } from '../functions/library.ts';
import { TYPES } from '../values/types.ts';
import type { Row, SqlType } from '../values/value.ts';

/** A relation that is not in the grid, such as one of `pg_catalog`. That schema is searched first. */
export interface MemoryRelation {
  readonly schema: string;
  readonly name: string;
  readonly columns: readonly { readonly name: string; readonly type: SqlType }[];
  /** Called for each run that reads it. The rows are not changed. */
  rows(): readonly Row[];
}

/** What statements can name besides the grid's tables and the built-in types and functions. */
export interface Extension {
  readonly relations?: readonly MemoryRelation[];
  /** `current_user`, `current_schema` and their kind call the function of that name, with no arguments. */
  readonly functions?: readonly SqlFunction[];
  /** One of the integer family is a kind of `oid`. Casts to and from text use its `parse` and `format`. */
  readonly types?: readonly SqlType[];
}

export const USER_SCHEMA = 'public';
export const SYSTEM_SCHEMA = 'pg_catalog';

/** All that a statement can name. */
export class Names {
  readonly views: ReadonlyMap<string, TableView>;
  readonly library: Library;
  readonly types: ReadonlyMap<string, SqlType>;
  private readonly relations: readonly MemoryRelation[];

  constructor(views: ReadonlyMap<string, TableView>, { relations = [], functions = [], types = [] }: Extension) {
    this.views = views;
    this.library = new Library(functions);
    this.types = new Map([...TYPES, ...types].map((type) => [type.name, type]));
    this.relations = relations;
  }

  memoryRelation(name: string, schema: string = SYSTEM_SCHEMA): MemoryRelation | undefined {
    return this.relations.find((relation) => relation.name === name && relation.schema === schema);
  }

  view(name: string, schema: string = USER_SCHEMA): TableView | undefined {
    return schema === USER_SCHEMA ? this.views.get(name) : undefined;
  }
}
