import { GridError, messageOf } from '../../base/errors.ts';
import type { CallOptions } from '../../client/cluster-link.ts';
import type { Link } from '../../client/link/link.ts';
import type { Moment } from '../../client/reads/moment.ts';
import { TableReader } from '../../client/reads/table-reader.ts';
import { type TableView, tableViews } from '../../plan/view.ts';
import { buildModel } from '../../schema/build-model.ts';
import type { Cells } from '../../schema/cell.ts';
import type { ColumnModel, SchemaModel } from '../../schema/model.ts';
import type { Progress } from '../progress.ts';
import { TableScan } from './table-scan.ts';

/** A table's rows, each with a cell for each of `columns`. */
export interface Batches extends AsyncIterable<readonly Cells[]> {
  readonly columns: readonly ColumnModel[];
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
    const batches = new TableScan(view, moment.reads, () => link.budget(options)).batches();
    try {
      for (let batch = await batches.next(); !batch.done;) {
        const ahead = batches.next();
        ahead.catch(() => {});
        yield batch.value;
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
