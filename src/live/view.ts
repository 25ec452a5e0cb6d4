import type { Context } from '../engine/context.ts';
import type { Params } from '../plan/plan.ts';
import type { Cells } from '../schema/cell.ts';
import { KeyList } from './key-list.ts';
import { GroupsOutput, Output } from './outputs.ts';
import type { Session } from './session.ts';
import type { Shape } from './shape.ts';
import { type Change, Windows } from './windows.ts';

export interface Subscriber {
  readonly session: Session;
  readonly stream: number;
  readonly view: View;
  /** Its first result must have every write that was acknowledged before this stamp. */
  readonly since: number;
}

/** A change that waits until nothing with a lower stamp can come. */
export interface Delta extends Change {
  readonly view: View;
  readonly stamp: number;
}

/** One plan with one set of parameters, kept up to date for all who subscribe to it. */
export class View {
  readonly shape: Shape;
  readonly name: string;
  readonly serial: number;
  readonly context: Context;
  /** By parameter, the lists that its one subscriber may amend. */
  readonly keyLists: ReadonlyMap<number, KeyList>;
  /** By place, what each root in the result gave when it was last evaluated. */
  readonly members: Map<number, Cells> = new Map();
  readonly windows: Windows | undefined;
  /** The deltas by which `members` is ahead of `output`. Only windows need them. */
  readonly unreleased: Set<Delta> = new Set();
  readonly output: Output;
  /** Those who have had the whole result. */
  readonly subscribers: Set<Subscriber> = new Set();
  subscriberCount: number = 0;
  /** The output is the result at no stamp below this. Infinity until the first rows are in. */
  validFrom: number = Infinity;
  isIndexed: boolean = false;
  isLoading: boolean = true;
  isClosed: boolean = false;
  /** What `members` takes of the node's memory. */
  weight: number = 0;
  /** The latest of its shape's visits to a root that it has been part of. */
  visit: number = 0;
  private readonly given: Params;

  constructor(shape: Shape, name: string, serial: number, params: Params) {
    const { plan, table, parameters } = shape.valid;
    this.shape = shape;
    this.name = name;
    this.serial = serial;
    this.given = params;
    this.context = parameters.bind(params);
    this.keyLists = new Map(
      shape.keyParams.map((param) => [param, new KeyList(shape, this.context, param, params[param] as Cells)]),
    );
    this.output = plan.kind === 'groups' ? new GroupsOutput(table, plan) : new Output();
    const isLimited = plan.kind === 'rows' && plan.limit !== undefined;
    this.windows = isLimited ? new Windows(plan, params[plan.limit] as number) : undefined;
  }

  get params(): Params {
    return this.given.map((param, at) => this.keyLists.get(at)?.cells ?? param);
  }
}
