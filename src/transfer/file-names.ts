import { basename } from 'node:path';

export const FORMATS = ['csv', 'tsv', 'jsonl', 'json', 'parquet', 'arrow'] as const;
export type FormatName = (typeof FORMATS)[number];

const ALIASES: Readonly<Record<string, FormatName>> = { ndjson: 'jsonl', arrows: 'arrow', feather: 'arrow' };
const FILE_NAME = new RegExp(`^(.*)\\.(${[...FORMATS, ...Object.keys(ALIASES)].join('|')})(\\.gz)?$`, 'is');

export const KNOWN_ENDINGS = FORMATS.map((format) => `.${format}`).join(', ');

export interface FileName {
  readonly stem: string;
  readonly format: FormatName;
  readonly isGzipped: boolean;
}

/** Undefined for an ending that tells no format. */
export function parseFileName(path: string): FileName | undefined {
  const [, stem, ending, gzip] = FILE_NAME.exec(basename(path)) ?? [];
  if (stem === undefined) return undefined;
  const format = ALIASES[ending.toLowerCase()] ?? ending.toLowerCase();
  return { stem, format: format as FormatName, isGzipped: gzip !== undefined };
}

/** A table's name may hold what a file's cannot, such as a slash. */
export function fileStemOf(table: string): string {
  return table.replace(/[%/\\:*?"<>|]/g, (character) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`);
}

export function tableNameOf(stem: string): string {
  return stem.replace(/%[2-7][\dA-F]/g, decodeURIComponent);
}
