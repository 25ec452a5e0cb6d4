import {
  type AsyncBuffer,
  type FileMetaData,
  parquetMetadataAsync,
  type ParquetParsers,
  parquetScan,
  parquetSchema,
  type RowGroup,
  type SchemaElement,
  type SchemaTree,
} from 'hyparquet';
import { compressors } from 'hyparquet-compressors';
import type { ColumnBatch, ColumnSource } from './columnar.ts';
import { type DataFile, type Parts, withParts } from './data-file.ts';
import { fitsJson, utf8, uuidOf, type ValueType } from './typed-values.ts';

const TICKS_A_SECOND = { MILLIS: 1e3, MICROS: 1e6, NANOS: 1e9 } as const;
/** Each annotation that says how to read a physical type, or that it needs no saying. */
const KINDS: readonly (readonly [RegExp, 'integer' | 'text' | 'float'])[] = [
  [/^(?:U?INT_\d+|INTEGER|NULL)$/, 'integer'],
  [/^(?:UTF8|STRING|ENUM|JSON|UUID)$/, 'text'],
  [/^FLOAT16$/, 'float'],
];
const PHYSICAL_KINDS = {
  BOOLEAN: 'boolean',
  INT32: 'integer',
  INT64: 'integer',
  FLOAT: 'float',
  DOUBLE: 'float',
} as const;

/** Times stay counts, where the library would round them to a `Date`. */
const PARSERS: Partial<ParquetParsers> = {
  timestampFromNanoseconds: (nanos) => nanos,
  stringFromBytes: (bytes) => bytes && utf8.decode(bytes),
  uuidFromBytes: (bytes) => bytes && uuidOf(bytes),
};

/** Memory follows the largest row group. */
export async function openParquet(file: DataFile): Promise<ColumnSource> {
  const byteLength = await file.contentBytes();
  const metadata = await withParts(file, (parts) => parquetMetadataAsync(bufferOver(parts, byteLength)));
  const { children } = parquetSchema(metadata);
  const columns = children.map((child) => ({ name: child.element.name, type: typeOf(child) }));
  children.forEach(({ element }, at) => keepAsStored(element, columns[at].type));
  return {
    columns,
    async *batches(parts, { start, end }, wanted) {
      for (const group of metadata.row_groups) {
        const offset = Number(group.columns[0].meta_data!.data_page_offset);
        if (offset < start || offset >= end || group.num_rows === 0n) continue;
        yield await readGroup(bufferOver(parts, byteLength), metadata, group, wanted);
      }
    },
  };
}

async function readGroup(
  file: AsyncBuffer,
  whole: FileMetaData,
  group: RowGroup,
  wanted: readonly string[],
): Promise<ColumnBatch> {
  const metadata = { ...whole, row_groups: [group], num_rows: group.num_rows };
  const options = { file, metadata, compressors, parsers: PARSERS, utf8: false, useOffsetIndex: false };
  const scan = await parquetScan({ ...options, columns: [...wanted] });
  const rows = Number(group.num_rows);
  const values: ArrayLike<unknown>[] = [];
  for (const column of wanted) values.push(await scan.readColumn({ column, rowStart: 0, rowEnd: rows }));
  return { rows, values };
}

/** The library asks for several slices at once, and `parts` gives one at a time. */
function bufferOver(parts: Parts, byteLength: number): AsyncBuffer {
  let latest = Promise.resolve(new ArrayBuffer(0));
  const read = async (start: number, end: number): Promise<ArrayBuffer> => {
    const bytes = await parts.read(start, end - start);
    if (bytes.length < end - start) throw new Error('it is cut short');
    return bytes.buffer as ArrayBuffer;
  };
  return { byteLength, slice: (start, end = byteLength) => (latest = latest.then(() => read(start, end))) };
}

function typeOf({ element, children }: SchemaTree): ValueType | undefined {
  if (children.length === 0 && element.repetition_type !== 'REPEATED') return leafType(element);
  return isPlain({ element, children }) ? { kind: 'nested' } : undefined;
}

function isPlain({ element, children }: Pick<SchemaTree, 'element' | 'children'>): boolean {
  if (children.length > 0) return children.every(isPlain);
  const isUndecoded = annotationOf(element) === 'ENUM' || annotationOf(element) === 'JSON';
  return !isUndecoded && fitsJson(leafType(element));
}

function annotationOf({ logical_type: logical, converted_type: converted }: SchemaElement): string | undefined {
  return logical?.type ?? converted;
}

function leafType(element: SchemaElement): ValueType | undefined {
  const { type, logical_type: logical } = element;
  const annotation = annotationOf(element);
  if (logical?.type === 'TIMESTAMP') return { kind: 'timestamp', ticksASecond: TICKS_A_SECOND[logical.unit] };
  switch (annotation) {
    case undefined:
      if (type === 'INT96') return { kind: 'timestamp', ticksASecond: TICKS_A_SECOND.NANOS };
      return { kind: PHYSICAL_KINDS[type as keyof typeof PHYSICAL_KINDS] ?? 'bytes' };
    case 'DECIMAL':
      return { kind: 'decimal', scale: logical?.type === 'DECIMAL' ? logical.scale : (element.scale ?? 0) };
    case 'DATE':
      return { kind: 'date', ticksADay: 1 };
    case 'TIMESTAMP_MILLIS':
      return { kind: 'timestamp', ticksASecond: TICKS_A_SECOND.MILLIS };
    case 'TIMESTAMP_MICROS':
      return { kind: 'timestamp', ticksASecond: TICKS_A_SECOND.MICROS };
    default: {
      const kind = KINDS.find(([names]) => names.test(annotation))?.[1];
      return kind && { kind };
    }
  }
}

/** With its annotation, the library would make a float of a decimal, and round the numbers in JSON. */
function keepAsStored(element: SchemaElement, type: ValueType | undefined): void {
  const isText = type?.kind === 'text' && annotationOf(element) !== 'UUID';
  if (!isText && type?.kind !== 'decimal' && type?.kind !== 'date' && type?.kind !== 'timestamp') return;
  element.converted_type = isText ? 'UTF8' : undefined;
  element.logical_type = undefined;
}
