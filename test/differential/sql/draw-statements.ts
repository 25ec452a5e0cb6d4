import type { Dice } from '../dice.ts';
import { listed, quoted } from '../sql-values.ts';
import { columnNamed, type Data, type Link, linksOf, type Table } from '../world.ts';
import { familyOf, type Term, TermDrawer, type Used } from './draw-terms.ts';

interface From {
  readonly sql: string;
  readonly used: Used[];
  readonly tests: string[];
}

export class StatementDrawer extends TermDrawer {
  private readonly tables: readonly Table[];
  private readonly mostJoins: number;
  private aliases = 0;
  private subqueries = 2;

  constructor(dice: Dice, tables: readonly Table[], stored: ReadonlyMap<string, Data[]>, mostJoins: number) {
    super(dice, stored);
    this.tables = tables;
    this.mostJoins = mostJoins;
  }

  query(): string {
    const { dice } = this;
    const from = this.from(this.mostJoins);
    const { used } = from;
    const keys = () => dice.times(1, 3, () => this.key(used));
    return dice.pick([
      () => `select ${dice.times(1, 4, () => this.output(used)).join(', ')} ${this.body(from)}`,
      () => this.sorted(keys(), (list) => `select ${dice.chance(0.3) ? 'distinct' : ''} ${list} ${this.body(from)}`),
      () => `select ${dice.times(1, 3, () => this.aggregate(used)).join(', ')} ${this.body(from)}`,
      () => this.grouped(from),
      () => this.grouped(from),
      () => `with g as (${this.grouped(from)}) select count(*), (select count(distinct k0) from g) from g`,
      () => this.compound(from),
      () => this.byKey(from),
    ])();
  }

  /** It names no column that decides a row's place or what it refers to. */
  write(): { table: Table; sql: string } {
    const { dice } = this;
    const table = dice.pick(this.tables);
    const used = [{ table, alias: table.name }];
    const free = this.columns(used).filter(({ like }) => !like.identifying);
    const where = `where ${this.condition(used)} and ${this.test(used, 1)}`;
    const returning = `returning ${listed(table.key)}`;
    if (free.length === 0 || dice.chance(0.15))
      return { table, sql: `delete from ${table.name} ${where} ${returning}` };
    const target = dice.pick(free);
    const name = quoted(target.like.name);
    const value = dice.chance(0.5)
      ? this.constant(target, false)
      : `(select o.${name} from ${table.name} o order by ${listed(table.key)} limit 1)`;
    if (dice.chance(0.7))
      return {
        table,
        sql: `update ${table.name} set ${name} = ${value} ${where} ${returning}, ${this.canonical(target)}`,
      };
    const action = dice.chance(0.3) ? 'nothing' : `update set ${name} = ${value} where ${this.test(used, 0)}`;
    return {
      table,
      sql: `insert into ${table.name} select * from ${table.name} ${where} on conflict (${listed(table.key)}) do ${action} ${returning}`,
    };
  }

  private use(table: Table): Used {
    return { table, alias: `t${this.aliases++}` };
  }

  /** Some links skip a table whose key holds the reference. */
  private linkFrom({ table }: Used): Link {
    const { dice, tables } = this;
    const link = dice.pick(linksOf(tables, table));
    if (link === undefined)
      return { name: '', many: false, target: table, pairs: table.key.map((name) => [name, name]) };
    const own = new Map(link.pairs.map(([mine, its]) => [its, mine]));
    const onward = linksOf(tables, link.target).filter(({ pairs }) => pairs.every(([name]) => own.has(name)));
    if (onward.length === 0 || dice.chance(0.7)) return link;
    const next = dice.pick(onward);
    return { ...next, pairs: next.pairs.map(([name, its]) => [own.get(name)!, its]) };
  }

  private joining(scope: readonly Used[]): { next: Used; on: string; pairs: string[][] } {
    const from = this.dice.pick(scope);
    const link = this.linkFrom(from);
    const next = this.use(link.target);
    const pairs = link.pairs.map(([own, its]) => [`${from.alias}.${quoted(own)}`, `${next.alias}.${quoted(its)}`]);
    return {
      next,
      pairs,
      on: pairs.map((pair) => (this.dice.chance(0.5) ? pair : pair.toReversed()).join(' = ')).join(' and '),
    };
  }

  private named({ table, alias }: Used): string {
    if (this.dice.chance(0.85)) return `${table.name} ${alias}`;
    const inner = this.use(table);
    const ending = this.dice.chance(0.3) ? `order by ${listed(table.key)} limit 7` : '';
    return `(select * from ${table.name} ${inner.alias} where ${this.test([inner], 0)} ${ending}) ${alias}`;
  }

  private from(mostJoins: number): From {
    const { dice } = this;
    const used = [this.use(dice.pick(this.tables))];
    const tests: string[] = [];
    let sql = this.named(used[0]);
    for (let left = dice.between(0, mostJoins); left > 0; left--) {
      const { next, on } = this.joining(used);
      used.push(next);
      const kind = dice.pick(['', '', 'cross', 'left', 'left', 'left', 'right']);
      const more = dice.chance(0.3) ? ` and ${this.test(dice.chance(0.6) ? [next] : used, 1)}` : '';
      if (kind === 'cross') tests.push(on);
      sql += ` ${kind} join ${this.named(next)} ${kind === 'cross' ? '' : `on ${on}${more}`}`;
    }
    return { sql, used, tests };
  }

  private body({ sql, used, tests }: From): string {
    const all = [...tests, ...this.dice.times(0, 2, () => this.condition(used))];
    return `from ${sql} ${all.length > 0 ? `where ${all.join(' and ')}` : ''}`;
  }

  private condition(scope: readonly Used[]): string {
    const { dice } = this;
    if (dice.chance(0.6) || this.subqueries-- <= 0) return this.test(scope, 2);
    const { next, on, pairs } = this.joining(scope);
    const not = dice.pick(['', '', 'not ']);
    const from = `from ${this.named(next)}`;
    const test = () => (dice.chance(0.3) ? 'true' : this.condition(dice.chance(0.5) ? [next] : [next, ...scope]));
    const [outer, inner] = [0, 1].map((side) => pairs.map((pair) => pair[side]).join(', '));
    const term = this.term([next], 0);
    const peer = dice.pick(this.columns(scope, familyOf(term.like)))?.sql;
    const sum = () => `${familyOf(term.like) === 'exact' ? 'sum' : 'count'}(${term.sql})`;
    const subquery = dice.pick([
      () => `${not}exists (select ${from} where ${on} and ${test()})`,
      () => `${not}exists (select ${from} where ${on} and ${test()})`,
      () => `(${outer}) ${not}in (select ${inner} ${from} where ${test()})`,
      () => `(${outer}) ${not}in (select ${inner} ${from} where ${test()} group by ${inner} having ${sum()} > 1)`,
      () =>
        `(select ${dice.chance(0.5) ? 'count(*)' : sum()} ${from} where ${on} and ${test()}) ${dice.pick(['=', '<', '>'])} ${dice.between(0, 2)}`,
      () =>
        `${peer ?? this.constant(term)} ${dice.pick(['= any', '<> all', '< any', '>= all'])} (select ${term.sql} ${from} where ${dice.chance(0.5) ? on : test()})`,
    ])();
    return dice.chance(0.2) ? `(${subquery} or ${this.test(scope, 0)})` : `(${subquery})`;
  }

  private output(scope: readonly Used[]): string {
    const { dice } = this;
    if (dice.chance(0.75)) {
      const term = this.term(scope, 2);
      return term.sql.includes('greatest') ? this.canonical(term) : term.sql;
    }
    if (dice.chance(0.3)) return this.condition(scope);
    const { next, on } = this.joining(scope);
    const from = `from ${this.named(next)} where ${on}`;
    return dice.chance(0.6)
      ? `(select ${this.aggregate([next])} ${from})`
      : `(select ${this.key([next])} ${from} order by 1 limit 1)`;
  }

  private key(scope: readonly Used[]): string {
    const term = this.term(scope, 1);
    const isDated = ['date', 'timestamp'].includes(term.like.type) && this.dice.chance(0.5);
    return isDated
      ? `extract(${this.dice.pick(['year', 'month', 'dow', 'week'])} from ${term.sql})`
      : this.canonical(term);
  }

  /** It sorts by every output, so that ties cannot show. */
  private sorted(keys: readonly string[], select: (list: string) => string): string {
    const { dice } = this;
    const order = keys.map(
      (_, at) => `${at + 1} ${dice.pick(['', 'desc'])} ${dice.pick(['', '', '', 'nulls first', 'nulls last'])}`,
    );
    const limit = dice.chance(0.7) ? `limit ${dice.between(0, 9)} ${dice.chance(0.3) ? 'offset 2' : ''}` : '';
    return `${select(keys.map((key, at) => `${key} as k${at}`).join(', '))} order by ${order.join(', ')} ${limit}`;
  }

  private grouped(from: From): string {
    const { dice } = this;
    const keys = dice.times(1, 3, () => this.key(from.used));
    const aggregates = dice.times(0, 3, () => this.aggregate(from.used));
    const having = dice.chance(0.2) ? 'having count(*) > 1' : '';
    return this.sorted(
      keys,
      (list) =>
        `select ${[list, ...aggregates].join(', ')} ${this.body(from)} group by ${keys.map((_, at) => at + 1).join()} ${having}`,
    );
  }

  private compound(from: From): string {
    const { dice } = this;
    const term = this.term(from.used, 0);
    const other = this.use(term.table);
    const side = ({ sql, like }: Term) =>
      familyOf(like) === 'exact' ? `trim_scale(${sql}::numeric)` : this.canonical({ ...term, sql });
    const right = `select ${side(this.term([other], 0, familyOf(term.like)))} ${this.body({ sql: this.named(other), used: [other], tests: [] })}`;
    return `select ${side(term)} ${this.body(from)} ${dice.pick(['union', 'intersect', 'except'])} ${dice.pick(['', 'all'])} ${right}`;
  }

  private byKey(from: From): string {
    const [{ table, alias }] = from.used;
    const tests = table.key.map(
      (name) => `${alias}.${quoted(name)} = ${this.constant({ sql: '', like: columnNamed(table, name), table })}`,
    );
    return `select * ${this.body({ ...from, tests: [...from.tests, ...tests] })}`;
  }
}
