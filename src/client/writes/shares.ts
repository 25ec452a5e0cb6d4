import { parentsFirst, runsOf } from '../../base/parents-first.ts';
import { tupleKey } from '../../plan/tuple-key.ts';
import { type Cells, pickCells } from '../../schema/cell.ts';
import { KeyFailure } from '../../wire/key-failure.ts';
import { RowFailure } from '../link/call-error.ts';
import { JOINT_ROWS } from './bulk-run.ts';
import { Batches, type Level } from './nesting.ts';

/** Some rows of a bulk call that are stored in one go, and their positions in its input. */
export class Share {
  readonly rows: Batches;
  readonly positions: number[];
  readonly partitions: Set<number> = new Set();
  private readonly level: Level;

  constructor(level: Level, positions: number[] = []) {
    this.positions = positions;
    this.level = level;
    this.rows = new Batches(level);
  }

  absorb(other: Share): void {
    this.rows.absorb(other.rows);
    for (const position of other.positions) this.positions.push(position);
    for (const partition of other.partitions) this.partitions.add(partition);
  }

  /** The position of the row that an error blames, if it blames one of these. */
  blame(error: unknown): number | undefined {
    if (error instanceof RowFailure) return this.positions[error.offender];
    const { table } = this.level.view;
    if (!(error instanceof KeyFailure) || error.table !== table.index) return undefined;
    const key = tupleKey(error.key, 0, error.key.length);
    return this.positions[this.rows.top.findLastIndex((row) => keyAt(row, table.key) === key)];
  }
}

interface KeyRows {
  readonly share: Share;
  /** Into the share. Where a key is given more than once, the last row's references count. */
  readonly places: number[];
}

/**
 * Regroups one share for each partition of a dimension, so that rows refer only to their own share and those before
 * it. Undefined if no row refers to one in another share as they are.
 */
export function sharesParentsFirst(level: Level, shares: Iterable<Share>): Share[] | undefined {
  const { table } = level.view;
  const items: KeyRows[] = [];
  const itemByKey = new Map<unknown, number>();
  for (const share of shares) {
    share.rows.top.forEach((row, place) => {
      const key = keyAt(row, table.key);
      const item = itemByKey.get(key);
      if (item === undefined) itemByKey.set(key, items.push({ share, places: [place] }) - 1);
      else items[item].places.push(place);
    });
  }
  const references = table.references.filter(({ to }) => to === table);
  const parents = items.map(({ share, places }) =>
    references.flatMap(({ columns }) => itemByKey.get(keyAt(share.rows.top[places.at(-1)!], columns)) ?? []),
  );
  if (parents.every((each, item) => each.every((parent) => items[parent].share === items[item].share)))
    return undefined;

  const groups = parentsFirst(items.length, (item) => parents[item]);
  return Array.from(runsOf(groups, JOINT_ROWS), (run) => {
    const joint = new Share(level);
    for (const { share, places } of run.map((item) => items[item])) {
      for (const partition of share.partitions) joint.partitions.add(partition);
      for (const place of places) {
        joint.rows.add(level, share.rows.top[place]);
        joint.positions.push(share.positions[place]);
      }
    }
    return joint;
  });
}

export function keyAt(row: Cells, columns: readonly number[]): unknown {
  return tupleKey(pickCells(row, columns), 0, columns.length);
}
