import { messageOf } from '../../../base/errors.ts';
import { counted } from '../../../base/format.ts';
import type { Cell, Cells } from '../../../schema/cell.ts';
import type { SchemaModel, TableModel } from '../../../schema/model.ts';
import { cellValidator, describeKey, describeType, describeValue } from '../../../schema/values.ts';
import { cellOf, typeOfColumn } from '../../../sql/values/cells.ts';
import { type Copy, INSPECT, type PathStep, type Presence } from '../../../wire/inspect.ts';
import { type Content, markup, named } from '../../drawing/markup.ts';
import { figure, warnings } from '../../drawing/parts.ts';
import { NO_SCHEMA, nodeName, silentNodes, unanswered, type View, type Visit } from '../view.ts';

/** A longer path is shown by its two ends. */
const MOST_STEPS = 12;
const ANALYTICS_LEFT_OUT = markup`<p>Analytics nodes are not counted. Each has every dimension row, and the facts of its share of the partitions.</p>`;

export const whyView: View = {
  id: 'why',
  title: 'Why is it here?',
  async draw(visit: Visit, form: URLSearchParams): Promise<Content> {
    const schema = visit.schema();
    if (schema === undefined || schema.tables.length === 0) return NO_SCHEMA;
    const table =
      schema.tables.find(({ name }) => name === form.get('table')) ??
      schema.tables.find(({ kind }) => kind === 'dimension') ??
      schema.tables[0];
    if (!form.has('trace')) return formFor(schema, table);
    if (table.name !== form.get('table')) return warnings(['That table is gone. Load the page again.']);
    let key: Cells;
    try {
      key = table.key.map((column, at) => cellFrom(form.get(`key${at}`) ?? '', table, column));
    } catch (error) {
      return warnings([messageOf(error)]);
    }
    return trace(visit, schema, table, key);
  },
};

function formFor({ tables }: SchemaModel, table: TableModel): Content {
  const options = tables.map(
    (each) => markup`<option value="${each.name}" ${each === table ? 'selected' : ''}>${each.name}</option>`,
  );
  const inputs = table.key.map((column, at) => {
    const { name, type } = table.columns[column];
    return markup`<label><span>${named(name)}</span><input name="key${at}" placeholder="${describeType(type)}" autocomplete="off"></label>`;
  });
  return markup`<p>A node has a row because it leads or backs up the row’s partition, or because one of its facts reaches the row. Name a row to see which, on every member.</p>
<form data-into="answer" class="controls fields"><label><span>Table</span><select name="table">${options}</select></label>${inputs}<button name="trace" value="yes">Trace</button></form><div id="answer" aria-live="polite"></div>`;
}

/** Reads the text as SQL would. */
function cellFrom(text: string, table: TableModel, position: number): Cell {
  const column = table.columns[position];
  const cell = cellOf(typeOfColumn(column).parse(text), column.type);
  if (cell !== undefined && cellValidator(column)(cell)) return cell;
  throw new Error(`${column.name} cannot be ${describeValue(text)}`);
}

async function trace(visit: Visit, schema: SchemaModel, table: TableModel, key: Cells): Promise<Content> {
  const answers = await visit.inspect<Presence>([INSPECT.row, table.index, key]);
  const nodes = [...answers]
    .flatMap(([id, presence]) => (presence ? { id, presence } : []))
    .sort((a, b) => Number(b.id === visit.here) - Number(a.id === visit.here));
  const row = markup`${named(table.name)} ${named(describeKey(table, key))}`;
  const silent = silentNodes(unanswered(answers));
  if (nodes.every(({ presence }) => presence.stored === null && presence.copy === null))
    return [silent, markup`<p>No node has ${row}.</p>`];
  const stored = nodes.filter(({ presence }) => presence.stored !== null).length;
  const copied = nodes.filter(({ presence }) => presence.copy !== null).length;
  return [
    silent,
    markup`<p><b>${row}</b> is stored on ${counted(stored, 'node')}${table.kind === 'fact' ? '. Facts are never copied' : `, and copied on ${copied}`}.</p>`,
    nodes.map(({ id, presence }) => figure(nodeName(visit, id), [], reasons(schema, presence))),
    visit.map.analytics?.length ? ANALYTICS_LEFT_OUT : [],
  ];
}

function reasons(schema: SchemaModel, { stored, copy, guards }: Presence): Content {
  const found: Content[] = [];
  if (stored !== null)
    found.push(
      markup`<p>It <b>${stored.isLed ? 'leads' : 'backs up'}</b> partition ${String(stored.partition)}, where the row belongs.</p>`,
    );
  if (copy !== null) found.push(copyReason(schema, copy));
  if (copy === null && guards > 0)
    found.push(
      markup`<p>It keeps the <b>key</b> for the sake of ${counted(guards, 'reference')} from dimension rows that it leads.</p>`,
    );
  return found.length > 0 ? found : markup`<p class="null">It does not have the row.</p>`;
}

function copyReason(schema: SchemaModel, { facts, path }: Copy): Content {
  if (path.length === 0)
    return markup`<p>It has a <b>copy</b> that none of its facts reaches. A query or a transaction is using it, or it will go within seconds.</p>`;
  const cause =
    facts > 1
      ? `its facts refer to the row ${counted(facts, 'time')}. One of them`
      : 'a fact that it leads reaches the row';
  const steps = (some: readonly PathStep[]): Content => some.map((step) => drawStep(schema, step));
  const gap = markup`<li><span class="via">${counted(path.length - MOST_STEPS, 'more row')} →</span></li>`;
  const shown =
    path.length <= MOST_STEPS
      ? steps(path)
      : [steps(path.slice(0, MOST_STEPS / 2)), gap, steps(path.slice(-MOST_STEPS / 2))];
  return markup`<p>It has a <b>copy</b>, because ${cause}:</p><ol class="path">${shown}</ol>`;
}

function drawStep({ stored }: SchemaModel, { table: index, key, reference }: PathStep): Content {
  const table = stored[index];
  const onward =
    reference === null ? [] : markup`<span class="via">${named(table.references[reference].name)} →</span>`;
  return markup`<li><span class="step ${table.kind}"><b>${named(table.name)}</b> ${named(describeKey(table, key))}</span>${onward}</li>`;
}
