import * as arrow from '@uwdata/flechette';
import type { ColumnModel, ColumnType } from '../../schema/model.ts';
import { DAY_MS } from '../../schema/time.ts';
import { ALIGNMENT, type Block, FILE_MAGIC, fileFooter, PREFIX_BYTES, readMessageHead } from '../arrow-frames.ts';
import { columnGroups, isWideDecimal, type Values } from './column-groups.ts';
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

function messagesOf(columns: readonly ColumnModel[], group: readonly Values[]): [schema: Buffer, batch: Buffer] {
  const built = columns.map(({ name, type }, at): [string, arrow.Column<unknown>] => [name, columnOf(type, group[at])]);
  const { buffer, byteOffset, length } = arrow.tableToIPC(arrow.tableFromColumns(built), { format: 'stream' })!;
  const stream = Buffer.from(buffer, byteOffset, length - END_OF_STREAM.length);
  const schemaBytes = PREFIX_BYTES + stream.readUInt32LE(4);
  return [stream.subarray(0, schemaBytes), stream.subarray(schemaBytes)];
}

/** Some are built as another type with the same layout. The library would take timestamps for milliseconds. */
function columnOf(type: ColumnType, values: Values): arrow.Column<unknown> {
  const target = typeOf(type);
  const build = (given: Values, as: arrow.DataType | undefined): arrow.Column<unknown> =>
    new arrow.Column([...arrow.columnFromArray<unknown>(given, as, { useBigInt: true }).data], target);
  const convert = <Value>(change: (value: Value) => unknown): Values =>
    (values as Value[]).map((value) => (value === null ? null : change(value)));
  switch (target.typeId) {
    case arrow.Type.Int:
    case arrow.Type.Timestamp:
      // With no type, it takes a typed array as it is.
      return build(values, Array.isArray(values) ? arrow.int64() : undefined);
    case arrow.Type.Date:
      return build(
        convert((day: number) => day * DAY_MS),
        target,
      );
    case arrow.Type.Utf8:
      // These share their memory, where the library's encoder would allocate for each.
      return build(
        convert((text: string) => Buffer.from(text)),
        arrow.binary(),
      );
    default:
      return build(values, target);
  }
}

function typeOf(type: ColumnType): arrow.DataType {
  switch (type.kind) {
    case 'int':
    case 'bigint':
      return arrow.int64();
    case 'timestamp':
      return arrow.timestamp(arrow.TimeUnit.MICROSECOND, 'UTC');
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
