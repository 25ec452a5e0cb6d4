import { checkOptionNames, invalidOption } from '../../base/options.ts';
import { describeValue } from '../../schema/value-error.ts';
import type { GridAnalytics } from '../analytics/grid-analytics.ts';
import { readingLink } from '../analytics/reading-link.ts';
import { checkReads } from '../analytics/with-analytics.ts';
import type { Grid } from '../api.ts';
import type { Link } from '../link/link.ts';
import type { GridTables } from '../tables.ts';
import { escapeError } from '../transactions/guard.ts';
import type { JobOptions, UntypedModuleCalls } from './api-code.ts';
import { runMapReduce } from './job-run.ts';
import { ProcedureCaller } from './procedure-calls.ts';

/** `grid.module()`. It has every name, since only the nodes know which exist. */
export function moduleCalls(tables: GridTables, whole: () => Grid): UntypedModuleCalls {
  const { link, guard } = tables.transactor;
  const escaping = (name: string): Promise<never> =>
    Promise.reject(escapeError(name, 'call it before or after the transaction'));
  return {
    procedures: byAnyName((name) => {
      const caller = new ProcedureCaller(link, name);
      return (key, input, options) => (guard.isInside ? escaping(name) : caller.call(key, input, options));
    }),
    jobs: byAnyName(
      (name) => (input, options) => (guard.isInside ? escaping(name) : runInto(link, whole(), name, input, options)),
    ),
  };
}

async function runInto(
  link: Link,
  grid: Grid,
  name: string,
  input: unknown,
  given: JobOptions = {},
): Promise<unknown[]> {
  checkOptionNames(`job ${name}`, given, ['signal', 'timeoutMs', 'onProgress', 'into', 'reads']);
  checkReads(given.reads);
  const { into, onProgress, reads, ...options } = given;
  if (onProgress !== undefined && typeof onProgress !== 'function')
    throw invalidOption(`job ${name}: onProgress must be a function`);
  if (into !== undefined && grid.tables[into] === undefined)
    throw invalidOption(`job ${name}: there is no table ${describeValue(into)} to write into`);
  const chosen = reads === 'analytics' ? (grid.analytics as GridAnalytics).link : link;
  const results = await runMapReduce(reads === undefined ? readingLink(link) : chosen, name, input, {
    ...options,
    onProgress,
  });
  if (into !== undefined) await grid.tables[into].putMany(results as object[], options);
  return results;
}

function byAnyName<Call>(make: (name: string) => Call): Record<string, Call> {
  return new Proxy(Object.create(null) as Record<string, Call>, {
    // With a `then`, it would pass for a promise.
    get: (made, name) => (typeof name !== 'string' || name === 'then' ? undefined : (made[name] ??= make(name))),
  });
}
