import { readFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { crc32 } from 'node:zlib';
import { fileError } from './file-error.ts';
import type { DataFile } from './read/data-file.ts';

export const RECORD_NAME = 'firngrid-export.json';
const VERSION = 1;

/** A CSV or TSV file as an export left it. */
export interface RecordedFile {
  /** Of its content, so that it may be gzipped or inflated afterwards. */
  readonly crc32: number;
  readonly escaped: boolean;
}

/** Whether a file is an export's, still as it was written. `changed` is said only of one that was escaped. */
export type Provenance = 'foreign' | 'plain' | 'escaped' | 'changed';

export function recordedName(path: string): string {
  return basename(path).replace(/\.gz$/i, '');
}

export async function provenanceOf(file: DataFile): Promise<Provenance> {
  const exported = (await readRecord(dirname(file.path))).get(recordedName(file.path));
  if (exported === undefined) return 'foreign';
  let checksum = 0;
  for await (const chunk of file.chunks()) checksum = crc32(chunk, checksum);
  if (checksum === exported.crc32) return exported.escaped ? 'escaped' : 'plain';
  return exported.escaped ? 'changed' : 'foreign';
}

/** By `recordedName`. Empty for a folder with no record. */
export async function readRecord(folder: string): Promise<Map<string, RecordedFile>> {
  const path = join(folder, RECORD_NAME);
  try {
    const { version, checksum, files } = JSON.parse(await readFile(path, 'utf8'));
    if (version !== VERSION)
      throw fileError({ path }, `only version ${VERSION} of this record is known`, 'DATA_DAMAGED');
    if (checksum === crc32(JSON.stringify(files))) return new Map(Object.entries(files));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return new Map();
    if (!(error instanceof SyntaxError || error instanceof TypeError)) throw error;
  }
  const remedy = 'remove it, and import what the export escaped with --escaped yes';
  throw fileError({ path }, `the record of which files were escaped is damaged; ${remedy}`, 'DATA_DAMAGED');
}

export function recordText(exported: ReadonlyMap<string, RecordedFile>): string {
  const files = Object.fromEntries(exported);
  return `${JSON.stringify({ version: VERSION, checksum: crc32(JSON.stringify(files)), files }, null, 2)}\n`;
}
