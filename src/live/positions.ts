import { GridError } from '../base/errors.ts';
import { partsOf, type Term } from '../engine/terms.ts';
import { ownColumnOf } from '../plan/filters.ts';
import type { Field, Plan, RowSet } from '../plan/plan.ts';
import type { ReferenceModel, TableModel } from '../schema/model.ts';

/** How a position is reached from the one above it. */
export interface Hop {
  readonly above: Position;
  readonly reference: ReferenceModel;
  /** The rows here refer to the one above, not the other way round. */
  readonly toChildren: boolean;
}

/** One of the places in a plan where rows of a table are read: the root, or somewhere that hops lead from it. */
export class Position {
  readonly table: TableModel;
  readonly hop: Hop | undefined;
  readonly inCopies: boolean;
  readonly below: Position[] = [];
  /** The columns that the plan reads here, and whether each can decide that a root is in the result. */
  readonly columns: Map<number, boolean> = new Map();
  /** The parameters whose lists the whole key is tested against here. */
  readonly keyParams: Set<number> = new Set();

  constructor(table: TableModel, hop?: Hop) {
    this.table = table;
    this.hop = hop;
    this.inCopies = hop !== undefined && table.kind === 'dimension';
  }

  /** This one and all below it. */
  all(): Position[] {
    return [this, ...this.below.flatMap((position) => position.all())];
  }

  reads(column: number, decides: boolean): void {
    this.columns.set(column, decides || this.columns.get(column) === true);
  }

  parent(index: number, decides: boolean): Position {
    const reference = this.table.references[index];
    for (const column of reference.columns) this.reads(column, decides);
    return this.follow(reference, false);
  }

  children(index: number): Position {
    return this.follow(this.table.referrers[index], true);
  }

  private follow(reference: ReferenceModel, toChildren: boolean): Position {
    const known = this.below.find(({ hop }) => hop!.reference === reference && hop!.toChildren === toChildren);
    if (known !== undefined) return known;
    const position = new Position(toChildren ? reference.from : reference.to, { above: this, reference, toChildren });
    this.below.push(position);
    return position;
  }
}

/** For a plan that has been validated. */
export function positionsOf(table: TableModel, plan: Plan): Position {
  const root = new Position(table);
  if (plan.kind === 'rows') {
    addRowSet(root, plan, true);
    return root;
  }
  addTerm(root, plan.where, true);
  for (const term of [...plan.groupBy, ...plan.measures.flatMap(({ of, where }) => [of, where])]) {
    addTerm(root, term, false);
  }
  return root;
}

function addRowSet(position: Position, { where, orderBy, limit, fields }: RowSet, decides: boolean): void {
  addTerm(position, where, decides);
  for (const { by } of orderBy) addTerm(position, by, decides && limit !== undefined);
  for (const field of fields) addField(position, field);
}

function addField(position: Position, field: Field): void {
  switch (field.kind) {
    case 'column':
      return position.reads(field.column, false);
    case 'cells':
      return field.columns.forEach((column) => position.reads(column, false));
    case 'reference': {
      const parent = position.parent(field.reference, false);
      return field.fields.forEach((inner) => addField(parent, inner));
    }
    case 'children':
      return addRowSet(position.children(field.referrer), field, false);
    default:
      throw new GridError('INVALID_QUERY', `a live query cannot have a field of kind ${field.kind}`);
  }
}

function addTerm(position: Position, term: Term | undefined, decides: boolean): void {
  if (term === undefined) return;
  if (term.kind === 'column') {
    return term.path.reduce((from, index) => from.parent(index, decides), position).reads(term.column, decides);
  }
  if (term.kind === 'in' && term.of.map(ownColumnOf).join() === position.table.key.join())
    position.keyParams.add(term.param);
  let within = position;
  if (term.kind === 'through') within = position.parent(term.reference, decides);
  if (term.kind === 'some') within = position.children(term.referrer);
  for (const part of partsOf(term)) addTerm(within, part, decides);
}
