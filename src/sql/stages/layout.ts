import type { Row } from '../values/value.ts';

/** The slot that says which of its SELECT's sets of inputs a row belongs to. */
export const SEED = 0;

/** Where the rows of one SELECT keep their values. All have every slot, which is null until a stage fills it. */
export class Layout {
  private readonly slots: Map<object | string, number> = new Map();
  private readonly template: Row = [0];

  get width(): number {
    return this.template.length;
  }

  /** Of a column, or of anything else that rows have to carry. Slots are given out only while planning. */
  slotOf(owner: object | string): number {
    if (!this.slots.has(owner)) this.slots.set(owner, this.template.push(null) - 1);
    return this.slots.get(owner)!;
  }

  has(owner: object): boolean {
    return this.slots.has(owner);
  }

  blank(): Row {
    return this.template.slice();
  }
}
