import { invalidOption } from '../../base/options.ts';
import { describeValue } from '../../schema/value-error.ts';
import type { ReadsFrom } from '../api-analytics.ts';
import type { Grid } from '../api.ts';
import { hasCode } from '../link/call-error.ts';
import type { Link } from '../link/link.ts';
import { shareAccess, type SqlCall } from '../sql.ts';
import { GridAnalytics, type LinkedGrid, mapTables } from './grid-analytics.ts';
import { analyticsLinks } from './reading-link.ts';

export function checkReads(reads: unknown): void {
  if (reads !== undefined && reads !== 'serving' && reads !== 'analytics')
    throw invalidOption(`reads must be 'serving' or 'analytics', not ${describeValue(reads)}`);
}

/** Completes a grid. `open` makes another like it over a given link. */
export function withAnalytics(
  serving: LinkedGrid,
  link: Link,
  reads: ReadsFrom | undefined,
  open: (link: Link) => LinkedGrid,
): Grid {
  const analytics = new GridAnalytics(serving, link, open);
  const close = (): Promise<void> => {
    analytics.close();
    return serving.close();
  };
  const parts = [
    serving,
    { analytics, close, [Symbol.asyncDispose]: close },
    ...(reads === 'analytics' ? [redirected(serving, analytics)] : []),
  ];
  if (reads === 'analytics') analyticsLinks.set(link, analytics.link);
  // Descriptors, since a grid's tables and schema follow its migrations.
  return Object.defineProperties({}, Object.assign({}, ...parts.map(Object.getOwnPropertyDescriptors))) as Grid;
}

/** The grid as its analytics nodes have it, with transactions that only read. Closing it closes `grid`. */
export function readOnlyGrid(grid: Grid): Grid {
  const { reading } = grid.analytics as GridAnalytics;
  const own = { analytics: grid.analytics, close: () => grid.close() };
  return Object.create(reading, Object.getOwnPropertyDescriptors(own)) as Grid;
}

function redirected(serving: LinkedGrid, analytics: GridAnalytics): Pick<Grid, 'tables' | 'sql'> {
  let shown: readonly [of: Grid['tables'], Grid['tables']] | undefined;
  // A statement that writes is refused there before it has read anything.
  const sql: SqlCall = (text, given, options) => {
    const parameters = Array.isArray(given) ? [...given] : given;
    return analytics.sql<never>(text, parameters, options).catch((error: unknown) => {
      if (!hasCode(error, 'READ_ONLY')) throw error;
      return serving.sql<never>(text, parameters, options);
    });
  };
  shareAccess(sql, serving);
  return {
    sql,
    get tables(): Grid['tables'] {
      const { tables } = serving;
      if (shown?.[0] !== tables)
        shown = [tables, mapTables(tables, (name, table) => ({ ...table, ...analytics.tables[name] }))];
      return shown[1];
    },
  };
}
