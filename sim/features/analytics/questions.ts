import type { AnalyticsReads, Grid } from '../../../src/client/api.ts';
import type { TableModel } from '../../../src/schema/model.ts';
import type { Row, Table } from '../../workload/tables.ts';
import type { Dice } from '../../world/dice.ts';
import { drawQuery, keyText, type Shown, type State } from '../live/queries.ts';

type Reader = AnalyticsReads<Grid['tables']>;

/** A read, beside what it should give in any state. */
export interface Question {
  readonly text: string;
  ask(reader: Reader, options: { readonly timeoutMs?: number }): Promise<unknown>;
  answerIn(state: State): unknown;
}

/** With filters, joins, orders and groups over one of the simulator's own kind of tables. */
export function drawnQuestion(shapeSeed: number, dice: Dice, tables: readonly Table[]): Question {
  const { table, isAggregate, options, resultIn } = drawQuery(shapeSeed, dice, tables);
  return {
    text: `${table.name} ${JSON.stringify(options)}`,
    async ask({ tables: { [table.name]: reads } }, call) {
      const query = { ...options, ...call } as never;
      return isAggregate ? sorted(await reads.aggregate(query), ['group']) : reads.find(query);
    },
    answerIn: (state) => (isAggregate ? sorted(resultIn(state), ['group']) : resultIn(state)),
  };
}

/** All of any table's rows with their parents, or one of them by its key. */
export function wholeQuestion(
  model: TableModel,
  tables: readonly Table[],
  row: Row | undefined,
  streams: boolean,
): Question {
  const named = ({ name }: TableModel): Table => tables.find((each) => each.name === name)!;
  const { name, key } = named(model);
  const references = model.references.filter(({ to }) => named(to) !== undefined);
  const joins = Object.fromEntries(references.map((reference) => [reference.name, true]));
  const joined = (own: Row, state: State): Shown => {
    const parents = references.map((reference) => {
      const by = reference.columns.map((column) => model.columns[column].name);
      return [reference.name, state.get(named(reference.to))!.get(keyText(by, own)) ?? null];
    });
    return { ...own, ...Object.fromEntries(parents) };
  };
  return {
    text: row === undefined ? `all of ${name}` : `${name} ${keyText(key, row)}`,
    async ask({ tables: { [name]: reads } }, call) {
      const query = { with: joins, ...call };
      if (row !== undefined) {
        const given = key.length === 1 ? row[key[0]] : Object.fromEntries(key.map((column) => [column, row[column]]));
        return [await reads.get(given, query)].filter((found) => found !== undefined);
      }
      if (!streams) return sorted(await reads.find(query), key);
      const rows: Shown[] = [];
      for await (const each of reads.scan(query)) rows.push(each);
      return sorted(rows, key);
    },
    answerIn(state) {
      const rows = [...state.get(named(model))!].filter(([text]) => row === undefined || text === keyText(key, row));
      return sorted(
        rows.map(([, own]) => joined(own, state)),
        key,
      );
    },
  };
}

export function sqlQuestion(table: Table): Question {
  return {
    text: `the total of ${table.name}`,
    ask: async ({ sql }, call) => {
      const [{ rows, total }] = await sql(
        `select count(*) as rows, coalesce(sum(n), 0) as total from "${table.name}"`,
        [],
        call,
      );
      return [Number(rows), Number(total)];
    },
    answerIn(state) {
      const rows = [...state.get(table)!.values()];
      return [rows.length, rows.reduce((total, { n }) => total + (n as number), 0)];
    },
  };
}

/** One after another, in a snapshot. */
export function together(questions: readonly Question[], grid: Grid): Question {
  return {
    text: questions.map(({ text }) => text).join(' and '),
    ask: (_, call) =>
      grid.analytics.snapshot(async (snapshot) => {
        const answers: unknown[] = [];
        for (const question of questions) answers.push(await question.ask(snapshot, {}));
        return answers;
      }, call),
    answerIn: (state) => questions.map((question) => question.answerIn(state)),
  };
}

function sorted(rows: readonly Shown[], columns: readonly string[]): Shown[] {
  return rows.toSorted((left, right) => (keyText(columns, left) < keyText(columns, right) ? -1 : 1));
}
