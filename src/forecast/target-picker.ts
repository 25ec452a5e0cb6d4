import { type Cell, type Cells, sameCell } from '../schema/cell.ts';
import type { ReferenceModel } from '../schema/model.ts';
import { matchedColumns } from '../schema/partitioning.ts';
import type { Rows } from '../storage/rows.ts';
import { hashCells } from '../wire/hash.ts';
import type { Draw } from './made-up-cells.ts';
import type { TableShape } from './table-shapes.ts';

/** A row in the making: undefined where no cell has been chosen. */
export type Draft = (Cell | undefined)[];

const NULL_SHARE = 0.2;
/** After these, a row gives up on the skew to find a free key. */
const SKEWED_ATTEMPTS = 4;

/** Chooses targets for one reference. A table's used rows come first, and used rows refer only to used rows. */
export class TargetPicker {
  readonly reference: ReferenceModel;
  readonly obstacle: string;
  /** The position of the latest target. */
  picked: number = 0;
  /** The columns that a row shares with its target, the key's first; and the same in the target. */
  private readonly columns: readonly number[];
  private readonly targetColumns: readonly number[];
  private readonly targets: Rows;
  private readonly shape: TableShape;
  private readonly draw: Draw;
  /** Each used row is taken once before any is drawn, so that the unused share is the one asked for. */
  private swept: number = 0;
  /** By the key positions that a draft has settled: the targets so far, by the hash of those cells. */
  private readonly groups: Map<string, { size: number; byHash: Map<number, number[]> }> = new Map();

  constructor(reference: ReferenceModel, targets: Rows, shape: TableShape, draw: Draw) {
    this.reference = reference;
    this.obstacle = `${reference.to.name} has no used row that its reference ${reference.name} can take`;
    this.columns = matchedColumns(reference).map(([own]) => own);
    this.targetColumns = matchedColumns(reference).map(([, target]) => target);
    this.targets = targets;
    this.shape = shape;
    this.draw = draw;
  }

  /** Fills the reference's open cells. False, with the draft untouched, if nothing fits its other cells. */
  point(draft: Draft, used: boolean, attempt: number): boolean {
    const { columns, targetColumns } = this;
    const { from, to } = this.reference;
    const { size } = this.targets;
    if (this.reference.columns.some((column) => draft[column] === null)) return true;
    const unused = used && from !== to ? this.shape.unused : 0;
    const count = Math.min(size, Math.round(Math.max(size, from === to ? 0 : this.shape.rows) * (1 - unused)));
    const sweeping = used && attempt === 0 && this.swept < count && from !== to;
    const wantsNull = this.reference.nullable && !sweeping && this.draw() < NULL_SHARE;
    if (wantsNull && this.leaveNull(draft)) return true;

    if (columns.some((column) => draft[column] !== undefined)) this.picked = this.pickMatching(draft, count);
    else if (sweeping) this.picked = this.swept++;
    else this.picked = count === 0 ? -1 : zipf(this.draw(), count, attempt < SKEWED_ATTEMPTS ? this.shape.skew : 0);
    if (this.picked < 0) return this.leaveNull(draft);
    for (let at = 0; at < columns.length; at++)
      draft[columns[at]] = this.targets.columns[targetColumns[at]].get(this.picked + 1);
    return true;
  }

  /** For the root of a tree whose reference takes no null. */
  pointAtItself(draft: Draft): void {
    const { columns, to } = this.reference;
    columns.forEach((column, at) => (draft[column] ??= draft[to.key[at]]));
  }

  private leaveNull(draft: Draft): boolean {
    const { columns, from } = this.reference;
    const open = columns.filter((column) => draft[column] === undefined && from.columns[column].nullable);
    for (const column of open) draft[column] = null;
    return open.length > 0;
  }

  private pickMatching(draft: Draft, count: number): number {
    const { targets, columns, targetColumns } = this;
    const key = columns.map((column) => draft[column]) as Cells;
    const settled = [...key.keys()].filter((at) => key[at] !== undefined);
    if (settled.length === key.length && key.length === targets.keyPositions.length)
      return targets.find(key, settled) - 1;

    const group = this.groups.get(settled.join()) ?? { size: 0, byHash: new Map<number, number[]>() };
    this.groups.set(settled.join(), group);
    for (; group.size < targets.size; group.size++) {
      const hash = hashCells(targets.readColumns(group.size + 1, targetColumns), settled);
      if (!group.byHash.get(hash)?.push(group.size)) group.byHash.set(hash, [group.size]);
    }
    const matches = group.byHash.get(hashCells(key, settled)) ?? [];
    let eligible = matches.length;
    while (eligible > 0 && matches[eligible - 1] >= count) eligible >>= 1;
    if (eligible === 0) return -1;
    const position = matches[zipf(this.draw(), eligible, this.shape.skew)];
    return settled.every((at) => sameCell(targets.columns[targetColumns[at]].get(position + 1), key[at]))
      ? position
      : -1;
  }
}

/** Inverts the continuous power law over `count` ranks. */
function zipf(uniform: number, count: number, skew: number): number {
  const rise = 1 - skew;
  const rank = rise === 0 ? (count + 1) ** uniform : (((count + 1) ** rise - 1) * uniform + 1) ** (1 / rise);
  return Math.min(count, Math.floor(rank)) - 1;
}
