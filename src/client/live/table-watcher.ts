import { invalidOption } from '../../base/options.ts';
import type { AggregateQuery } from '../../plan/aggregate-query.ts';
import type { Bindings } from '../../plan/bindings.ts';
import type { Params } from '../../plan/plan.ts';
import { ShapeCache } from '../../plan/shape-cache.ts';
import { Place } from '../../plan/template.ts';
import type { TableView } from '../../plan/view.ts';
import type { Live, LiveListener, WatchOptions } from '../api-live.ts';
import type { Row } from '../reads/records.ts';
import { aggregateShape, findShape, type RowShape } from '../reads/shapes.ts';
import { GroupsKeeper } from './groups.ts';
import type { Hub } from './hub.ts';
import type { Keeper, Opener } from './result.ts';
import { RowsKeeper } from './rows.ts';
import { Subscription } from './subscription.ts';

type Listener = LiveListener<Row, unknown>;

interface Kind<Shape> {
  readonly shapes: ShapeCache<Shape>;
  readonly bindingsOf: (shape: Shape) => Bindings;
  readonly Keeper: new (opener: Opener, shape: Shape, bound: Params) => Keeper;
}

/** The live queries of one table. Neither call throws: what is wrong with a query rejects its `ready`. */
export class TableWatcher {
  private readonly hub: Hub;
  private readonly name: string;
  private readonly rows: Kind<RowShape>;
  private readonly groups: Kind<AggregateQuery>;

  constructor(hub: Hub, view: TableView) {
    const { name } = view.table;
    const finds = new ShapeCache(name, (template) => findShape(view, template));
    const aggregates = new ShapeCache(name, (template) => aggregateShape(view, template));
    this.hub = hub;
    this.name = name;
    this.rows = { shapes: finds, bindingsOf: ({ query }) => query.bindings, Keeper: RowsKeeper };
    this.groups = { shapes: aggregates, bindingsOf: ({ bindings }) => bindings, Keeper: GroupsKeeper };
  }

  watch(options: unknown = {}, listener?: Listener): Live<Row> {
    return this.subscribe(this.rows, options, listener);
  }

  watchAggregate(options: unknown, listener?: Listener): Live<Row> {
    return this.subscribe(this.groups, options, listener);
  }

  private subscribe<Shape extends object>(kind: Kind<Shape>, options: unknown, listener?: Listener): Live<Row> {
    const { hub, name } = this;
    const subscription = new Subscription(name, listener);
    try {
      const { onError, ...query }: WatchOptions = new Place(name).record(options);
      for (const given of [onError, listener]) {
        if (given !== undefined && typeof given !== 'function')
          throw invalidOption(`${name}: a listener is a function`);
      }
      if (onError !== undefined) subscription.live.onError(onError);
      const values: unknown[] = [];
      const shape = kind.shapes.lookUp(query, values);
      const bound = kind.bindingsOf(shape).bind(values);
      const budget = hub.link.budget(query);
      subscription.follow(
        hub.resultFor(shape, bound, (opener) => new kind.Keeper(opener, shape, bound)),
        budget,
      );
    } catch (error) {
      // Later, so that the caller can still add a listener for errors.
      hub.link.host.clock.defer(() => subscription.fail(error as Error));
    }
    return subscription.live;
  }
}
