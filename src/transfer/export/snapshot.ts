import { GridError, messageOf } from '../../base/errors.ts';
import type { CallOptions } from '../../client/cluster-link.ts';
import type { Link } from '../../client/link/link.ts';
import { Execution } from '../../client/reads/execution.ts';
import type { Moment } from '../../client/reads/moment.ts';
import { Scan, ScanQuery } from '../../client/reads/scanning.ts';
import { TableReader } from '../../client/reads/table-reader.ts';
import type { RowsPlan } from '../../plan/plan.ts';
import type { Step } from '../../plan/step.ts';
import { columnsView, type TableView, tableViews } from '../../plan/view.ts';
import { buildModel } from '../../schema/build-model.ts';
import type { Cells } from '../../schema/cell.ts';
import type { ColumnModel, SchemaModel } from '../../schema/model.ts';
import type { Progress } from '../progress.ts';

/** A table's rows, each with a cell for each of `columns`. */
export interface Batches extends AsyncIterable<readonly Cells[]> {
  readonly columns: readonly ColumnModel[];
}

/** A scan for cells, which keep what values would lose, such as microseconds. */
class CellScan extends ScanQuery {
  override readonly fetching: Step<RowsPlan>;

  constructor({ table, columns }: TableView) {
    super(columnsView(table, []), {});
    this.fetching = this.query.keyedStep([
      { kind: 'cells', name: 'cells', columns: columns.map(({ index }) => index) },
    ]);
  }
}

/** One moment of all tables. */
export class Snapshot {
  private readonly link: Link;
  private readonly moment: Moment;
  private readonly views: ReadonlyMap<string, TableView>;
  private readonly options: CallOptions;

  static async take(link: Link, known: SchemaModel, options: CallOptions): Promise<Snapshot> {
    const moment = await link.moments.pin(link.budget(options));
    return new Snapshot(link, moment, tableViews(known, buildModel(link.map.schema!)), options);
  }

  private constructor(link: Link, moment: Moment, views: ReadonlyMap<string, TableView>, options: CallOptions) {
    this.link = link;
    this.moment = moment;
    this.views = views;
    this.options = options;
  }

  count(table: string): Promise<number> {
    return new TableReader(this.link, this.views.get(table)!).in(this.moment.reads).count(this.options);
  }

  batches(table: string, progress: Progress | undefined): Batches {
    const view = this.views.get(table)!;
    return { columns: view.columns, [Symbol.asyncIterator]: () => this.scan(view, progress) };
  }

  release(): void {
    this.moment.release();
  }

  /** The next batch is fetched while one is being written. */
  private async *scan(view: TableView, progress: Progress | undefined): AsyncGenerator<Cells[]> {
    const { link, moment, options } = this;
    const shape = new CellScan(view);
    const execution = new Execution(moment.reads, shape.query.bindings.bind([]), link.budget(options));
    const batches = new Scan(shape, execution, options).batches();
    try {
      for (let batch = await batches.next(); !batch.done;) {
        const ahead = batches.next();
        ahead.catch(() => {});
        yield batch.value.map(({ cells }) => cells as Cells);
        progress?.advance(batch.value.length);
        batch = await ahead;
      }
    } catch (error) {
      if (!moment.isBroken) throw error;
      throw new GridError('CONFLICT', `the export lost its snapshot: ${messageOf(error)}; start it again`, {
        cause: error,
      });
    }
  }
}
