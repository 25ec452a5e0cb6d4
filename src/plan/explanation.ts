import type { ReferenceModel, TableModel } from '../schema/model.ts';
import { type AccessDescription, describeAccess } from './access-path.ts';
import type { Expression, Field, Filter, Plan, RowSet } from './plan.ts';
import type { Projection } from './projection.ts';
import type { Step } from './step.ts';

export interface Explanation extends AccessDescription {
  readonly table: string;
  /** How many partitions the read goes to. A second step in the filter may narrow them further when it runs. */
  readonly partitions: number;
  /** The ids of the nodes that lead them. */
  readonly nodes: readonly string[];
  readonly hops: readonly ExplainedHop[];
}

export interface ExplainedHop {
  /** The relations followed from the query's table, such as `lines.product`. */
  readonly path: string;
  readonly from: string;
  readonly to: string;
  /**
   * `local` finishes on the node that has the row. `borrowed` does too, but since the read started from a dimension,
   * that node may first have to fetch a copy. A `second step` is another round of requests from the client.
   */
  readonly how: 'local' | 'borrowed' | 'second step';
  /** Only for a second step. `routing` says where it is sent: to known partitions, to the keys' holders, or to all. */
  readonly step?: AccessDescription & { readonly routing: 'partitions' | 'holders' | 'all' };
}

/** A row that a plan has reached. */
interface Spot {
  readonly table: TableModel;
  readonly path: readonly string[];
}

/** Lists every hop of a query, each once. */
export class HopLister {
  private readonly hops: Map<string, ExplainedHop> = new Map();
  private readonly asksHolders: boolean;

  constructor(asksHolders: boolean) {
    this.asksHolders = asksHolders;
  }

  list(step: Step, projection: Projection | undefined): ExplainedHop[] {
    this.step({ table: step.table, path: [] }, step, projection);
    return [...this.hops.values()];
  }

  private step(start: Spot, step: Step, projection: Projection | undefined): void {
    const how = step.table.kind === 'fact' ? 'local' : 'borrowed';
    const follow: Follower = (spot, reference, isParent) => this.add(spot, reference, isParent, { how });
    new PlanWalk(follow, (spot, param) => {
      const join = step.semiJoins.find(({ slot }) => slot === step.slots[param]);
      if (join !== undefined) this.secondStep(spot, join.relation.reference, join.step, undefined);
    }).plan(start, step.plan);
    if (projection !== undefined) this.expansions(start, projection);
  }

  private expansions(spot: Spot, { expansions, nested }: Projection): void {
    for (const { relation, step, projection } of expansions)
      this.secondStep(spot, relation.reference, step, projection);
    for (const { name, table, projection } of nested)
      this.expansions({ table, path: [...spot.path, name] }, projection);
  }

  private secondStep(spot: Spot, reference: ReferenceModel, step: Step, projection: Projection | undefined): void {
    const unpruned = step.referred !== undefined && this.asksHolders ? 'holders' : 'all';
    const routing = step.partitionPins === undefined ? unpruned : 'partitions';
    const details = { how: 'second step', step: { ...describeAccess(step.table, step.plan), routing } } as const;
    this.step(this.add(spot, reference, false, details), step, projection);
  }

  private add(
    spot: Spot,
    reference: ReferenceModel,
    isParent: boolean,
    details: Pick<ExplainedHop, 'how' | 'step'>,
  ): Spot {
    const table = isParent ? reference.to : reference.from;
    const path = [...spot.path, isParent ? reference.name : reference.inverse!];
    const hop = { path: path.join('.'), from: spot.table.name, to: table.name, ...details };
    this.hops.set(JSON.stringify(hop), hop);
    return { table, path };
  }
}

type Follower = (spot: Spot, reference: ReferenceModel, isParent: boolean) => Spot;

/** Visits the references that one plan follows, and its lists, any of which may come from a semi-join. */
class PlanWalk {
  private readonly follow: Follower;
  private readonly meetList: (spot: Spot, param: number) => void;

  constructor(follow: Follower, meetList: PlanWalk['meetList']) {
    this.follow = follow;
    this.meetList = meetList;
  }

  plan(spot: Spot, plan: Plan): void {
    if (plan.kind === 'rows') return this.rows(spot, plan);
    this.filter(spot, plan.where);
    for (const by of plan.groupBy) this.expression(spot, by);
    for (const { of, where } of plan.measures) {
      this.expression(spot, of);
      this.filter(spot, where);
    }
  }

  private rows(spot: Spot, { where, orderBy, fields }: RowSet): void {
    this.filter(spot, where);
    for (const { by } of orderBy) this.expression(spot, by);
    this.fields(spot, fields);
  }

  private fields(spot: Spot, fields: readonly Field[]): void {
    for (const field of fields) {
      if (field.kind === 'reference') this.fields(this.parent(spot, field.reference), field.fields);
      if (field.kind === 'children') this.rows(this.children(spot, field.referrer), field);
    }
  }

  private filter(spot: Spot, filter: Filter | undefined): void {
    if (filter === undefined) return;
    if ('filters' in filter) for (const term of filter.filters) this.filter(spot, term);
    if (filter.kind === 'not') this.filter(spot, filter.filter);
    if (filter.kind === 'through') this.filter(this.parent(spot, filter.reference), filter.filter);
    if (filter.kind === 'some') this.filter(this.children(spot, filter.referrer), filter.filter);
    if (filter.kind === 'in') this.meetList(spot, filter.param);
  }

  private expression(spot: Spot, expression: Expression | undefined): void {
    if (expression === undefined || expression.kind === 'param') return;
    if (expression.kind === 'column') expression.path.reduce((from, reference) => this.parent(from, reference), spot);
    else if (expression.kind === 'trunc') this.expression(spot, expression.of);
    else if ('left' in expression) for (const side of [expression.left, expression.right]) this.expression(spot, side);
  }

  private parent(spot: Spot, reference: number): Spot {
    return this.follow(spot, spot.table.references[reference], true);
  }

  private children(spot: Spot, referrer: number): Spot {
    return this.follow(spot, spot.table.referrers[referrer], false);
  }
}
