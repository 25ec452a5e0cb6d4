import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { chartOf } from './chart.ts';
import type { Result } from './figure.ts';
import { resultsTable } from './report.ts';

const ROOT = join(import.meta.dirname, '../../..');
const PAGE = join(ROOT, 'docs/benchmarks.md');
const CHART = join(ROOT, 'docs/pictures/benchmarks.svg');
/** Lets a row be run again without the others. */
const KEPT = join(ROOT, 'bench/dist/results.json');
const RESULTS = /(?<=<!-- results -->\n)[^]*(?=<!-- end of results -->)/;

interface Kept {
  readonly setting: string;
  readonly rows: Record<string, readonly Result[]>;
}

/**
 * Writes the results into the benchmark page, with those of earlier runs in the same setting for the other rows.
 * Returns the rows that have none, in which case the page stays as it is.
 */
export function writePage(setting: string, names: readonly string[], measured: Kept['rows']): string[] {
  const earlier = existsSync(KEPT) ? (JSON.parse(readFileSync(KEPT, 'utf8')) as Kept) : undefined;
  const rows = { ...(earlier?.setting === setting && earlier.rows), ...measured };
  writeFileSync(KEPT, JSON.stringify({ setting, rows } satisfies Kept));
  const missing = names.filter((name) => !Object.hasOwn(rows, name));
  if (missing.length > 0) return missing;
  const results = names.flatMap((name) => rows[name]);
  const sections = [
    setting,
    '![Each target against another store, and the ratio measured](pictures/benchmarks.svg)',
    resultsTable(results.filter(({ target }) => target !== undefined)),
    '<details><summary>Figures that have no target</summary>',
    resultsTable(
      results.filter(({ target }) => target === undefined),
      false,
    ),
    '</details>',
  ];
  writeFileSync(CHART, chartOf(results));
  writeFileSync(
    PAGE,
    readFileSync(PAGE, 'utf8').replace(RESULTS, () => `\n${sections.join('\n\n')}\n\n`),
  );
  return [];
}
