import { GridError } from '../../base/errors.ts';
import { LIMITS } from '../../base/limits.ts';
import { type Expansion, needsFinishing, type Projection } from '../../plan/projection.ts';
import { tupleKey } from '../../plan/tuple-key.ts';
import type { Cell, Cells } from '../../schema/cell.ts';
import type { Execution } from './execution.ts';
import { convertRows, copyRecords, recordsBytes, type Row } from './records.ts';

/** Turns decoded records into the user's rows, in place. There is a promise only if that takes second steps. */
export function finishRows(
  execution: Execution,
  rows: readonly (Row | null)[],
  projection: Projection,
): Promise<void> | undefined {
  if (!needsFinishing(projection)) return undefined;
  convertRows(rows, projection);
  return projection.expands ? expandAll(execution, rows, projection) : undefined;
}

async function expandAll(execution: Execution, held: readonly (Row | null)[], projection: Projection): Promise<void> {
  const rows = held.filter((row) => row !== null);
  // Nodes judge retention, so under `asOf` every step is sent.
  if (rows.length === 0 && !execution.reads.isHistoric) return;
  const deeper = projection.nested.filter((inner) => inner.projection.expands);
  await Promise.all([
    ...projection.expansions.map((expansion) => expand(execution, rows, expansion)),
    ...deeper.map(({ name, projection: inner }) =>
      expandAll(
        execution,
        rows.flatMap<Row | null>((row) => row[name] as Row | Row[] | null),
        inner,
      ),
    ),
  ]);
}

/** The rows that refer to one key, and how many dimension rows of the result are still to be given them. */
interface Referrers {
  readonly rows: Row[];
  owners: number;
}

async function expand(execution: Execution, owners: readonly Row[], expansion: Expansion): Promise<void> {
  const { name, relation, step, keysSlot, limitSlot, projection } = expansion;
  const width = relation.reference.columns.length;
  const byKey = new Map<unknown, Referrers>();
  const keys: Cell[] = [];
  const wanted = owners.map((owner) => {
    const cells = owner[name] as Cells;
    const key = tupleKey(cells, 0, width);
    let referrers = byKey.get(key);
    if (referrers === undefined) {
      byKey.set(key, (referrers = { rows: [], owners: 0 }));
      keys.push(...cells);
    }
    referrers.owners++;
    return referrers;
  });

  execution.bound[keysSlot] = keys;
  const [found, order] = await execution.rows(step, Infinity);
  const limit = limitSlot === undefined ? Infinity : (execution.bound[limitSlot] as number);
  found.forEach((row, at) => {
    const { rows } = byKey.get(tupleKey(order, at * step.plan.orderBy.length, width))!;
    if (rows.length < limit) rows.push(row);
  });

  for (const { rows, owners: count } of byKey.values()) {
    if (count > 1) execution.copiedBytes += (count - 1) * recordsBytes(rows);
  }
  if (execution.copiedBytes > LIMITS.resultBytes) {
    const cause = `\`with: { ${name} }\` makes the result too large; give it a limit, or read fewer rows at once with scan`;
    throw new GridError('LIMIT_EXCEEDED', `${relation.reference.to.name}: ${cause}`);
  }
  const attached = wanted.flatMap((referrers, at) => {
    const rows = --referrers.owners > 0 ? copyRecords(referrers.rows) : referrers.rows;
    owners[at][name] = rows;
    return rows;
  });
  await finishRows(execution, attached, projection);
}
