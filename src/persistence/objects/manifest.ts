import { createHash } from 'node:crypto';
import { GridError } from '../../base/errors.ts';
import { LIMITS } from '../../base/limits.ts';
import type { SchemaJSON } from '../../schema/json.ts';
import type { StoredSegment } from '../../wire/archive.ts';

// A manifest's bytes are the line "firngrid-manifest FORMAT SHA-256", then the JSON of which that is the hash.
const MAGIC = 'firngrid-manifest';
const FORMAT = 1;
const HASH = /^[0-9a-f]{64}$/;
const DRAFT_ID = /^[0-9a-f]{24}$/;

export type { StoredSegment };

/** What a writer says of the version that it commits. */
export interface Contents {
  /** Milliseconds since 1970. */
  readonly createdAt: number;
  readonly partitions: number;
  readonly schema: SchemaJSON;
  /** The tables that it holds whole, hidden ones included. */
  readonly tables: readonly string[];
  /** Empty segments are left out. */
  readonly segments: readonly StoredSegment[];
  /** For a backup, the cluster and the moment that it shows. Null for a dataset. */
  readonly origin: { readonly cluster: string; readonly stamp: number } | null;
}

/** One immutable version of a dataset or of a series of backups. */
export interface Manifest extends Contents {
  /** 1, 2, 3… in the order of commits. */
  readonly version: number;
  readonly draft: string;
}

export function hashOf(bytes: Uint8Array): string {
  return createHash('sha256').update(bytes).digest('hex');
}

export function isDraftId(id: unknown): id is string {
  return typeof id === 'string' && DRAFT_ID.test(id);
}

export function damaged(key: string, problem: string): GridError {
  return new GridError('DATA_DAMAGED', `the object ${key} ${problem}`);
}

export function encodeManifest(manifest: Manifest): Uint8Array {
  const body = Buffer.from(`${JSON.stringify(manifest)}\n`);
  return Buffer.concat([Buffer.from(`${MAGIC} ${FORMAT} ${hashOf(body)}\n`), body]);
}

/** `key` names the object in errors. The schema is left for `buildModel` to check. */
export function decodeManifest(key: string, stored: Uint8Array): Manifest {
  const bytes = Buffer.from(stored.buffer, stored.byteOffset, stored.byteLength);
  const bodyStart = bytes.indexOf('\n') + 1;
  const [magic, format, hash] = bytes.toString('latin1', 0, bodyStart).trimEnd().split(' ', 3);
  if (magic !== MAGIC) throw damaged(key, 'is not a manifest');
  if (format !== String(FORMAT)) throw damaged(key, `has format ${Number(format)}, and only ${FORMAT} is known`);
  const body = bytes.subarray(bodyStart);
  if (hashOf(body) !== hash) throw damaged(key, 'fails its checksum');
  try {
    const manifest = JSON.parse(body.toString()) as Manifest;
    if (isWellFormed(manifest)) return manifest;
  } catch {
    // A missing part is reported like a wrong one.
  }
  throw damaged(key, 'is not a well-formed manifest');
}

export function isStoredSegment(segment: StoredSegment): boolean {
  return (
    typeof segment?.table === 'string' &&
    [segment.partition, segment.rows, segment.bytes].every(isCount) &&
    typeof segment.hash === 'string' &&
    HASH.test(segment.hash) &&
    isDraftId(segment.draft)
  );
}

function isCount(value: number): boolean {
  return Number.isSafeInteger(value) && value >= 0;
}

function isWellFormed({ version, draft, createdAt, partitions, tables, segments, origin }: Manifest): boolean {
  const names = new Set(tables);
  const isSegment = (segment: StoredSegment): boolean =>
    isStoredSegment(segment) && names.has(segment.table) && segment.partition < partitions;
  return (
    [version, partitions].every(isCount) &&
    partitions >= 1 &&
    partitions <= LIMITS.partitions &&
    isDraftId(draft) &&
    typeof createdAt === 'number' &&
    !Number.isNaN(new Date(createdAt).getTime()) &&
    (origin === null || (typeof origin.cluster === 'string' && isCount(origin.stamp))) &&
    tables.every((name) => typeof name === 'string') &&
    segments.every(isSegment) &&
    new Set(segments.map(({ table, partition }) => `${partition} ${table}`)).size === segments.length
  );
}
