import { sameList, shareCells } from './build-references.ts';
import type { TableDraft } from './draft.ts';
import type { ReferenceModel, TableModel } from './model.ts';
import { describeColumns, refuse } from './reading.ts';
import { describeType } from './values.ts';

const ABSENT = -1;

/**
 * Gives each fact that names no `partitionBy` its parent's, or else its key, and checks that every fact hashes to the
 * same partition as the facts that it refers to.
 */
export function settlePartitioning(tables: readonly TableDraft[]): void {
  const facts = tables.filter(({ kind }) => kind === 'fact');
  const handDown = (parent: TableModel): void => {
    for (const reference of parent.referrers) {
      const child = tables[reference.from.index];
      const inherited = inheritedColumns(reference);
      if (child.partitionBy.length > 0 || inherited.includes(ABSENT)) continue;
      child.partitionBy = inherited;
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
    for (const position of fact.partitionBy) fact.columns[position].identifying = true;
  }
}

/**
 * The columns in which a row equals the row that it refers to, as pairs of positions in `from` and in `to`: the key, and
 * any partition columns outside it.
 */
export function matchedColumns({ from, to, columns }: ReferenceModel): [own: number, target: number][] {
  const pairs = columns.map((own, at): [number, number] => [own, to.key[at]]);
  to.partitionBy.forEach((target, at) => to.key.includes(target) || pairs.push([from.partitionBy[at], target]));
  return pairs;
}

function parentLinks(fact: TableModel): ReferenceModel[] {
  return fact.references.filter(({ to }) => to.kind === 'fact');
}

/**
 * The child's columns that hold its parent's partition columns. The reference holds those in the parent's key; any
 * other is the child's column of the same name and type.
 */
function inheritedColumns({ from, to, columns }: ReferenceModel): number[] {
  return to.partitionBy.map((position) => {
    if (to.key.includes(position)) return columns[to.key.indexOf(position)];
    const { name, type } = to.columns[position];
    const namesake = from.columnByName.get(name);
    return namesake && shareCells(namesake.type, type) ? namesake.index : ABSENT;
  });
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
  if (needed.includes(ABSENT)) refuseUnplaced(reference, to.partitionBy[needed.indexOf(ABSENT)]);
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

function refuseUnplaced({ from, to, name }: ReferenceModel, position: number): never {
  const column = to.columns[position];
  const grandparent = parentLinks(to).find((link) => link.to !== to)?.to;
  refuse(
    `${from.name}.references.${name}`,
    `a fact can only refer to facts of its own partition, but ${to.name} is partitioned by ${column.name}, which ` +
      `${from.name} lacks; give ${from.name} a column ${column.name} of type ${describeType(column.type)}, or ` +
      (grandparent ? `make ${grandparent.name} a dimension` : `leave out ${to.name}'s partitionBy`),
  );
}
