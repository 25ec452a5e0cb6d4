import { createWriteStream } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { scratchDirectory } from '../processes/child.ts';
import type { Dataset } from './shop.ts';

const CHUNK = 1 << 16;

/** Writes a CSV file for each table into a new folder. No value of the shop needs quotes. */
export async function writeFiles(data: Partial<Dataset>): Promise<string> {
  const folder = scratchDirectory();
  for (const [table, rows] of Object.entries(data))
    await pipeline(csvText(rows), createWriteStream(join(folder, `${table}.csv`)));
  return folder;
}

function* csvText(rows: Iterable<object>): Iterable<string> {
  let chunk: string | undefined;
  for (const row of rows) {
    chunk ??= `${Object.keys(row).join()}\n`;
    chunk += `${Object.values(row)
      .map((value) => (value instanceof Date ? value.toISOString() : value))
      .join()}\n`;
    if (chunk.length < CHUNK) continue;
    yield chunk;
    chunk = '';
  }
  yield chunk ?? '';
}
