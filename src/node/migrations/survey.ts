import type { Leadership } from '../../partition/leadership.ts';
import { tupleKey } from '../../plan/tuple-key.ts';
import { type Cells, sameCells } from '../../schema/cell.ts';
import type { ReferenceModel, Standing, TableModel } from '../../schema/model.ts';
import { takesNull } from '../../schema/standing.ts';
import { cellValidator, describeKey } from '../../schema/values.ts';
import type { Segment } from '../../storage/segment.ts';
import { keyError } from '../../wire/key-failure.ts';
import type { Bookmark, Surveyed } from '../../wire/migrations.ts';
import type { Serving } from '../serving.ts';

const SLOTS_PER_SURVEY = 2048;

/** Whether the migration under way asks anything of the rows that a table has. */
export function needsSurvey({ standing, origin, columns, checks, references, entryTables }: TableModel): boolean {
  if (standing !== undefined || origin !== undefined) return false;
  return (
    columns.some(({ isTightened }) => isTightened === true) ||
    checks.some(({ over }) => over !== undefined) ||
    references.some(isPending) ||
    entryTables.some(isPending)
  );
}

export function isPending({ standing }: { readonly standing?: Standing | undefined }): boolean {
  return standing === 'pending';
}

export function missingTarget({ from, to, name }: ReferenceModel, key: Cells, target: Cells): Error {
  const cause = `its reference ${name} points at ${to.name} ${describeKey(to, target)}, which does not exist`;
  return keyError('MISSING_REFERENCE', from, key, cause);
}

/** For a linked partition. Throws at the first row that breaks what is pending. */
export function survey(node: Serving, { partition, term }: Leadership, index: number, from: Bookmark | null): Surveyed {
  const segment = node.store.tables[index].segments[partition];
  if (segment === undefined) return { keys: [], doubts: [], next: null };
  const { table, moves } = segment;
  const start = from?.[0] === term && from[1] === moves ? from[2] : 1;
  const end = Math.min(start + SLOTS_PER_SURVEY, segment.end);
  const slots: number[] = [];
  for (let slot = start; slot < end; slot++) if (segment.live.values[slot] === 1) slots.push(slot);
  checkColumns(segment, slots);
  if (table.checks.some(({ over }) => over !== undefined)) {
    const checker = node.writes.checkers[index]!;
    for (const slot of slots) {
      const broken = checker(segment.read(slot));
      if (broken !== undefined)
        throw keyError('CHECK_FAILED', table, keyAt(segment, slot), `the row breaks the check ${broken}`);
    }
  }
  return {
    doubts: table.references.filter(isPending).flatMap((reference) => doubtsOf(node, segment, slots, reference)),
    keys: table.entryTables.some(isPending) ? slots.map((slot) => keyAt(segment, slot)) : [],
    next: end < segment.end ? [term, moves, end] : null,
  };
}

function checkColumns(segment: Segment, slots: readonly number[]): void {
  const { table } = segment;
  for (const column of table.columns.filter(({ isTightened }) => isTightened === true)) {
    const accepts = cellValidator({ ...column, nullable: takesNull(column) });
    const stored = segment.columns[column.index];
    const slot = slots.find((each) => !accepts(stored.get(each)));
    if (slot === undefined) continue;
    const cause =
      stored.get(slot) !== null
        ? `its ${column.name} is NaN, -0 or finer than a millisecond, so it cannot identify a row`
        : isPending(column)
          ? `it has no value for the new column ${column.name}; give that a default, or make it nullable`
          : `its ${column.name} is null`;
    throw keyError('INVALID_ROW', table, keyAt(segment, slot), cause);
  }
}

/** A parent fact is in the partition, and so is judged here. */
function doubtsOf(
  node: Serving,
  segment: Segment,
  slots: readonly number[],
  reference: ReferenceModel,
): Surveyed['doubts'] {
  const { linker, holder } = node.replication;
  const { from, to, columns, index } = reference;
  const parents = node.store.tables[to.index].segments[segment.partition];
  const doubts = new Map<unknown, Surveyed['doubts'][number]>();
  for (const slot of slots) {
    // A parent that was missing when the row was linked may have been inserted since.
    linker.attach(segment, slot, reference);
    const linked = linker.targetOf(segment, slot, reference);
    const isCertain =
      linked !== 0 &&
      (to.kind === 'fact'
        ? to.locator === undefined ||
          sameCells(parents!.readColumns(linked, to.partitionBy), segment.readColumns(slot, from.partitionBy))
        : holder.heldFor(reference).mayBeReferredTo(linked));
    if (isCertain) continue;
    const target = segment.readColumns(slot, columns);
    if (target.includes(null)) continue;
    if (to.kind === 'fact') throw missingTarget(reference, keyAt(segment, slot), target);
    doubts.set(tupleKey(target, 0, target.length), [index, keyAt(segment, slot), target]);
  }
  return [...doubts.values()];
}

function keyAt(segment: Segment, slot: number): Cells {
  return segment.readColumns(slot, segment.table.key);
}
