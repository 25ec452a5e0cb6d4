import type { ReferenceModel } from '../schema/model.ts';
import type { Rows } from '../storage/rows.ts';
import type { Segment } from '../storage/segment.ts';
import type { Store, TableStore } from '../storage/store.ts';
import { linkedRange, restoreBatch, setBatchAside } from './batch.ts';
import type { Context, Memo } from './context.ts';
import { emptySegment } from './source/program.ts';

/** A memo for one batch pays when it spares at least this many rows. */
const LEAST_SAVING = 16;

/** A memo and the slot at which it starts. */
export interface Answers {
  readonly memo: Memo;
  readonly base: number;
}

/**
 * A question about the row that a reference leads to, whose answer is a small number: 0 for a null reference. Many
 * rows share a parent, so it is asked once for each slot in a range. Such a slot may be free, or a copy that is stale
 * or has only its key, so asking must not throw; and only rows that are admitted ever look their answer up.
 */
export abstract class Join {
  readonly reference: ReferenceModel;
  /** In `Context.memos`. */
  readonly place: number;
  private readonly parents: TableStore;

  constructor(store: Store, reference: ReferenceModel, place: number) {
    this.reference = reference;
    this.place = place;
    this.parents = store.tables[reference.to.index];
  }

  /** Writes the answers for at most a batch of slots, and returns the memo, which it may have had to widen. */
  abstract fill(parents: Rows, context: Context, from: number, to: number, answers: Answers): Memo;

  /** What a batch's answers are put in. They are looked up at once, so all joins of a kind share it. */
  protected abstract get scratch(): Memo;

  linksOf(rows: Rows): Int32Array {
    return rows.links[this.reference.index].values;
  }

  parentsOf(rows: Rows): Rows {
    const { table, copies, segments } = this.parents;
    return table.kind === 'dimension' ? copies : (segments[(rows as Segment).partition] ?? emptySegment(table));
  }

  /** Answers that cover the batch's links: the run's, or new ones if its parents are few and close together. */
  answersFor(rows: Rows, context: Context, count: number): Answers | undefined {
    const memo = context.memos[this.place];
    if (memo !== undefined) return { memo, base: 0 };
    const most = count - LEAST_SAVING;
    if (most <= 0) return undefined;
    const parents = this.parentsOf(rows);
    const range = parents.end <= most ? [0, parents.end] : linkedRange(count, this.linksOf(rows), most);
    if (range === undefined) return undefined;
    const answers = { memo: this.scratch, base: range[0] };
    const saved = setBatchAside(count);
    this.fill(parents, context, range[0], range[1], answers);
    restoreBatch(saved, count);
    return answers;
  }
}
