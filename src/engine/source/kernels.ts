import { conjunctsOf } from '../../plan/filters.ts';
import type { Filter } from '../../plan/plan.ts';
import type { TableModel } from '../../schema/model.ts';
import type { Rows } from '../../storage/rows.ts';
import type { Segment } from '../../storage/segment.ts';
import type { Store } from '../../storage/store.ts';
import type { Context, Memo } from '../context.ts';
import type { Groups } from '../groups.ts';
import type { ValidPlan } from '../validate.ts';
import { leavesRow, mayThrow, testOf } from './filters.ts';
import { defineAggregate } from './groups.ts';
import { type MemoSite, MemoSites } from './memo-sites.ts';
import { Program } from './program.ts';

/** Copies the slots whose rows pass from the first `count` of `slots` to `passed`, and returns how many did. */
export type Sieve = (rows: Segment, context: Context, slots: Int32Array, count: number, passed: Int32Array) => number;

/** The loops that a plan runs over batches of rows. */
export interface Kernels {
  /** These read only the row itself, so they need no leave from the gate. */
  readonly ownSieves: readonly Sieve[];
  readonly joinSieves: readonly Sieve[];
  readonly aggregate:
    ((rows: Segment, context: Context, slots: Int32Array, count: number, groups: Groups) => void) | undefined;
  readonly sites: readonly MemoSite[];
  /** One for each of `sites`. */
  readonly fills: readonly ((
    copies: Rows,
    context: Context,
    memo: Memo,
    from: number,
    to: number,
    groups: Groups | undefined,
  ) => void)[];
}

/** A loop with one test runs without branching on it, but each loop has to be compiled. */
const MOST_SIEVES = 6;

export function compileKernels(store: Store, valid: ValidPlan, memoized: ReadonlySet<TableModel>): Kernels {
  const { plan, table } = valid;
  const program = new Program(store, valid.parameters);
  const memos = new MemoSites(memoized);
  const sieve = (filter: Filter): string =>
    program.define(
      'sieve',
      table,
      'slots, count, passed',
      (body, row) => `
        let kept = 0;
        for (let at = 0; at < count; at++) {
          const slot = slots[at];
          passed[kept] = slot;
          kept += ${testOf(body, row, filter, memos)};
        }
        return kept;`,
    );
  const sieves = (filters: readonly Filter[]): string => {
    const rest: Filter[] = filters.length > MOST_SIEVES ? [{ kind: 'and', filters: filters.slice(MOST_SIEVES) }] : [];
    return `[${[...filters.slice(0, MOST_SIEVES), ...rest].map(sieve).join(', ')}]`;
  };
  const terms = conjunctsOf(plan.where);
  const isOwn = (filter: Filter): boolean => !leavesRow(filter) && !mayThrow(filter);
  const exported = `{
    ownSieves: ${sieves(terms.filter(isOwn))},
    joinSieves: ${sieves(terms.filter((filter) => !isOwn(filter)))},
    aggregate: ${plan.kind === 'groups' ? defineAggregate(program, table, plan, memos) : 'undefined'},
    sites: ${program.constant(memos.sites)},
    fills: [${memos.sites.map(({ fill }) => fill).join(', ')}],
  }`;
  return program.link(exported) as Kernels;
}
