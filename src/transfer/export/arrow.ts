import * as arrow from '@uwdata/flechette';
import type { ColumnModel, ColumnType } from '../../schema/model.ts';
import { DAY_MS } from '../../schema/time.ts';
import { ALIGNMENT, type Block, FILE_MAGIC, fileFooter, PREFIX_BYTES, readMessageHead } from '../arrow-frames.ts';
import { columnGroups, isWideDecimal } from './column-groups.ts';
import type { Batches } from './snapshot.ts';

const END_OF_STREAM = Buffer.from([0xff, 0xff, 0xff, 0xff, 0, 0, 0, 0]);

/** The IPC file format. The library makes a stream of each batch, and those are joined. */
export async function* arrowBytes(batches: Batches): AsyncGenerator<Uint8Array> {
  const { columns } = batches;
  const [schema] = messagesOf(
    columns,
    columns.map(() => []),
  );
  const opening = Buffer.concat([Buffer.from(FILE_MAGIC.padEnd(ALIGNMENT, '\0')), schema]);
  const blocks: Block[] = [];
  let offset = opening.length;
  yield opening;
  for await (const group of columnGroups(batches)) {
    const [, batch] = messagesOf(columns, group);
    const { bodyBytes } = readMessageHead(batch.subarray(PREFIX_BYTES));
    blocks.push({ offset, metadataBytes: batch.length - bodyBytes, bodyBytes });
    offset += batch.length;
    yield batch;
  }
  yield Buffer.concat([END_OF_STREAM, fileFooter(schema.subarray(PREFIX_BYTES), blocks)]);
}

function messagesOf(columns: readonly ColumnModel[], group: readonly unknown[][]): [schema: Buffer, batch: Buffer] {
  const built = columns.map(({ name, type }, at): [string, arrow.Column<unknown>] => [name, columnOf(type, group[at])]);
  const { buffer, byteOffset, length } = arrow.tableToIPC(arrow.tableFromColumns(built), { format: 'stream' })!;
  const stream = Buffer.from(buffer, byteOffset, length - END_OF_STREAM.length);
  const schemaBytes = PREFIX_BYTES + stream.readUInt32LE(4);
  return [stream.subarray(0, schemaBytes), stream.subarray(schemaBytes)];
}

function columnOf(type: ColumnType, values: unknown[]): arrow.Column<unknown> {
  if (type.kind === 'timestamp') {
    // The library would take the counts for milliseconds, but their layout is that of any 64-bit integers.
    const { data } = arrow.columnFromArray(values, arrow.int64(), { useBigInt: true });
    return new arrow.Column([...data], arrow.timestamp(arrow.TimeUnit.MICROSECOND, 'UTC'));
  }
  const given = type.kind === 'date' ? values.map((day) => (day === null ? null : (day as number) * DAY_MS)) : values;
  return arrow.columnFromArray(given, typeOf(type));
}

function typeOf(type: ColumnType): arrow.DataType {
  switch (type.kind) {
    case 'int':
    case 'bigint':
      return arrow.int64();
    case 'float':
      return arrow.float64();
    case 'boolean':
      return arrow.bool();
    case 'date':
      return arrow.dateDay();
    case 'decimal':
      return isWideDecimal(type) ? arrow.utf8() : arrow.decimal128(type.precision, type.scale);
    case 'bytes':
      return arrow.binary();
    default:
      return arrow.utf8();
  }
}
