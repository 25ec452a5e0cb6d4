import type { Finding } from '../check/pieces.ts';
import { Drafts } from '../drafts.ts';

import { parseFileName } from '../file-names.ts';
import { csvField, escapeFormulas } from '../csv-fields.ts';

const FIELDS = ['file', 'line', 'row', 'table', 'column', 'code', 'reason', 'record'] as const;

/** Writes CSV or TSV if the file is so named, and otherwise JSON Lines. Resolves to the rows of each table. */
export async function writeRejects(path: string, findings: AsyncIterable<Finding>): Promise<Map<string, number>> {
  const { format, isGzipped = false } = parseFileName(path) ?? {};
  const separator = format === 'csv' ? ',' : format === 'tsv' ? '\t' : undefined;
  const counts = new Map<string, number>();
  async function* lines(): AsyncGenerator<string> {
    if (separator !== undefined) yield `${FIELDS.join(separator)}\n`;
    for await (const { path: file, line, row, table, column, code, cause, text } of findings) {
      counts.set(table, (counts.get(table) ?? 0) + 1);
      const entry = { file, line, row, table, column, code, reason: cause, record: text };
      if (separator === undefined) yield `${JSON.stringify(entry)}\n`;
      else yield `${FIELDS.map((name) => fieldOf(entry[name])).join(separator)}\n`;
    }
  }
  await Drafts.during((drafts) => drafts.write(path, lines(), isGzipped));
  return counts;
}

function fieldOf(value: string | number | undefined): string {
  return value === undefined ? '' : csvField(escapeFormulas(String(value)));
}
