import { ByteWriter, type ColumnSource, ParquetWriter } from 'hyparquet-writer';
import type { ColumnModel, ColumnType } from '../../schema/model.ts';
import { columnGroups, isWideDecimal, type Values } from './column-groups.ts';
import type { Batches } from './snapshot.ts';

type SchemaElement = ParquetWriter['schema'][number];

const DIGITS_IN_64_BITS = 18;
const TEXT: Partial<SchemaElement> = { type: 'BYTE_ARRAY', converted_type: 'UTF8' };

export async function* parquetBytes(batches: Batches): AsyncGenerator<Uint8Array> {
  const { columns } = batches;
  const elements = columns.map(({ name, type, nullable }): SchemaElement => {
    return { name, repetition_type: nullable ? 'OPTIONAL' : 'REQUIRED', ...elementOf(type) };
  });
  const out = new ByteWriter();
  const schema = [{ name: 'root', num_children: columns.length }, ...elements];
  const writer = new ParquetWriter({ writer: out, schema });
  const written = (): Uint8Array => {
    const bytes = new Uint8Array(out.buffer.slice(0, out.index));
    out.index = 0;
    return bytes;
  };
  for await (const group of columnGroups(batches)) {
    const columnData = columns.map((column, at) => sourceOf(column, group[at]));
    await writer.write({ columnData, rowGroupSize: group[0].length });
    yield written();
  }
  // Told earlier, the library would take the texts for JSON strings, and quote them.
  for (const [at, { type }] of columns.entries()) if (type.kind === 'json') elements[at].converted_type = 'JSON';
  await writer.finish();
  yield written();
}

function sourceOf({ name, type }: ColumnModel, data: Values): ColumnSource {
  // A dictionary would take -0 for 0.
  return { name, data, statistics: type.kind !== 'json', encoding: type.kind === 'float' ? 'PLAIN' : undefined };
}

function elementOf(type: ColumnType): Partial<SchemaElement> {
  switch (type.kind) {
    case 'int':
    case 'bigint':
      return { type: 'INT64' };
    case 'float':
      return { type: 'DOUBLE' };
    case 'boolean':
      return { type: 'BOOLEAN' };
    case 'date':
      return { type: 'INT32', converted_type: 'DATE' };
    case 'timestamp':
      return { type: 'INT64', logical_type: { type: 'TIMESTAMP', isAdjustedToUTC: true, unit: 'MICROS' } };
    case 'decimal': {
      if (isWideDecimal(type)) return TEXT;
      const { precision, scale } = type;
      const stored = precision <= DIGITS_IN_64_BITS ? ({ type: 'INT64' } as const) : sixteenBytes();
      return { ...stored, converted_type: 'DECIMAL', precision, scale };
    }
    case 'uuid':
      return { ...sixteenBytes(), logical_type: { type: 'UUID' } };
    case 'bytes':
      return { type: 'BYTE_ARRAY' };
    default:
      return TEXT;
  }
}

function sixteenBytes(): Partial<SchemaElement> {
  return { type: 'FIXED_LEN_BYTE_ARRAY', type_length: 16 };
}
