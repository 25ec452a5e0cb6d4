import { GridError } from '../../base/errors.ts';
import { ownColumn } from '../../plan/filters.ts';
import type { RowsPlan } from '../../plan/plan.ts';
import type { ReferenceModel } from '../../schema/model.ts';
import type { Budget, Statement } from '../cluster-link.ts';
import { describeRow, hasCode } from '../link/call-error.ts';
import type { Attempt } from './attempt.ts';
import { byTable, type Slot } from './slot.ts';

const statements: WeakMap<ReferenceModel, Statement> = new WeakMap();

/** The rows that refer to any of `parents` after the transaction's first `version` writes. */
export async function childrenOf(
  attempt: Attempt,
  reference: ReferenceModel,
  parents: readonly Slot[],
  budget: Budget,
  version: number = attempt.cache.version,
): Promise<Slot[]> {
  if (reference.standing === 'dropped') return [];
  const { cache } = attempt;
  const stored = parents.filter((parent) => parent.stored !== undefined);
  const partitions = reference.to.kind === 'fact' ? [...new Set(stored.map(({ partition }) => partition))] : null;
  const filter = { statement: statementOf(reference), params: [stored.flatMap(({ key }) => key)] };
  // The nodes are asked only for stored rows, which spares sending them every write.
  const found = stored.length === 0 ? [] : await attempt.select({ filter, partitions }, 0, budget);
  return [
    ...found.filter((slot) => !slot.wasWrittenBy(version)),
    ...parents
      .flatMap(({ key }) => cache.writtenWith(reference.from, reference.columns, key, version))
      .filter((slot) => slot.wasWrittenBy(version)),
  ];
}

/** Deletes the rows, which are of one table, and all that cascades from them, a level at a time. */
export async function deleteWithCascades(attempt: Attempt, slots: readonly Slot[], budget: Budget): Promise<void> {
  const { cache } = attempt;
  for (let level = [slots]; level.length > 0;) {
    const searches: Promise<Slot[]>[] = [];
    const removed = level.map((rows) => {
      const present = rows.filter(({ row }) => row !== undefined);
      for (const slot of present) cache.write(slot, undefined);
      return present;
    });
    for (const parents of byTable(removed.flat())) {
      for (const reference of parents[0].table.referrers) {
        if (reference.onDelete !== 'cascade') continue;
        const search = childrenOf(attempt, reference, parents, budget);
        searches.push(search.catch((error: unknown) => Promise.reject(explained(error, slots, reference))));
      }
    }
    level = searches.length === 0 ? [] : await Promise.all(searches);
  }
}

function explained(error: unknown, roots: readonly Slot[], { from }: ReferenceModel): unknown {
  if (!hasCode(error, 'LIMIT_EXCEEDED')) return error;
  const [{ table, key }] = roots;
  const subject = roots.length === 1 ? describeRow(table, key) : `${roots.length} rows of ${table.name}`;
  const cause = `cascades to more rows of ${from.name} than one transaction can hold; delete those first, with deleteMany`;
  return new GridError('LIMIT_EXCEEDED', `deleting ${subject} ${cause}`, { cause: error });
}

function statementOf(reference: ReferenceModel): Statement {
  let statement = statements.get(reference);
  if (statement === undefined) {
    const where = { kind: 'in', of: reference.columns.map(ownColumn), param: 0 } as const;
    const plan: RowsPlan = { kind: 'rows', table: reference.from.index, where, orderBy: [], fields: [] };
    statements.set(reference, (statement = { plan }));
  }
  return statement;
}
