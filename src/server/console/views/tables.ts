import { counted, formatBytes, percent } from '../../../base/format.ts';
import { sum } from '../../../base/sum.ts';
import type { NodeStatus } from '../../../client/api.ts';
import { total } from '../../../client/totals.ts';
import type { TableModel } from '../../../schema/model.ts';
import { isLive } from '../../../schema/standing.ts';
import type { DrawnTable } from '../../drawing/layout.ts';
import { type Content, markup, named } from '../../drawing/markup.ts';
import { formatNumber, most } from '../../drawing/numbers.ts';
import { barred, figure, headlines, table } from '../../drawing/parts.ts';
import { drawSnowflake, MEMORY_LEGEND, SNOWFLAKE_EXPLAINED } from '../../drawing/snowflake.ts';
import { NO_SCHEMA, silentNodes, type View, type Visit } from '../view.ts';

/** A table over all nodes. Those figures that concern copies are 0 for a fact. */
interface TableFigures extends DrawnTable {
  readonly copies: number;
  readonly bytes: number;
  readonly copyBytes: number;
  /** The copies that there would be if every node had every row. */
  readonly fullCopies: number;
  /** An estimate of what the copies that are not made would take. */
  readonly savedBytes: number;
}

export const tablesView: View = {
  id: 'tables',
  title: 'Snowflake',
  refreshMs: 2000,
  async draw(visit: Visit): Promise<Content> {
    const { nodes } = await visit.status();
    const schema = visit.schema();
    if (schema === undefined) return NO_SCHEMA;
    const reachable = nodes.filter((node) => node.reachable);
    const tables = schema.tables.map((each) => figuresOf(each, reachable));
    return [
      silentNodes(nodes.filter((node) => !node.reachable).map(({ id }) => id)),
      summary(tables, reachable.length),
      markup`<p>${SNOWFLAKE_EXPLAINED}</p>`,
      figure('Tables and references', [], drawSnowflake(tables, 'Dimension rows that the mean node copies')),
      figure('What each table takes, over all nodes', [], [MEMORY_LEGEND, costs(tables)]),
    ];
  },
};

function figuresOf({ name, kind, references }: TableModel, nodes: readonly NodeStatus[]): TableFigures {
  const [rows, backedUp, copies, bytes, copyBytes] = (['led', 'backedUp', 'copies', 'bytes', 'copyBytes'] as const).map(
    (figure) => total(nodes, figure, [name]),
  );
  const fullCopies = kind === 'fact' ? 0 : rows * nodes.length;
  // Spare room swells either measure while it rests on few rows, so the lesser is the better.
  const rowBytes = Math.min(copyBytes / copies || Infinity, (bytes - copyBytes) / (rows + backedUp));
  return {
    name,
    kind,
    references: references.filter(isLive).map(({ to }) => ({ to: to.name })),
    rows,
    markedRows: Math.min(rows, copies / nodes.length),
    copies,
    bytes,
    copyBytes,
    fullCopies,
    savedBytes: fullCopies > copies ? (fullCopies - copies) * rowBytes : 0,
  };
}

function summary(tables: readonly TableFigures[], nodes: number): Content {
  const dimensions = tables.filter(({ kind }) => kind === 'dimension');
  const all = (figure: 'copies' | 'fullCopies' | 'bytes' | 'copyBytes' | 'savedBytes'): number =>
    sum(dimensions.map((each) => each[figure]));
  return headlines([
    {
      label: 'Copies',
      value: formatNumber(all('copies')),
      detail: `${percent(all('copies'), all('fullCopies'))} of a full set of dimensions on each of ${counted(nodes, 'node')}`,
    },
    {
      label: 'Memory for copies',
      value: formatBytes(all('copyBytes')),
      detail: `The dimensions’ homes and backups take ${formatBytes(all('bytes') - all('copyBytes'))} besides`,
    },
    {
      label: 'Memory saved',
      value: formatBytes(all('savedBytes')),
      detail: 'The copies that are not made, estimated at each table’s bytes a row',
    },
  ]);
}

function costs(tables: readonly TableFigures[]): Content {
  const largest = most(tables.map(({ bytes }) => bytes));
  return table(
    ['Table', 'Kind', 'Rows', 'Copies', 'Of full replication', 'Saved', 'Memory'],
    tables.map(({ name, kind, rows, copies, fullCopies, savedBytes, bytes, copyBytes }) => [
      named(name),
      kind,
      formatNumber(rows),
      ...(kind === 'fact'
        ? ['', '', '']
        : [formatNumber(copies), percent(copies, fullCopies), formatBytes(savedBytes)]),
      barred(formatBytes(bytes), largest, [bytes - copyBytes, 'blue'], [copyBytes, 'amber']),
    ]),
    2,
  );
}
