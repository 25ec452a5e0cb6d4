import { typeOf } from '../plan/expression-type.ts';
import type { GroupsPlan, Measure } from '../plan/plan.ts';
import { cellKey, tupleKey } from '../plan/tuple-key.ts';
import type { Cell, Cells } from '../schema/cell.ts';
import type { TableModel } from '../schema/model.ts';
import { type Item, WHOLE_GROUP } from '../wire/live.ts';
import { Count, ExactSum, Extreme, FloatSum, type Tally } from './tallies.ts';

const CELL_BYTES = 9;

export function bytesOf(cells: Cells | undefined): number {
  let bytes = 0;
  for (const cell of cells ?? []) {
    bytes += typeof cell === 'string' || cell instanceof Uint8Array ? CELL_BYTES + cell.length : CELL_BYTES;
  }
  return bytes;
}

/** A view's result on this node as its subscribers have it. Roots' changes reach it in the order of their stamps. */
export class Output {
  readonly items: Map<number, Item> = new Map();
  /** About what `items` take on the wire. */
  bytes: number = 0;
  private changed: Map<number, Item | null> | undefined = undefined;

  /** `before` and `after` are what the evaluator gave for the root. */
  apply(place: number, _before: Cells | undefined, after: Cells | undefined): void {
    this.set(place, after);
  }

  /** What has changed since it was last asked. */
  take(): ReadonlyMap<number, Item | null> | undefined {
    const { changed } = this;
    this.changed = undefined;
    return changed;
  }

  protected set(id: number, item: Item | undefined): void {
    this.bytes += bytesOf(item) - bytesOf(this.items.get(id));
    if (item === undefined) this.items.delete(id);
    else this.items.set(id, item);
    (this.changed ??= new Map()).set(id, item ?? null);
  }
}

interface Group {
  readonly id: number;
  readonly key: unknown;
  readonly cells: Cells;
  readonly tallies: readonly Tally[];
  size: number;
}

export class GroupsOutput extends Output {
  private readonly width: number;
  private readonly newTallies: readonly ((cells: Cells) => Tally)[];
  private readonly groups: Map<unknown, Group> = new Map();
  private readonly stale: Set<Group> = new Set();
  private ids: number = 0;

  constructor(table: TableModel, { groupBy, measures }: GroupsPlan) {
    super();
    this.width = groupBy.length;
    this.newTallies = measures.map((measure, at) => this.tallyMaker(table, measure, at));
  }

  override apply(_place: number, before: Cells | undefined, after: Cells | undefined): void {
    if (after !== undefined) this.add(after, 1);
    if (before !== undefined) this.add(before, -1);
  }

  override take(): ReadonlyMap<number, Item | null> | undefined {
    for (const { id, key, cells, tallies, size } of this.stale) {
      if (size === 0) this.groups.delete(key);
      this.set(id, size === 0 ? undefined : [WHOLE_GROUP, ...cells, ...tallies.map(({ result }) => result)]);
    }
    this.stale.clear();
    return super.take();
  }

  private add(root: Cells, sign: 1 | -1): void {
    const { width } = this;
    const key = tupleKey(root, 0, width);
    let group = this.groups.get(key);
    if (group === undefined) {
      const cells = root.slice(0, width);
      group = { id: this.ids++, key, cells, tallies: this.newTallies.map((make) => make(cells)), size: 0 };
      this.groups.set(key, group);
    }
    group.size += sign;
    for (let at = width; at < root.length; at++) if (root[at] !== null) group.tallies[at - width].add(root[at], sign);
    this.stale.add(group);
  }

  private tallyMaker(table: TableModel, { kind, of }: Measure, at: number): (cells: Cells) => Tally {
    if (kind === 'count') return () => new Count();
    if (kind === 'min' || kind === 'max') return () => new Extreme(kind);
    if (kind === 'distinct') return (cells) => this.distinctValues([at, ...cells]);
    return typeOf(table, of!).kind === 'float' ? () => new FloatSum() : () => new ExactSum();
  }

  /** Each value is an item of its own, since only the client can tell whether another node has it too. */
  private distinctValues(start: Cells): Tally {
    const values = new Map<unknown, { readonly id: number; count: number }>();
    const add = (input: Cell, sign: 1 | -1): void => {
      const key = cellKey(input);
      const known = values.get(key);
      if (known === undefined) {
        values.set(key, { id: this.ids, count: 1 });
        this.set(this.ids++, [...start, input]);
      } else if ((known.count += sign) === 0) {
        values.delete(key);
        this.set(known.id, undefined);
      }
    };
    return { add, result: null };
  }
}
