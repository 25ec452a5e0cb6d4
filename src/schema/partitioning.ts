import { sameList } from './build-references.ts';
import type { TableDraft } from './draft.ts';
import type { ReferenceModel, TableModel } from './model.ts';
import { describeColumns, refuse } from './reading.ts';

/**
 * Gives each fact that names no `partitionBy` its parent's, or else its key, and checks that every fact hashes to the
 * same partition as the facts that it refers to.
 */
export function settlePartitioning(tables: readonly TableDraft[]): void {
  const facts = tables.filter(({ kind }) => kind === 'fact');
  const handDown = (parent: TableModel): void => {
    for (const reference of parent.referrers) {
      const child = tables[reference.from.index];
      if (child.partitionBy.length > 0) continue;
      child.partitionBy = inheritedColumns(reference);
      handDown(child);
    }
  };
  facts.filter(({ partitionBy }) => partitionBy.length > 0).forEach(handDown);
  // Where facts refer to each other in a cycle, the one with the shortest key leads.
  const rank = (fact: TableModel): number => (parentLinks(fact).some(({ to }) => to !== fact) ? fact.key.length : 0);
  for (const fact of facts.toSorted((left, right) => rank(left) - rank(right))) {
    if (fact.partitionBy.length > 0) continue;
    fact.partitionBy = ownColumns(fact);
    handDown(fact);
  }
  for (const fact of facts) {
    parentLinks(fact).forEach(checkAligned);
    checkWithinKey(fact);
  }
}

function parentLinks(fact: TableModel): ReferenceModel[] {
  return fact.references.filter(({ to }) => to.kind === 'fact');
}

/** The child's columns that hold its parent's partition columns. */
function inheritedColumns({ to, columns }: ReferenceModel): number[] {
  checkWithinKey(to);
  return to.partitionBy.map((position) => columns[to.key.indexOf(position)]);
}

/** The key, less any column in which a row may differ from the row of its own table that it refers to. */
function ownColumns(fact: TableModel): readonly number[] {
  const loops = fact.references.filter(({ to }) => to === fact);
  const shared = fact.key.filter((position, at) => loops.every(({ columns }) => columns[at] === position));
  return shared.length > 0 ? shared : fact.key;
}

function checkAligned(reference: ReferenceModel): void {
  const { from, to, name } = reference;
  const needed = inheritedColumns(reference);
  if (sameList(from.partitionBy, needed)) return;
  const mend =
    from === to
      ? `partition ${from.name} by key columns that both rows share, such as a thread's id`
      : `set ${from.name}'s partitionBy to ${describeColumns(from, needed)}, partition both by columns that they share`;
  refuse(
    `${from.name}.references.${name}`,
    `a fact can only refer to facts of its own partition, but ${from.name} is partitioned by ` +
      `${describeColumns(from, from.partitionBy)} and the row that it refers to by ${describeColumns(from, needed)}; ` +
      `${mend}, or make ${to.name} a dimension`,
  );
}

function checkWithinKey(fact: TableModel): void {
  const outside = fact.partitionBy.filter((position) => !fact.key.includes(position));
  if (outside.length === 0) return;
  const parent = parentLinks(fact).find(({ to }) => to !== fact)?.to;
  refuse(
    `${fact.name}.partitionBy`,
    `partitioning by ${describeColumns(fact, outside)}, outside the key ${describeColumns(fact, fact.key)}, ` +
      `is not supported yet; make the key ${describeColumns(fact, [...outside, ...fact.key])}, or ` +
      (parent ? `make ${parent.name} a dimension` : 'leave partitionBy out'),
  );
}
