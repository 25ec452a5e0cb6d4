import { AGGREGATE_OPTIONS, AggregateQuery } from '../../plan/aggregate-query.ts';
import type { Field, RowsPlan } from '../../plan/plan.ts';
import { LIST_OPTIONS, needsFinishing, ROW_OPTIONS } from '../../plan/projection.ts';
import { RowQuery } from '../../plan/row-query.ts';
import type { Step } from '../../plan/step.ts';
import { Place } from '../../plan/template.ts';
import type { TableView } from '../../plan/view.ts';
import { enclosedAt } from '../../wire/reply-frame.ts';
import type { AnswerReader } from '../cluster-link.ts';
import { convertRows, recordReader, type Row } from './records.ts';

/** No column can have this name, since it holds a control character. */
export const STAMP_FIELD = '\tstamp';

export interface RowShape {
  readonly query: RowQuery;
  readonly step: Step<RowsPlan>;
}

export interface GetShape extends RowShape {
  /** Reads the answer for one key as the finished row. Absent if the query has a second step. */
  readonly readOne: AnswerReader<Row | undefined> | undefined;
}

export function getShape(view: TableView, template: unknown, extra: readonly Field[] = []): GetShape {
  const query = new RowQuery(view, optionsOf(view, template, ROW_OPTIONS));
  const { projection } = query;
  const step = query.keyedStep([...projection.fields, ...extra]);
  if (projection.expands || step.semiJoins.length > 0) return { query, step, readOne: undefined };
  const read = recordReader<(Row | null)[]>(step.plan.fields);
  const converts = needsFinishing(projection);
  const readOne: GetShape['readOne'] = (frame, start, end) => {
    const row = (enclosedAt(frame, start) as Row | undefined) ?? read(frame, start, end)[0];
    if (converts) convertRows(row, projection);
    return row ?? undefined;
  };
  return { query, step, readOne };
}

export function findShape(view: TableView, template: unknown): RowShape {
  const query = new RowQuery(view, optionsOf(view, template, LIST_OPTIONS));
  return { query, step: query.orderedStep(query.projection.fields, query.limitSlot) };
}

export function filterShape(view: TableView, template: unknown): RowShape {
  const query = new RowQuery(view, optionsOf(view, template, ['where']));
  return { query, step: query.keyedStep([]) };
}

export function countShape(view: TableView, template: unknown): AggregateQuery {
  return new AggregateQuery(view, { ...optionsOf(view, template, ['where']), select: { count: { count: true } } });
}

export function aggregateShape(view: TableView, template: unknown): AggregateQuery {
  return new AggregateQuery(view, optionsOf(view, template, AGGREGATE_OPTIONS));
}

function optionsOf(view: TableView, template: unknown, known: readonly string[]): Record<string, unknown> {
  return new Place(view.table.name).options(template, known);
}
