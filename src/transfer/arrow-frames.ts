// The Arrow library reads and writes only whole tables. This is the little of the IPC format that it takes to hand it
// one batch at a time: https://arrow.apache.org/docs/format/Columnar.html#serialization-and-interprocess-communication-ipc

export const FILE_MAGIC = 'ARROW1';
export const ALIGNMENT = 8;
export const MESSAGE = { schema: 1, dictionary: 2, batch: 3 } as const;
/** A message opens with the marker -1 and the length of its metadata. A length of 0 ends the stream. */
export const PREFIX_BYTES = 8;

const VERSION_5 = 4;
const BLOCK_BYTES = 24;
const FOOTER_HEAD_BYTES = 40;

export interface MessageHead {
  readonly type: number;
  readonly bodyBytes: number;
  /** Where the table of its schema, dictionary or batch lies in the metadata. */
  readonly content: number;
}

/** Where a batch lies in a file. */
export interface Block {
  readonly offset: number;
  /** The prefix included. */
  readonly metadataBytes: number;
  readonly bodyBytes: number;
}

export function readMessageHead(metadata: Buffer): MessageHead {
  const root = metadata.readUInt32LE(0);
  const [type, content, body] = [1, 2, 3].map((field) => fieldAt(metadata, root, field));
  const bodyBytes = body === 0 ? 0 : Number(metadata.readBigUInt64LE(body));
  return { type: metadata[type], bodyBytes, content: content + metadata.readUInt32LE(content) };
}

export function readDictionaryHead(metadata: Buffer): { id: bigint; isDelta: boolean } {
  const { content } = readMessageHead(metadata);
  const [id, isDelta] = [0, 2].map((field) => fieldAt(metadata, content, field));
  return { id: id === 0 ? 0n : metadata.readBigInt64LE(id), isDelta: isDelta !== 0 && metadata[isDelta] !== 0 };
}

/** What follows the stream in a file. A flatbuffer's offsets are relative, so the schema message's is used as it is. */
export function fileFooter(schemaMetadata: Buffer, batches: readonly Block[]): Buffer {
  const [vtable, table, schemaField, batchesField, versionField, vector] = [4, 16, 20, 24, 28, FOOTER_HEAD_BYTES - 4];
  const head = Buffer.alloc(FOOTER_HEAD_BYTES + BLOCK_BYTES * batches.length);
  head.writeUInt32LE(table, 0);
  const fields = [versionField - table, schemaField - table, 0, batchesField - table];
  [table - vtable, versionField + 4 - table, ...fields].forEach((entry, at) =>
    head.writeUInt16LE(entry, vtable + 2 * at),
  );
  head.writeInt32LE(table - vtable, table);
  head.writeUInt32LE(head.length + readMessageHead(schemaMetadata).content - schemaField, schemaField);
  head.writeUInt32LE(vector - batchesField, batchesField);
  head.writeInt16LE(VERSION_5, versionField);
  head.writeUInt32LE(batches.length, vector);
  batches.forEach(({ offset, metadataBytes, bodyBytes }, at) => {
    const block = FOOTER_HEAD_BYTES + BLOCK_BYTES * at;
    head.writeBigInt64LE(BigInt(offset), block);
    head.writeInt32LE(metadataBytes, block + 8);
    head.writeBigInt64LE(BigInt(bodyBytes), block + 16);
  });
  const length = Buffer.alloc(4);
  length.writeInt32LE(head.length + schemaMetadata.length);
  return Buffer.concat([head, schemaMetadata, length, Buffer.from(FILE_MAGIC)]);
}

/** The messages of a file, by its footer, in which alone some writers say where they are. */
export function readFooter(footer: Buffer): { dictionaries: Block[]; batches: Block[] } {
  const [dictionaries, batches] = [2, 3].map((index): Block[] => {
    const field = fieldAt(footer, footer.readUInt32LE(0), index);
    if (field === 0) return [];
    const vector = field + footer.readUInt32LE(field);
    return Array.from({ length: footer.readUInt32LE(vector) }, (_, at) => {
      const block = vector + 4 + BLOCK_BYTES * at;
      const [offset, bodyBytes] = [block, block + 16].map((place) => Number(footer.readBigUInt64LE(place)));
      return { offset, metadataBytes: footer.readUInt32LE(block + 8), bodyBytes };
    });
  });
  return { dictionaries, batches };
}

/** The message with which a stream of this file's batches would begin, less its prefix. */
export function schemaMetadataOf(footer: Buffer): Buffer {
  const [vtable, table, contentField, versionField, typeField, end] = [4, 16, 20, 24, 26, 32];
  const root = footer.readUInt32LE(0);
  const [version, schema] = [0, 1].map((field) => fieldAt(footer, root, field));
  const head = Buffer.alloc(end);
  head.writeUInt32LE(table, 0);
  const fields = [versionField - table, typeField - table, contentField - table, 0];
  [table - vtable, end - table, ...fields].forEach((entry, at) => head.writeUInt16LE(entry, vtable + 2 * at));
  head.writeInt32LE(table - vtable, table);
  head.writeUInt32LE(end + schema + footer.readUInt32LE(schema) - contentField, contentField);
  head.writeInt16LE(version === 0 ? 0 : footer.readInt16LE(version), versionField);
  head[typeField] = MESSAGE.schema;
  return Buffer.concat([head, footer]);
}

/** Where a flatbuffer table has its field of this index, or 0 if it leaves it to the default. */
function fieldAt(bytes: Buffer, table: number, index: number): number {
  const vtable = table - bytes.readInt32LE(table);
  const entry = 4 + 2 * index;
  const offset = entry < bytes.readUInt16LE(vtable) ? bytes.readUInt16LE(vtable + entry) : 0;
  return offset === 0 ? 0 : table + offset;
}
