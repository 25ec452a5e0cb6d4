import { PGlite } from '@electric-sql/pglite';
import { aggregateSql, Overflow } from './sql-aggregates.ts';
import { all, goesBack, type Source, whereSql } from './sql-filters.ts';
import { listSql, rowSql, type Selection } from './sql-rows.ts';
import { declaredType, listed, literal, quoted } from './sql-values.ts';
import { type Call, columnNamed, type Data, keyOf, linksOf, READS, type Table, tableNamed } from './world.ts';

/** A call's value, or the codes of all the errors that apply to it. */
export type Outcome = { readonly value: unknown } | { readonly codes: readonly string[] };

export class Refusal extends Error {
  readonly codes: readonly string[];

  constructor(codes: readonly string[]) {
    super(codes.join());
    this.codes = codes;
  }
}

/** Answers the grid's calls with PostgreSQL, through a translation that shares no code with the product. */
export class Oracle {
  protected readonly db = new PGlite();
  private tables: readonly Table[] = [];

  async reset(tables: readonly Table[]): Promise<void> {
    this.tables = tables;
    const choices = tables.flatMap(({ columns }) => columns).find(({ values }) => values)?.values ?? [];
    await this.db.exec(`
      set timezone = 'UTC'; drop schema public cascade; create schema public;
      create type choice as enum (${choices.map((choice) => `'${choice}'`).join(', ')});
      ${tables.map((table) => this.createSql(table)).join('\n')}
      ${tables.flatMap((table) => this.foreignKeysSql(table)).join('\n')}`);
  }

  close(): Promise<void> {
    return this.db.close();
  }

  async answer(call: Call): Promise<Outcome> {
    const source = this.sourceOf(tableNamed(this.tables, call.table));
    try {
      return { value: await (READS.includes(call.method) ? this.read(source, call) : this.write(source, call)) };
    } catch (error: any) {
      if (error instanceof Refusal) return { codes: error.codes };
      if (error instanceof Overflow || error.code === '22012') return { codes: ['INVALID_QUERY'] };
      throw error;
    }
  }

  private sourceOf(table: Table): Source {
    return { tables: this.tables, table, alias: table.name };
  }

  private createSql(table: Table): string {
    const columns = table.columns.map((column) => {
      const fallback = column.default === undefined ? '' : `default ${literal(column, column.default)}`;
      const name = quoted(column.name);
      const safe = `constraint "safe ${column.name}" check (abs(${name}) <= ${Number.MAX_SAFE_INTEGER})`;
      return `${name} ${declaredType(column)} ${column.nullable ? '' : 'not null'} ${fallback} ${column.type === 'int' ? safe : ''}`;
    });
    const checks = table.checks.map(
      ({ name, where }) => `constraint ${name} check ${whereSql(this.sourceOf(table), where, true)}`,
    );
    return `create table ${table.name} (${[...columns, ...checks, `primary key (${listed(table.key)})`].join(', ')});`;
  }

  private foreignKeysSql({ name, references }: Table): string[] {
    return references.map(
      ({ to, by, onDelete }) => `create index on ${name} (${listed(by)});
        alter table ${name} add foreign key (${listed(by)}) references ${to}
        on delete ${onDelete === 'cascade' ? 'cascade' : 'no action'} deferrable initially deferred;`,
    );
  }

  private async select({ sql, read }: Selection): Promise<any> {
    const [{ rows }] = await this.db.exec(`select ${sql} as answer`);
    return read(rows[0].answer);
  }

  private async read(source: Source, { method, args }: Call): Promise<unknown> {
    if (method === 'get') return this.get(source, args[0], args[1]);
    if (method === 'getMany') return Promise.all(args[0].map((key: unknown) => this.get(source, key, args[1])));
    if (method === 'aggregate') return this.select(aggregateSql(source, args[0]));
    if (method === 'count') return this.count(source, whereSql(source, args[0].where));
    const query = method === 'page' ? { ...args[0], limit: undefined } : args[0];
    const rows = await this.select(listSql(source, `from ${source.alias} where true`, query));
    if (method !== 'page') return rows;
    if (!(args[0].limit > 0)) throw new Error('a page needs a limit');
    const pages = [rows.splice(0, args[0].limit)];
    while (rows.length > 0) pages.push(rows.splice(0, args[0].limit));
    return pages;
  }

  private async get(source: Source, key: unknown, query?: Data): Promise<Data | undefined> {
    const { sql, read } = rowSql(source, query);
    return (
      (await this.select({ sql: `(select ${sql} from ${source.alias} where ${keySql(source.table, key)})`, read })) ??
      undefined
    );
  }

  private count({ alias }: Source, test: string): Promise<number> {
    return this.select({ sql: `(select count(*) from ${alias} where ${test})`, read: Number });
  }

  private async write(source: Source, { method, args }: Call): Promise<unknown> {
    const { table } = source;
    if (method === 'insert') return this.insert(source, args[0]);
    if (method === 'insertMany' || method === 'putMany') {
      await this.apply(args[0].map((row: Data) => insertSql(table, row, method === 'putMany')));
      return args[0].length;
    }
    if (method === 'updateMany' || method === 'deleteMany') {
      const test = whereSql(source, args[0].where);
      const count = await this.count(source, test);
      await this.apply([changeSql(table, method === 'updateMany' ? args[0].set : undefined, test)]);
      return count;
    }
    const key = method === 'put' || method === 'upsert' ? keyOf(table, args[0]) : args[0];
    const test = keySql(table, key);
    const exists = (await this.count(source, test)) > 0;
    if (method === 'put') await this.apply([insertSql(table, args[0], true)]);
    else if (method === 'upsert')
      await this.apply([exists ? changeSql(table, args[1].update, test) : insertSql(table, args[0], false)]);
    else {
      const required = args[method === 'update' ? 2 : 1]?.if;
      if (goesBack(source, required)) throw new Refusal(['INVALID_QUERY']);
      if (!exists && method === 'delete') return false;
      if (!exists) throw new Refusal(['NOT_FOUND']);
      const condition = whereSql(source, required);
      if ((await this.count(source, all([test, condition]))) === 0) throw new Refusal(['PRECONDITION_FAILED']);
      await this.apply([changeSql(table, method === 'update' ? args[1] : undefined, test)]);
    }
    return method === 'delete' || this.get(source, key);
  }

  private async insert(source: Source, root: Data): Promise<Data> {
    const childrenOf = (table: Table, row: Data) =>
      linksOf(this.tables, table)
        .filter(({ many, name }) => many && name in row)
        .map(({ name, target, pairs }) => {
          const inherited = Object.fromEntries(pairs.map(([own, its]) => [its, row[own]]));
          return { name, target, rows: (row[name] as Data[]).map((child) => ({ ...child, ...inherited })) };
        });
    const statements = (table: Table, row: Data): string[] => [
      insertSql(table, row, false),
      ...childrenOf(table, row).flatMap(({ target, rows }) => rows.flatMap((child) => statements(target, child))),
    ];
    const stored = async (table: Table, row: Data): Promise<Data> => {
      const found = (await this.get(this.sourceOf(table), keyOf(table, row)))!;
      for (const { name, target, rows } of childrenOf(table, row)) {
        found[name] = await Promise.all(rows.map((child) => stored(target, child)));
      }
      return found;
    };
    await this.apply(statements(source.table, root));
    return stored(source.table, root);
  }

  /**
   * Runs the statements as one transaction. A write may break several rules, and either side may name any of them, so
   * a refused one is tried again without each constraint that it broke, and rolled back.
   */
  protected async apply(statements: readonly string[]): Promise<void> {
    const codes: string[] = [];
    const dropped: string[] = [];
    for (;;) {
      try {
        const end = codes.length === 0 ? 'commit' : 'rollback';
        await this.db.exec(['begin', ...dropped, ...statements, 'set constraints all immediate', end].join(';\n'));
        break;
      } catch (error: any) {
        await this.db.exec('rollback');
        codes.push(codeOf(error, statements[0].startsWith('delete')));
        if (!error.constraint) break;
        dropped.push(`alter table ${error.table} drop constraint ${quoted(error.constraint)} cascade`);
      }
    }
    if (codes.length > 0) throw new Refusal(codes);
  }
}

export function codeOf(error: any, isDelete: boolean): string {
  if (error.code === '23505') return 'DUPLICATE_KEY';
  if (error.code === '23503') return isDelete ? 'STILL_REFERENCED' : 'MISSING_REFERENCE';
  if (error.code === '22003' || error.constraint?.startsWith('safe ')) return 'INVALID_ROW';
  if (error.code === '23514') return 'CHECK_FAILED';
  throw error;
}

function keySql(table: Table, key: any): string {
  const value = (name: string) => literal(columnNamed(table, name), table.key.length === 1 ? key : key[name]);
  return all(table.key.map((name) => `${quoted(name)} = ${value(name)}`));
}

function insertSql(table: Table, row: Data, replaces: boolean): string {
  const values = table.columns.map((column) => (column.name in row ? literal(column, row[column.name]) : 'default'));
  const sets = table.columns.map(({ name }) => `${quoted(name)} = excluded.${quoted(name)}`);
  const conflict = replaces ? `on conflict (${listed(table.key)}) do update set ${sets.join(', ')}` : '';
  return `insert into ${table.name} values (${values.join(', ')}) ${conflict}`;
}

/** An update, or without a patch a delete. */
function changeSql(table: Table, patch: Data | undefined, test: string): string {
  if (patch === undefined) return `delete from ${table.name} where ${test}`;
  const sets = Object.entries(patch).map(([name, value]) => {
    const column = columnNamed(table, name);
    const adds = column.type !== 'json' && value?.increment !== undefined;
    return `${quoted(name)} = ${adds ? `${quoted(name)} + ${literal(column, value.increment)}` : literal(column, value)}`;
  });
  return `update ${table.name} set ${sets.join(', ')} where ${test}`;
}
