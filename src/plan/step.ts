import type { ReferenceModel, TableModel } from '../schema/model.ts';
import type { Bindings } from './bindings.ts';
import { ownColumn, whereOf } from './filters.ts';
import { type Pins, pinsOf } from './pins.ts';
import type { GroupsPlan, Param, Params, Plan } from './plan.ts';
import type { Relation } from './view.ts';

/** The properties of a plan that hold a parameter's position. */
const PARAM_PROPERTIES = new Set(['param', 'limit', 'zone']);

/** One plan of a query, with what it needs to have run before it and where it has to be sent. */
export interface Step<P extends Plan = Plan> {
  readonly plan: P;
  readonly table: TableModel;
  /** The query's slot for each of the plan's parameters. */
  readonly slots: readonly number[];
  readonly semiJoins: readonly SemiJoinStep[];
  /** The values of the partition columns, if the filter confines them. */
  readonly partitionPins: Pins | undefined;
  /** Otherwise, the keys of a dimension to which it confines one of a fact's references. */
  readonly referred: { readonly reference: ReferenceModel; readonly keys: Pins } | undefined;
}

/** Its groups are the keys for the slot. */
export interface SemiJoinStep {
  readonly slot: number;
  readonly relation: Relation;
  readonly step: Step<GroupsPlan>;
}

/** `draft` names the query's slots; the step's plan numbers only those that it uses, from 0. */
export function buildStep<P extends Plan>(table: TableModel, draft: P, bindings: Bindings): Step<P> {
  const params = new Map<number, number>();
  const plan = JSON.parse(JSON.stringify(draft), (property, value: unknown) => {
    if (!PARAM_PROPERTIES.has(property)) return value;
    if (!params.has(value as number)) params.set(value as number, params.size);
    return params.get(value as number);
  }) as P;
  const slots = [...params.keys()];
  const partitionPins = pinsOf(table, draft.where, table.partitionBy);
  return {
    plan,
    table,
    slots,
    semiJoins: slots.filter((slot) => bindings.semiJoins.has(slot)).map((slot) => semiJoinStep(slot, bindings)),
    partitionPins,
    referred: partitionPins === undefined ? referredKeys(table, draft) : undefined,
  };
}

export function paramsOf({ slots }: Step, bound: Params): Param[] {
  const params: Param[] = [];
  for (const slot of slots) params.push(bound[slot]);
  return params;
}

function semiJoinStep(slot: number, bindings: Bindings): SemiJoinStep {
  const { relation, where } = bindings.semiJoins.get(slot)!;
  const { from, columns } = relation.reference;
  const groupBy = columns.map(ownColumn);
  const draft: GroupsPlan = { kind: 'groups', table: from.index, where: whereOf([where]), groupBy, measures: [] };
  return { slot, relation, step: buildStep(from, draft, bindings) };
}

function referredKeys(table: TableModel, { where }: Plan): Step['referred'] {
  if (table.kind !== 'fact') return undefined;
  for (const reference of table.references) {
    const keys = reference.to.kind === 'dimension' ? pinsOf(table, where, reference.columns) : undefined;
    if (keys !== undefined) return { reference, keys };
  }
  return undefined;
}
