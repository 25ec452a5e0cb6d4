import { lstat, mkdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { crc32 } from 'node:zlib';
import { checkOptionNames, invalidOption } from '../base/options.ts';
import { sum } from '../base/sum.ts';
import type { Grid } from '../client/api.ts';
import type { CallOptions } from '../client/cluster-link.ts';
import type { TableModel } from '../schema/model.ts';
import { type AnyGrid, linkOf } from './connection.ts';
import { Drafts } from './drafts.ts';
import { readRecord, RECORD_NAME, recordedName, recordText } from './export-record.ts';
import { type Batches, Snapshot } from './export/snapshot.ts';
import { csvText, jsonText } from './export/text-formats.ts';
import { excerpt, fileError } from './file-error.ts';
import { fileStemOf, FORMATS, type FormatName, KNOWN_ENDINGS, parseFileName } from './file-names.ts';
import { tableNamed } from './folder.ts';
import type { Progress } from './progress.ts';

const OPTIONS = ['escape', 'overwrite', 'progress', 'signal', 'timeoutMs'];

/** `timeoutMs` bounds each wait for the cluster, not the whole call. */
export interface ExportOptions extends CallOptions {
  /** False leaves text in CSV and TSV as it is, even if a spreadsheet would run it as a formula. */
  readonly escape?: boolean;
  /** Replace files that exist. */
  readonly overwrite?: boolean;
  readonly progress?: Progress;
}

export interface FolderExportOptions extends ExportOptions {
  /** CSV by default. */
  readonly format?: FormatName;
  readonly gzip?: boolean;
  /** All by default. */
  readonly tables?: readonly string[];
}

export interface Exported {
  /** By table. */
  readonly rows: Readonly<Record<string, number>>;
}

interface Output {
  readonly table: TableModel;
  readonly path: string;
}

/** Writes a file for each table, all from one snapshot. A failure leaves none. */
export async function exportFolder(
  grid: AnyGrid,
  folder: string,
  options: FolderExportOptions = {},
): Promise<Exported> {
  checkOptionNames('exportFolder', options, [...OPTIONS, 'format', 'gzip', 'tables']);
  const { format = 'csv', gzip = false } = options;
  if (!FORMATS.includes(format)) throw invalidOption(`format must be one of ${FORMATS.join(', ')}`);
  const { model } = (grid as Grid).schema;
  const tables = new Set(options.tables?.map((name) => tableNamed(model, name, folder)) ?? model.tables);
  const ending = `.${format}${gzip ? '.gz' : ''}`;
  const outputs = [...tables].map((table) => ({ table, path: join(folder, fileStemOf(table.name) + ending) }));
  return exportOutputs(grid, folder, outputs, options);
}

/** The file's ending tells its format. */
export async function exportFile(
  grid: AnyGrid,
  table: string,
  path: string,
  options: ExportOptions = {},
): Promise<Exported> {
  checkOptionNames('exportFile', options, OPTIONS);
  if (parseFileName(path) === undefined)
    throw invalidOption(`${excerpt(path)} must end in one of ${KNOWN_ENDINGS}, and then perhaps .gz`);
  return exportOutputs(
    grid,
    dirname(path),
    [{ table: tableNamed((grid as Grid).schema.model, table, path), path }],
    options,
  );
}

async function exportOutputs(
  grid: AnyGrid,
  folder: string,
  outputs: readonly Output[],
  options: ExportOptions,
): Promise<Exported> {
  const { escape = true, overwrite = false, progress, signal, timeoutMs } = options;
  const link = linkOf(grid);
  for (const { path } of outputs) await refuseExisting(path, overwrite);
  await mkdir(folder, { recursive: true });
  const record = await readRecord(folder);
  const snapshot = await Snapshot.take(link, (grid as Grid).schema.model, { signal, timeoutMs });
  return Drafts.during(async (drafts) => {
    const counts = await Promise.all(outputs.map(({ table }) => snapshot.count(table.name)));
    progress?.began('writing', sum(counts));
    for (const { table, path } of outputs) {
      const { format, isGzipped } = parseFileName(path)!;
      const content = await contentOf(format, snapshot.batches(table.name, progress), escape);
      if (format !== 'csv' && format !== 'tsv') await drafts.write(path, content, isGzipped);
      else {
        const entry = { crc32: 0, escaped: escape };
        record.set(recordedName(path), entry);
        await drafts.write(path, summed(content, entry), isGzipped);
      }
    }
    if (record.size > 0) await drafts.write(join(folder, RECORD_NAME), [recordText(record)]);
    return { rows: Object.fromEntries(outputs.map(({ table }, at) => [table.name, counts[at]])) };
  }).finally(() => snapshot.release());
}

async function contentOf(format: FormatName, batches: Batches, escape: boolean): Promise<AsyncIterable<Uint8Array>> {
  if (format === 'parquet') return (await import('./export/parquet.ts')).parquetBytes(batches);
  if (format === 'arrow') return (await import('./export/arrow.ts')).arrowBytes(batches);
  if (format === 'json' || format === 'jsonl') return jsonText(batches, format === 'json');
  return csvText(batches, format === 'csv' ? ',' : '\t', escape);
}

async function* summed(content: AsyncIterable<Uint8Array>, entry: { crc32: number }): AsyncGenerator<Uint8Array> {
  for await (const chunk of content) {
    entry.crc32 = crc32(chunk, entry.crc32);
    yield chunk;
  }
}

async function refuseExisting(path: string, overwrite: boolean): Promise<void> {
  const existing = await lstat(path).catch(() => undefined);
  if (existing === undefined || (overwrite && existing.isFile())) return;
  const cause = existing.isFile() ? 'the file exists; to replace it, pass --overwrite' : 'this is not a regular file';
  throw fileError({ path }, cause, 'PRECONDITION_FAILED');
}
