import {
  CompressionType,
  type DataType,
  type ExtractionOptions,
  setCompressionCodec,
  tableFromIPC,
  Type,
} from '@uwdata/flechette';
import { decompressZstd } from 'hyparquet-compressors';
import { DAY_MS } from '../../schema/time.ts';
import {
  type Block,
  FILE_MAGIC,
  MESSAGE,
  PREFIX_BYTES,
  readDictionaryHead,
  readFooter,
  readMessageHead,
  schemaMetadataOf,
} from '../arrow-frames.ts';
import type { ColumnSource } from './columnar.ts';
import { type DataFile, type Parts, withParts } from './data-file.ts';
import { inflateLz4Frame } from './lz4-frame.ts';
import { fitsJson, type ValueType } from './typed-values.ts';

const EXACTLY: ExtractionOptions = { useBigInt: true, useBigIntTimestamp: true, useDecimalInt: true, useMap: true };
const TAIL_BYTES = 4 + FILE_MAGIC.length;

type Message = Block & { readonly type: number };

/** The schema's message, and where the others are in the order of their use. */
interface Layout {
  readonly schema: Uint8Array;
  readonly messages: (parts: Parts) => AsyncIterable<Message> | Iterable<Message>;
}

const unused = (bytes: Uint8Array): Uint8Array => bytes;
// A copy, since the result may start where no array of wider numbers can.
setCompressionCodec(CompressionType.ZSTD, { decode: (bytes) => new Uint8Array(decompressZstd(bytes)), encode: unused });
setCompressionCodec(CompressionType.LZ4_FRAME, { decode: inflateLz4Frame, encode: unused });

/** An IPC file, which Feather is too, or an IPC stream. Memory follows the largest batch. */
export async function openArrow(file: DataFile): Promise<ColumnSource> {
  const { schema, messages } = await withParts(file, async (parts) => {
    const isFile = (await parts.read(0, FILE_MAGIC.length)).toString('latin1') === FILE_MAGIC;
    return isFile ? fileLayout(parts, await file.contentBytes()) : streamLayout(parts);
  });
  return {
    columns: tableFromIPC([schema]).schema.fields.map(({ name, type }) => ({ name, type: typeOf(type) })),
    async *batches(parts, { start, end }, wanted) {
      const dictionaries = new Map<bigint, Uint8Array[]>();
      for await (const message of messages(parts)) {
        if (message.type === MESSAGE.dictionary) {
          const bytes = await readBlock(parts, message);
          const { id, isDelta } = readDictionaryHead(bytes.subarray(PREFIX_BYTES));
          dictionaries.set(id, [...(isDelta ? dictionaries.get(id)! : []), bytes]);
        } else if (message.offset >= start && message.offset < end) {
          const batch = await readBlock(parts, message);
          const table = tableFromIPC([schema, ...[...dictionaries.values()].flat(), batch], EXACTLY);
          yield { rows: table.numRows, values: wanted.map((name) => table.getChild(name).toArray()) };
        }
      }
    },
  };
}

async function fileLayout(parts: Parts, bytes: number): Promise<Layout> {
  const tail = await readWhole(parts, bytes - TAIL_BYTES, TAIL_BYTES);
  if (tail.toString('latin1', 4) !== FILE_MAGIC) throw new Error('it is cut short');
  const length = tail.readUInt32LE(0);
  const footer = await readWhole(parts, bytes - TAIL_BYTES - length, length);
  const { dictionaries, batches } = readFooter(footer);
  const metadata = schemaMetadataOf(footer);
  const prefix = Buffer.alloc(PREFIX_BYTES, 0xff);
  prefix.writeInt32LE(metadata.length, 4);
  const messages = [
    ...dictionaries.map((block) => ({ ...block, type: MESSAGE.dictionary })),
    ...batches.map((block) => ({ ...block, type: MESSAGE.batch })),
  ];
  return { schema: Buffer.concat([prefix, metadata]), messages: () => messages };
}

async function streamLayout(parts: Parts): Promise<Layout> {
  const first = await messageAt(parts, 0);
  if (first?.type !== MESSAGE.schema) throw new Error('it does not begin with a schema');
  return {
    schema: await readBlock(parts, first),
    async *messages(from) {
      for (let message: Message | undefined = first; ;) {
        message = await messageAt(from, message.offset + message.metadataBytes + message.bodyBytes);
        if (message === undefined) return;
        if (message.type !== MESSAGE.schema) yield message;
      }
    },
  };
}

async function messageAt(parts: Parts, offset: number): Promise<Message | undefined> {
  const prefix = await parts.read(offset, PREFIX_BYTES);
  if (prefix.length === 0) return undefined;
  if (prefix.length < PREFIX_BYTES || prefix.readInt32LE(0) !== -1) throw new Error(`no message is at byte ${offset}`);
  const length = prefix.readUInt32LE(4);
  if (length === 0) {
    if ((await parts.read(offset + PREFIX_BYTES, 1)).length > 0) throw new Error('more follows the end of its stream');
    return undefined;
  }
  const { type, bodyBytes } = readMessageHead(await readWhole(parts, offset + PREFIX_BYTES, length));
  return { type, offset, metadataBytes: PREFIX_BYTES + length, bodyBytes };
}

function readBlock(parts: Parts, { offset, metadataBytes, bodyBytes }: Block): Promise<Buffer> {
  return readWhole(parts, offset, metadataBytes + bodyBytes);
}

async function readWhole(parts: Parts, start: number, length: number): Promise<Buffer> {
  const bytes = start < 0 ? undefined : await parts.read(start, length);
  if (bytes?.length !== length) throw new Error('it is cut short');
  return bytes;
}

function typeOf(type: DataType): ValueType | undefined {
  switch (type.typeId) {
    case Type.Dictionary:
      return typeOf(type.dictionary);
    case Type.Null:
    case Type.Int:
      return { kind: 'integer' };
    case Type.Float:
      return { kind: 'float' };
    case Type.Bool:
      return { kind: 'boolean' };
    case Type.Utf8:
    case Type.LargeUtf8:
    case Type.Utf8View:
      return { kind: 'text' };
    case Type.Binary:
    case Type.LargeBinary:
    case Type.BinaryView:
    case Type.FixedSizeBinary:
      return { kind: 'bytes' };
    case Type.Decimal:
      return { kind: 'decimal', scale: type.scale };
    case Type.Date:
      return { kind: 'date', ticksADay: DAY_MS };
    case Type.Timestamp:
      return { kind: 'timestamp', ticksASecond: 1000 ** type.unit };
    case Type.List:
    case Type.LargeList:
    case Type.FixedSizeList:
    case Type.Struct:
    case Type.Map:
      return type.children.every((child) => fitsJson(typeOf(child.type))) ? { kind: 'nested' } : undefined;
    default:
      return undefined;
  }
}
