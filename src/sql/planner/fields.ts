import type { Field } from '../../plan/plan.ts';
import type { Cell } from '../../schema/cell.ts';
import type { ColumnType } from '../../schema/model.ts';
import type { Filler, SentRecord } from '../stages/fetching.ts';
import { cellReader } from '../values/cells.ts';
import type { Place } from './tree.ts';

const CELLS = 'cells';

/** A stored column, and the slot for its value. */
export interface Wanted {
  readonly place: Place;
  readonly slot: number;
}

/** The fields of a plan that sends these columns as raw cells, and what reads its records. */
export function fieldsFor(wanted: readonly Wanted[], depth: number = 0): { fields: Field[]; fill: Filler<SentRecord> } {
  const own = wanted.filter(({ place }) => place.path.length === depth);
  const references = new Set(wanted.flatMap(({ place }) => place.path.at(depth)?.index ?? []));
  const inner = Array.from(references, (reference) => ({
    reference,
    name: `to${reference}`,
    ...fieldsFor(
      wanted.filter(({ place }) => place.path.at(depth)?.index === reference),
      depth + 1,
    ),
  }));
  const fillOwn = cellsFiller(own.map(({ place, slot }, from) => ({ from, slot, type: place.column.type })));
  return {
    fields: [
      { kind: 'cells', name: CELLS, columns: own.map(({ place }) => place.column.index) },
      ...inner.map(({ reference, name, fields }): Field => ({ kind: 'reference', name, reference, fields })),
    ],
    fill(record, row) {
      fillOwn(record[CELLS] as Cell[], row);
      for (const { name, fill } of inner) if (record[name] !== null) fill(record[name] as SentRecord, row);
    },
  };
}

/** Moves cells to slots, as values. */
export function cellsFiller(
  moves: readonly { from: number; slot: number; type: ColumnType }[],
): Filler<readonly Cell[]> {
  const steps = moves.map(({ from, slot, type }) => ({ from, slot, read: cellReader(type) }));
  return (cells, row) => {
    for (const { from, slot, read } of steps) row[slot] = read === undefined ? cells[from] : read(cells[from]);
  };
}
