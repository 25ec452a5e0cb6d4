const SMALLEST = 4;
/** An emptied queue gives back any more room than this. */
const RETAINED = 1024;

/** A first-in, first-out list in a ring, which allocates nothing while its length holds steady. */
export class Queue<T> {
  length: number = 0;
  private items: (T | undefined)[] = emptyRing(SMALLEST);
  private head: number = 0;

  push(item: T): void {
    if (this.length === this.items.length) {
      this.items = [...this, ...emptyRing(this.length)];
      this.head = 0;
    }
    this.items[(this.head + this.length++) & (this.items.length - 1)] = item;
  }

  peek(): T | undefined {
    return this.items[this.head];
  }

  shift(): T | undefined {
    if (this.length === 0) return undefined;
    const item = this.items[this.head];
    this.items[this.head] = undefined;
    this.head = (this.head + 1) & (this.items.length - 1);
    if (--this.length === 0 && this.items.length > RETAINED) {
      this.items = emptyRing(SMALLEST);
      this.head = 0;
    }
    return item;
  }

  *[Symbol.iterator](): Iterator<T> {
    for (let at = 0; at < this.length; at++) yield this.items[(this.head + at) & (this.items.length - 1)]!;
  }
}

function emptyRing(length: number): undefined[] {
  return Array.from<undefined>({ length });
}
