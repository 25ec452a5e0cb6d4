import { sum } from '../../base/sum.ts';
import type { GroupsPlan, RowsPlan } from '../../plan/plan.ts';
import type { TableModel } from '../../schema/model.ts';
import { readGroups } from '../../wire/groups/columns.ts';
import type { Budget, Reads, Statement, WriteFilter } from '../cluster-link.ts';
import { RAW_FIELDS } from '../reads/raw-fields.ts';
import type { RawRow } from '../reads/raw-rows.ts';
import { copyAnswer, recordReader } from '../reads/records.ts';
import type { Selection } from '../writes/selection.ts';
import { type Query } from './queries.ts';
import { checkSize } from './row-cache.ts';

/** If a node has this many rows, all are counted before they are fetched, so that too many are refused quickly. */
const MANY_ROWS = 16_384;

export interface Listed {
  readonly answers: readonly Uint8Array[];
  readonly rows: readonly RawRow[][];
}

interface Statements {
  readonly first: { readonly plan: RowsPlan };
  readonly count: { readonly plan: GroupsPlan };
  readonly all: { readonly plan: RowsPlan };
}

const known: WeakMap<Statement, Statements> = new WeakMap();

/** The whole rows that pass a filter, for a transaction that already holds `held` others. */
export function listingQuery(table: TableModel, selection: Selection, version: number, held: number): Query<Listed> {
  const { filter, partitions } = selection;
  const { first, all } = statementsOf(table, filter);
  const read = recordReader<[RawRow[]]>(all.plan.fields);
  const listedIn = (answers: Uint8Array[]): Listed => ({
    answers,
    rows: answers.map((answer) => read(answer, 0, answer.length)[0]),
  });
  return {
    statement: all,
    partitions,
    version,
    async ask(reads, budget) {
      const listed = listedIn(await reads.read(first, partitions, [...filter.params, MANY_ROWS], copyAnswer, budget));
      if (listed.rows.every(({ length }) => length < MANY_ROWS)) return listed;
      checkSize(held + (await countRows(reads, table, selection, budget)), 0);
      return listedIn(await reads.read(all, partitions, filter.params, copyAnswer, budget));
    },
    bytesOf: ({ answers }) => answers,
    isRange: true,
  };
}

export async function countRows(
  reads: Pick<Reads, 'read'>,
  table: TableModel,
  { filter, partitions }: Selection,
  budget: Budget,
): Promise<number> {
  const answers = await reads.read(statementsOf(table, filter).count, partitions, filter.params, readGroups, budget);
  return sum((answers as number[][][]).flat(2));
}

function statementsOf(table: TableModel, { statement, params }: WriteFilter): Statements {
  let statements = known.get(statement);
  if (statements === undefined) {
    const { where } = statement.plan;
    const plan: RowsPlan = { kind: 'rows', table: table.index, where, orderBy: [], fields: RAW_FIELDS };
    statements = {
      first: { plan: { ...plan, limit: params.length } },
      count: { plan: { kind: 'groups', table: table.index, where, groupBy: [], measures: [{ kind: 'count' }] } },
      all: { plan },
    };
    known.set(statement, statements);
  }
  return statements;
}
