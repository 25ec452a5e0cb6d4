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
  /** Set if the question is only passed on, to the row that the parent refers to. */
  private readonly relay: Join | undefined;

  constructor(store: Store, reference: ReferenceModel, place: number, relay: Join | undefined) {
    this.relay = relay;
    this.reference = reference;
    this.place = place;
    this.parents = store.tables[reference.to.index];
  }

  /** Writes the answers for at most a batch of slots, and returns the memo, which it may have had to widen. */
  fill(parents: Rows, context: Context, from: number, to: number, answers: Answers): Memo {
    const known = this.relay === undefined ? undefined : context.memos[this.relay.place];
    if (known === undefined) return this.ask(parents, context, from, to, answers);
    const memo = known instanceof Int32Array ? widened(answers.memo) : answers.memo;
    relayAnswers(this.relay!.linksOf(parents), known, from, to, memo, answers.base);
    context.work += to - from;
    return memo;
  }

  /** As `fill`, using the batch's arrays. */
  protected abstract ask(parents: Rows, context: Context, from: number, to: number, answers: Answers): Memo;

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

export function widened(memo: Memo): Int32Array {
  return memo instanceof Int32Array ? memo : new Int32Array(memo);
}

function relayAnswers(links: Int32Array, known: Memo, from: number, to: number, memo: Memo, base: number): void {
  let slot = from;
  for (; slot + 3 < to; slot += 4) {
    const at = slot - base;
    memo[at] = known[links[slot]];
    memo[at + 1] = known[links[slot + 1]];
    memo[at + 2] = known[links[slot + 2]];
    memo[at + 3] = known[links[slot + 3]];
  }
  for (; slot < to; slot++) memo[slot - base] = known[links[slot]];
}
