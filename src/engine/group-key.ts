import type { ReferenceModel } from '../schema/model.ts';
import type { Rows } from '../storage/rows.ts';
import type { Store } from '../storage/store.ts';
import {
  BATCH_ROWS,
  CODES,
  followLinks,
  keepSlots,
  lookUpCodes,
  restoreBatch,
  selectRange,
  setBatchAside,
  SLOTS,
} from './batch.ts';
import type { Context, Memo } from './context.ts';
import { type Answers, Join, widened } from './join.ts';

const SCRATCH = new Int32Array(BATCH_ROWS);
const BYTE_CODES = 256;

export interface GroupKey {
  /** Sets `CODES` for the batch, which it leaves as it is. */
  readonly encode: (rows: Rows, context: Context, count: number) => void;
}

/** A key that is read from a referenced row. It answers with the key's code. */
export class KeyJoin extends Join implements GroupKey {
  /** If set, no row gets to its key unless its parent passes this. */
  filter: Join | undefined = undefined;
  /** Among the plan's keys. */
  private readonly position: number;
  private readonly onward: GroupKey;

  constructor(store: Store, reference: ReferenceModel, place: number, position: number, onward: GroupKey) {
    super(store, reference, place, onward instanceof KeyJoin ? onward : undefined);
    this.position = position;
    this.onward = onward;
  }

  encode(rows: Rows, context: Context, count: number): void {
    const answers = this.answersFor(rows, context, count);
    context.work += count;
    if (answers !== undefined) return lookUpCodes(count, this.linksOf(rows), answers.memo, answers.base);
    const saved = setBatchAside(count);
    followLinks(count, this.linksOf(rows));
    this.onward.encode(this.parentsOf(rows), context, count);
    restoreBatch(saved, count);
  }

  protected ask(parents: Rows, context: Context, from: number, to: number, { memo, base }: Answers): Memo {
    const mask = this.filter && context.memos[this.filter.place];
    const selected = selectRange(from, to);
    const count = mask === undefined ? selected : keepSlots(selected, (slot) => mask[slot] === 1);
    this.onward.encode(parents, context, count);
    const wide = context.dictionaries[this.position].end <= BYTE_CODES ? memo : widened(memo);
    if (count === selected) wide.set(CODES.subarray(0, count), from - base);
    else for (let at = 0; at < count; at++) wide[SLOTS[at] - base] = CODES[at];
    return wide;
  }

  protected get scratch(): Memo {
    return SCRATCH;
  }
}
