import type { AggregateQuery } from '../../plan/aggregate-query.ts';
import { keyReader, partitionPositions } from '../../plan/keys.ts';
import { ShapeCache } from '../../plan/shape-cache.ts';
import type { TableView } from '../../plan/view.ts';
import type { Cell } from '../../schema/cell.ts';
import { HistoryReader } from './history.ts';
import { Pager } from './paging.ts';
import { ScanQuery } from './scanning.ts';
import {
  aggregateShape,
  countShape,
  filterShape,
  findShape,
  type GetShape,
  getShape,
  type RowShape,
  STAMP_FIELD,
} from './shapes.ts';

/** All that one table's reads build once and keep. */
export class TableShapes {
  readonly readKey: (key: unknown) => Cell[];
  readonly partitionPositions: readonly number[];
  readonly gets: ShapeCache<GetShape>;
  readonly finds: ShapeCache<RowShape>;
  readonly filters: ShapeCache<RowShape>;
  readonly pages: ShapeCache<Pager>;
  readonly scans: ShapeCache<ScanQuery>;
  readonly counts: ShapeCache<AggregateQuery>;
  readonly aggregates: ShapeCache<AggregateQuery>;
  private readonly view: TableView;
  private stampedShape: GetShape | undefined = undefined;
  private historyReader: HistoryReader | undefined = undefined;

  constructor(view: TableView) {
    const cacheOf = <T>(build: (of: TableView, template: unknown) => T): ShapeCache<T> =>
      new ShapeCache(view.table.name, (template) => build(view, template), true);
    this.view = view;
    this.readKey = keyReader(view.table);
    this.partitionPositions = partitionPositions(view.table);
    this.gets = cacheOf(getShape);
    this.finds = cacheOf(findShape);
    this.filters = cacheOf(filterShape);
    this.pages = cacheOf((of, template) => new Pager(of, template));
    this.scans = cacheOf((of, template) => new ScanQuery(of, template));
    this.counts = cacheOf(countShape);
    this.aggregates = cacheOf(aggregateShape);
  }

  get stamped(): GetShape {
    return (this.stampedShape ??= getShape(this.view, {}, [{ kind: 'stamp', name: STAMP_FIELD }]));
  }

  get history(): HistoryReader {
    return (this.historyReader ??= new HistoryReader(this.view));
  }
}
