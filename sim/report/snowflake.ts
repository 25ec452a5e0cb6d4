import { formatBytes, percent } from '../../src/base/format.ts';
import { type Markup, markup, named } from '../../src/server/drawing/markup.ts';
import { formatNumber, most } from '../../src/server/drawing/numbers.ts';
import { badge, barred, figure, folded, type Section, table } from '../../src/server/drawing/parts.ts';
import { drawSnowflake, MEMORY_LEGEND, SNOWFLAKE_EXPLAINED } from '../../src/server/drawing/snowflake.ts';
import type { Findings, TableFindings } from '../study/findings.ts';

export function snowflakeSection({ tables }: Findings): Section {
  const picture = drawSnowflake(
    tables.map((each) => ({ ...each, markedRows: each.connectedRows })),
    'Dimension rows that some fact reaches',
  );

  const body = markup`<p>${SNOWFLAKE_EXPLAINED}</p>
${figure('Tables and references', ['computed'], picture)}
${figure('What each table takes, over all nodes', [], [MEMORY_LEGEND, costs(tables), folded('Keys and references', keys(tables))])}`;
  return { id: 'snowflake', title: 'The snowflake', body };
}

function costs(tables: readonly TableFindings[]): Markup {
  const largest = most(tables.map(({ bytes }) => bytes));
  return table(
    ['Table', 'Kind', 'Rows', ['Reached ', badge('computed')], ['Copies ', badge('run')], ['Memory ', badge('run')]],
    tables.map(({ name, kind, rows, connectedRows, copies, bytes, copyBytes }) => [
      named(name),
      kind,
      formatNumber(rows),
      kind === 'fact' ? '' : percent(connectedRows, rows),
      kind === 'fact' ? '' : formatNumber(copies),
      barred(formatBytes(bytes), largest, [bytes - copyBytes, 'blue'], [copyBytes, 'amber']),
    ]),
    2,
  );
}

function keys(tables: readonly TableFindings[]): Markup {
  return table(
    ['Table', 'Key', 'Partitioned by', 'References'],
    tables.map(({ name, key, partitionBy, references }) => [
      named(name),
      named(key.join(', ')),
      named(partitionBy.join(', ')),
      references.map((reference) => markup`<div>${named(reference.name)} → ${named(reference.to)}</div>`),
    ]),
    4,
  );
}
