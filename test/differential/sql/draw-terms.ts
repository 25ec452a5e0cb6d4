import type { Dice } from '../dice.ts';
import { drawPattern, drawValue } from '../draw-values.ts';
import { literal, quoted } from '../sql-values.ts';
import type { Column, Data, Table } from '../world.ts';
import type { Texts } from './answers.ts';

/** A table in FROM. */
export interface Used {
  readonly table: Table;
  readonly alias: string;
}

/** An expression, with a column whose values resemble its own. */
export interface Term {
  readonly sql: string;
  readonly like: Column;
  readonly table: Table;
}

const EXACT = ['int', 'bigint', 'decimal'];
const COMPARISONS = ['=', '=', '<>', '<', '<=', '>', '>='];

export const familyOf = ({ type }: Column) => (EXACT.includes(type) ? 'exact' : type === 'id' ? 'text' : type);

/** Draws expressions that cannot fail, since which rows an expression meets is each database's own choice. */
export class TermDrawer {
  private readonly parameters: Texts = [];
  protected readonly dice: Dice;
  protected readonly stored: ReadonlyMap<string, Data[]>;

  constructor(dice: Dice, stored: ReadonlyMap<string, Data[]>) {
    this.dice = dice;
    this.stored = stored;
  }

  /** Numbers the parameters that the statement has kept, of all that were drawn. */
  bound(sql: string): [sql: string, parameters: Texts] {
    const kept = [...new Set(sql.match(/\$\d+/g))];
    return [
      sql.replace(/\$\d+/g, (name) => `$${kept.indexOf(name) + 1}`),
      kept.map((name) => this.parameters[Number(name.slice(1)) - 1]),
    ];
  }

  columns(scope: readonly Used[], family?: string): Term[] {
    return scope.flatMap(({ table, alias }) =>
      table.columns
        .filter((like) => like.type !== 'json' && familyOf(like) === (family ?? familyOf(like)))
        .map((like) => ({ sql: `${alias}.${quoted(like.name)}`, like, table })),
    );
  }

  /** Often one that is stored. */
  constant({ like, table }: Term, mayBeNull = true): string {
    const { dice } = this;
    const stored = dice.pick(this.stored.get(table.name)!)?.[like.name];
    const isOther = familyOf(like) === 'exact' && mayBeNull && dice.chance(0.15);
    const typed: Column = isOther ? { ...like, type: 'decimal', precision: 5, scale: 3 } : like;
    const usual =
      !isOther && stored !== undefined && stored !== null && dice.chance(0.7) ? stored : drawValue(dice, typed, 8);
    const [, text, type] = /^(.*)::(\w+)$/s.exec(literal(typed, mayBeNull && dice.chance(0.04) ? null : usual))!;
    const cast = like.type === 'enum' ? '' : `::${type}`;
    if (!dice.chance(0.3)) return text + cast;
    return `$${this.parameters.push(text === 'null' ? null : text.slice(1, -1).replaceAll("''", "'"))}${cast}`;
  }

  term(scope: readonly Used[], depth: number, family?: string): Term {
    const { dice } = this;
    const base = dice.pick(this.columns(scope, family));
    if (depth === 0 || dice.chance(0.5)) return base;
    const other = () => (dice.chance(0.5) ? this.constant(base) : this.term(scope, depth - 1, familyOf(base.like)).sql);
    const forms = [
      () =>
        `case when ${this.test(scope, depth - 1)} then ${base.sql} ${dice.chance(0.8) ? `else ${other()}` : ''} end`,
      () => `coalesce(${base.sql}, ${other()})`,
      () => `nullif(${base.sql}, ${other()})`,
      () => `greatest(${base.sql}, ${other()})`,
      ...this.formsOf(base, other),
    ];
    return { ...base, sql: `(${dice.pick(forms)()})` };
  }

  test(scope: readonly Used[], depth: number): string {
    const { dice } = this;
    if (depth > 0 && dice.chance(0.4)) {
      const inner = () => this.test(scope, depth - 1);
      return dice.pick([
        () => `(${inner()} and ${inner()})`,
        () => `(${inner()} or ${inner()})`,
        () => `(not ${inner()})`,
        () => `(${inner()} is ${dice.pick(['true', 'not true', 'false', 'unknown'])})`,
      ])();
    }
    const term = this.term(scope, Math.min(depth, 1));
    const { sql, like } = term;
    const not = dice.pick(['', 'not ']);
    const peer = () => this.term(scope, 0, familyOf(like)).sql;
    const forms = [
      () => `${sql} ${dice.pick(COMPARISONS)} ${this.constant(term)}`,
      () => `${this.constant(term)} ${dice.pick(COMPARISONS)} ${sql}`,
      () => `${sql} ${dice.pick(COMPARISONS)} ${peer()}`,
      () => `${sql} is ${not}null`,
      () => `${sql} ${not}in (${dice.times(1, 4, () => this.constant(term)).join(', ')})`,
      () => `${sql} ${not}between ${this.constant(term)} and ${this.constant(term)}`,
      () => `${sql} is ${not}distinct from ${dice.chance(0.5) ? peer() : this.constant(term)}`,
    ];
    if (familyOf(like) === 'text') forms.push(() => `${sql} ${not}like '${drawPattern(dice)}'`);
    if (like.type === 'boolean') forms.push(() => sql);
    if (like.type === 'date')
      forms.push(() => `${sql} ${dice.pick(COMPARISONS)} timestamp '2024-01-11 ${dice.pick(['00', '12'])}:00'`);
    if (like.type === 'timestamp') forms.push(() => `${sql}::date ${dice.pick(COMPARISONS)} '2024-03-31'`);
    return `(${dice.pick(forms)()})`;
  }

  /** Values that are equal may be shown differently, and either may stand for both. */
  canonical({ sql, like }: Term): string {
    if (like.type === 'float') return `(${sql} + 0)`;
    return familyOf(like) === 'exact' && sql.startsWith('(') ? `trim_scale(${sql}::numeric)` : sql;
  }

  aggregate(scope: readonly Used[]): string {
    const { dice } = this;
    const term = this.term(scope, 1);
    const family = familyOf(term.like);
    const forms = [() => 'count(*)', () => `count(${term.sql})`, () => `count(distinct ${term.sql})`];
    if (!['uuid', 'boolean'].includes(family))
      forms.push(() => `${dice.pick(['min', 'max'])}(${this.canonical(term)})`);
    if (family === 'boolean') forms.push(() => `${dice.pick(['bool_and', 'bool_or'])}(${term.sql})`);
    if (family === 'text') forms.push(() => `string_agg(${term.sql}, ',' order by ${term.sql})`);
    if (family === 'exact') {
      const sum = () => `${dice.pick(['sum', 'sum', 'avg', 'var_pop'])}(${term.sql})`;
      forms.push(sum, sum, sum, () => `sum(distinct ${this.canonical(term)})`);
    }
    return dice.pick(forms)() + (dice.chance(0.2) ? ` filter (where ${this.test(scope, 0)})` : '');
  }

  private formsOf({ sql, like }: Term, other: () => string): (() => string)[] {
    const { dice } = this;
    switch (familyOf(like)) {
      case 'exact':
        return [
          () => `${sql}::numeric ${dice.pick(['+', '-', '*'])} ${other()}`,
          () => `${sql}::numeric ${dice.pick(['/', '%'])} nullif(${other()}, 0)`,
          () => `round(${sql}::numeric, ${dice.between(-1, 3)})`,
          () => (like.wild ? `${sql} / 7` : `${sql} * 3 - ${sql} / 2`),
        ];
      case 'text':
        return [
          () => `${sql} || ${other()}`,
          () => `substr(${sql}, ${dice.between(0, 2)}, 2)`,
          () => `reverse(${sql})`,
        ];
      case 'timestamp':
        return [() => `date_trunc('${dice.pick(['year', 'month', 'week', 'day', 'hour'])}', ${sql})`];
      case 'date':
        return like.wild ? [] : [() => `${sql} + ${dice.between(-40, 40)}`, () => `date_trunc('month', ${sql})::date`];
      default:
        return [];
    }
  }
}
