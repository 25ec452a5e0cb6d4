import { GridError } from '../../base/errors.ts';
import type { ClusterMap } from '../../wire/cluster-map.ts';
import { finishHash, HASH_SEED, mixCell } from '../../wire/hash.ts';

const VERSION = '1';
const RADIX = 36;
/** Stands for all of a set's rows. */
export const WHOLE = 0;

/** How many rows have been given of a set that lies at or beyond its partition's position. */
type Started = readonly [partition: number, position: number, rows: number];

/**
 * A feed's place: for each partition the position before which it has given everything, and the sets from there on
 * that it has given early or in part. As text: version, cluster, positions, those sets, and a checksum.
 */
export class FeedCursor {
  readonly positions: number[];
  private readonly cluster: string;
  private started: Started[];
  /** The positions are written in chunks, so that a step rewrites few. */
  private readonly chunkSize: number;
  private readonly chunks: string[] = [];
  private positionsText: string | undefined = undefined;
  private positionsSum: number;

  constructor({ cluster }: ClusterMap, positions: readonly number[], started: readonly Started[] = []) {
    this.positions = [...positions];
    this.cluster = (hashOf(cluster) >>> 0).toString(RADIX);
    this.started = [...started];
    this.chunkSize = Math.ceil(Math.sqrt(positions.length));
    this.positionsSum = positions.reduce((sum, position, partition) => (sum + hashOf(partition, position)) | 0, 0);
    for (let first = 0; first < positions.length; first += this.chunkSize) this.writeChunk(first);
  }

  static parse(map: ClusterMap, text: unknown): FeedCursor {
    const [, cluster, positions = '', started = ''] = typeof text === 'string' ? text.split('.', 4) : [];
    const numbersIn = (list: string): number[] => list.split('_').map((digits) => Number.parseInt(digits, RADIX));
    const sets = started === '' ? [] : started.split('-').map((set) => numbersIn(set) as unknown as Started);
    const cursor = new FeedCursor(map, numbersIn(positions), sets);
    if (cursor.text === text && cursor.positions.length === map.partitions.length) return cursor;
    const isForeign = positions !== '' && cluster !== cursor.cluster && String(text).startsWith(`${VERSION}.`);
    if (isForeign) throw new GridError('CURSOR_EXPIRED', 'changes: the cursor is from another cluster');
    throw new GridError('INVALID_QUERY', 'changes: `after` is not a cursor of a change feed, or has been altered');
  }

  get text(): string {
    // Adding strings shares their parts, where joining would copy them.
    this.positionsText ??= this.chunks.reduce((text, chunk) => `${text}_${chunk}`);
    const started = this.started.map((set) => textOf(set)).join('-');
    const sum = (hashOf(this.positionsSum, started) >>> 0).toString(RADIX);
    return `${VERSION}.${this.cluster}.${this.positionsText}.${started}.${sum}`;
  }

  /** Undefined if none have been, or `WHOLE`. */
  rowsGiven(partition: number, position: number): number | undefined {
    return this.started.find((set) => set[0] === partition && set[1] === position)?.[2];
  }

  give(partition: number, position: number, rows: number): void {
    this.started = this.started.filter((set) => set[0] !== partition || set[1] !== position);
    this.started.push([partition, position, rows]);
  }

  moveTo(partition: number, position: number): void {
    const before = this.positions[partition];
    if (position === before) return;
    this.positions[partition] = position;
    this.positionsSum = (this.positionsSum - hashOf(partition, before) + hashOf(partition, position)) | 0;
    this.started = this.started.filter((set) => set[0] !== partition || set[1] >= position);
    this.writeChunk(partition - (partition % this.chunkSize));
  }

  private writeChunk(first: number): void {
    this.chunks[first / this.chunkSize] = textOf(this.positions.slice(first, first + this.chunkSize));
    this.positionsText = undefined;
  }
}

function textOf(numbers: readonly number[]): string {
  return numbers.map((number) => number.toString(RADIX)).join('_');
}

function hashOf(first: number | string, second: number | string = 0): number {
  return finishHash(mixCell(mixCell(HASH_SEED, first), second));
}
