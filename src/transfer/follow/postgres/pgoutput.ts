// The messages of PostgreSQL's logical replication, version 1, with values as text.

/** Undefined for a large value that did not change, and in an old row for what is outside its replica identity. */
export type Tuple = readonly (string | null | undefined)[];

export interface Relation {
  readonly oid: number;
  readonly columns: readonly string[];
  /** Whether each column is part of the replica identity. */
  readonly identifies: readonly boolean[];
}

export type Edit =
  | { readonly relation: Relation; readonly before: Tuple | undefined; readonly after: Tuple | undefined }
  | { readonly truncated: readonly number[] };

export interface Listener {
  begin(commitTimeMs: number, id: number): void;
  /** A table is about to be used for the first time, or for the first time since it was altered. */
  described(): void;
  edit(edit: Edit, bytes: number): void;
  commit(position: number): void;
  /** Every transaction that committed before `position` has been sent. */
  keepAlive(position: number): void;
}

/** PostgreSQL counts from 2000. */
const EPOCH_MS = 946_684_800_000;
const DATA_HEADER_BYTES = 25;

export class Decoder {
  private readonly listener: Listener;
  private readonly relations: Map<number, Relation> = new Map();
  private message: Buffer = Buffer.alloc(0);
  private at: number = 0;

  constructor(listener: Listener) {
    this.listener = listener;
  }

  receive(message: Buffer): void {
    const { listener } = this;
    this.message = message;
    this.at = 0;
    if (this.letter() === 'k') return listener.keepAlive(this.longAt(1));
    this.at = DATA_HEADER_BYTES;
    switch (this.letter()) {
      case 'B':
        return listener.begin(this.longAt(this.at + 8) / 1000 + EPOCH_MS, message.readUInt32BE(this.at + 16));
      case 'C':
        return listener.commit(this.longAt(this.at + 9));
      case 'R':
        this.readRelation();
        return listener.described();
      case 'I':
      case 'U':
      case 'D':
        return listener.edit(this.readRows(message[DATA_HEADER_BYTES] === 0x55), message.length);
      case 'T': {
        const length = this.integer(4);
        this.at++;
        return listener.edit({ truncated: Array.from({ length }, () => this.integer(4)) }, message.length);
      }
      default:
      // Types are read from the catalog, and origins make no difference.
    }
  }

  private readRelation(): void {
    const oid = this.integer(4);
    this.name();
    this.name();
    this.at++;
    const [columns, identifies]: [string[], boolean[]] = [[], []];
    for (let left = this.integer(2); left > 0; left--) {
      identifies.push(this.integer(1) === 1);
      columns.push(this.name());
      this.at += 8;
    }
    this.relations.set(oid, { oid, columns, identifies });
  }

  private readRows(isUpdate: boolean): Edit {
    const relation = this.relations.get(this.integer(4))!;
    let before: Tuple | undefined;
    let after: Tuple | undefined;
    while (this.at < this.message.length) {
      if (this.letter() === 'N') after = this.tuple();
      else before = identityOf(relation, this.tuple());
    }
    // The old key is sent only if it changed.
    if (isUpdate) before ??= identityOf(relation, after!);
    return { relation, before, after };
  }

  private tuple(): Tuple {
    const values: Tuple[number][] = [];
    for (let left = this.integer(2); left > 0; left--) {
      const kind = this.letter();
      if (kind !== 't') values.push(kind === 'n' ? null : undefined);
      else {
        const length = this.integer(4);
        values.push(this.message.toString('utf8', this.at, (this.at += length)));
      }
    }
    return values;
  }

  private name(): string {
    const end = this.message.indexOf(0, this.at);
    const name = this.message.toString('utf8', this.at, end);
    this.at = end + 1;
    return name;
  }

  private letter(): string {
    return String.fromCharCode(this.message[this.at++]);
  }

  private integer(bytes: number): number {
    return this.message.readUIntBE((this.at += bytes) - bytes, bytes);
  }

  private longAt(at: number): number {
    return this.message.readUInt32BE(at) * 2 ** 32 + this.message.readUInt32BE(at + 4);
  }
}

function identityOf({ identifies }: Relation, tuple: Tuple): Tuple {
  return tuple.map((value, at) => (identifies[at] ? value : undefined));
}

/** Tells the source that all up to `position` is stored, and asks where its log has got to. */
export function statusUpdate(position: number): Buffer {
  const message = Buffer.alloc(34);
  message.write('r');
  for (const at of [1, 9, 17]) message.writeBigUInt64BE(BigInt(position), at);
  message.writeBigUInt64BE(BigInt(Date.now() - EPOCH_MS) * 1000n, 25);
  message[33] = 1;
  return message;
}
