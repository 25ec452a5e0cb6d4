import { Bindings, paramOf } from '../../plan/bindings.ts';
import { allOf, ownColumn } from '../../plan/filters.ts';
import type { Field, Filter, RowsPlan } from '../../plan/plan.ts';
import type { Projection } from '../../plan/projection.ts';
import { RowQuery } from '../../plan/row-query.ts';
import { buildStep, type Step } from '../../plan/step.ts';
import { Place } from '../../plan/template.ts';
import type { TableView } from '../../plan/view.ts';
import type { Cells } from '../../schema/cell.ts';
import type { TableModel } from '../../schema/model.ts';
import type { RowVersion } from '../api-query.ts';
import type { Budget } from '../cluster-link.ts';
import type { Link } from '../link/link.ts';
import { Execution } from './execution.ts';
import { convertRows, type Row } from './records.ts';
import { STAMP_FIELD } from './shapes.ts';

interface Span {
  readonly row: Row;
  readonly from: number;
  readonly until: number;
}

/** Reads one table's rows with all their kept versions. */
export class HistoryReader {
  private readonly projection: Projection;
  private readonly keepMs: number;
  private readonly present: Step<RowsPlan>;
  private readonly past: Step<RowsPlan>;

  constructor(view: TableView) {
    const { history, name } = view.table;
    if (history === undefined) throw new Place(name).at('history').error(`${name} keeps no history`);
    const stepOver = (table: TableModel, times: Field): Step<RowsPlan> => {
      const fields = [...this.projection.fields, times];
      const where = allOf(view.table.key.map((column, param) => equals(table, column, param)));
      return buildStep(table, { kind: 'rows', table: table.index, where, orderBy: [], fields }, new Bindings());
    };
    this.projection = new RowQuery(view, {}).projection;
    this.keepMs = history.keepMs;
    this.present = stepOver(view.table, { kind: 'stamp', name: STAMP_FIELD });
    this.past = stepOver(history.table, {
      kind: 'cells',
      name: STAMP_FIELD,
      columns: [],
      of: 'span',
    });
  }

  async read(link: Link, key: Cells, budget: Budget): Promise<RowVersion<Row>[]> {
    const [[past], [present]] = await link.moments.run(this, budget, (reads) => {
      const execution = new Execution(reads, [...key], budget);
      return Promise.all([execution.rows(this.past, Infinity), execution.rows(this.present, Infinity)]);
    });
    // Versions are removed some time after they expire.
    const horizon = link.stamp - this.keepMs * 1000;
    const spans = [...past, ...present].map(spanOf).filter(({ until }) => until > horizon);
    spans.sort((left, right) => left.from - right.from);
    return spans.flatMap(({ row, from, until }, at) => {
      const next = spans.at(at + 1)?.from ?? Infinity;
      convertRows(row, this.projection);
      return [versionOf(row, from, until), ...(until < next ? [versionOf(null, until, next)] : [])];
    });
  }
}

function equals({ columns }: TableModel, column: number, param: number): Filter {
  return { kind: 'compare', is: 'eq', left: ownColumn(column), right: paramOf(param, columns[column].type) };
}

function spanOf({ [STAMP_FIELD]: times, ...row }: Row): Span {
  const [from, until] = typeof times === 'number' ? [times, Infinity] : (times as number[]);
  return { row, from, until };
}

function versionOf(row: Row | null, from: number, until: number): RowVersion<Row> {
  return { from: dateOf(from), until: until === Infinity ? null : dateOf(until), row };
}

function dateOf(stamp: number): Date {
  return new Date(Math.floor(stamp / 1000));
}
