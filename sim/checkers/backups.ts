import { decodeManifest, type Manifest } from '../../src/persistence/objects/manifest.ts';
import { isTombstone, type Series } from '../../src/persistence/objects/series.ts';
import type { SchemaModel, TableModel } from '../../src/schema/model.ts';
import { decodeSegment } from '../../src/storage/segment-format.ts';
import { Store } from '../../src/storage/store.ts';
import type { ClusterMap } from '../../src/wire/cluster-map.ts';
import type { VirtualBucket } from '../world/bucket.ts';
import { Violation } from '../world/violation.ts';
import { findWrongCopies, findWrongEntries, type Holdings } from './stores.ts';
import type { Version } from '../../src/storage/past.ts';

const READER = 'reader';

/** A version as it was when its manifest landed. */
export interface Committed {
  readonly manifest: Manifest;
  readonly segments: readonly Uint8Array[];
}

/** Sees every change to a series as it lands, and fails the run once a listed version lacks an object. */
export class SeriesWatch {
  readonly committed: Committed[] = [];
  private readonly needs: Map<string, ReadonlySet<string>> = new Map();
  private readonly bucket: VirtualBucket;
  private readonly series: Series;

  constructor(bucket: VirtualBucket, series: Series) {
    this.bucket = bucket;
    this.series = series;
    bucket.watchers.add((key, isStored) => (isStored ? this.stored(key) : this.removed(key)));
  }

  isKept(version: number): boolean {
    return this.needs.has(this.series.manifestKey(version));
  }

  private stored(key: string): void {
    if (!key.startsWith(this.series.versionsFolder)) return;
    const { objects } = this.bucket;
    const { bytes } = objects.get(key)!;
    if (isTombstone(bytes)) return this.removed(key);
    const manifest = decodeManifest(key, bytes);
    if (this.committed.some((earlier) => earlier.manifest.version === manifest.version)) {
      throw new Violation('backups', `${key} is committed twice`);
    }
    const keys = manifest.segments.map((segment) => this.series.segmentKey(segment));
    const missing = keys.find((each) => !objects.has(each));
    if (missing !== undefined) throw new Violation('backups', `${key} is committed without ${missing}`);
    this.needs.set(key, new Set(keys));
    this.committed.push({ manifest, segments: keys.map((each) => objects.get(each)!.bytes) });
  }

  private removed(key: string): void {
    if (this.needs.delete(key) && this.needs.size === 0) throw new Violation('backups', 'the last version is removed');
    for (const [version, keys] of this.needs) {
      if (keys.has(key)) throw new Violation('backups', `${key} is removed, though ${version} needs it`);
    }
  }
}

/** A backup's rows, as if one node led them all. */
export function holdingsIn({ manifest, segments }: Committed, schema: SchemaModel, map: ClusterMap): Holdings {
  const store = new Store(schema, manifest.partitions);
  for (const bytes of segments) {
    const segment = decodeSegment(schema, bytes);
    store.tables[segment.table.index].install(segment);
  }
  const partitions = map.partitions.map((entry) => ({ ...entry, leader: READER }));
  return { map: { ...map, partitions }, stores: new Map([[READER, store]]) };
}

/** Every row of a table, from its leaders. */
export function rowsOf({ map, stores }: Holdings, { index }: TableModel): Version[] {
  return map.partitions.flatMap(({ leader }, partition) => {
    const segment = stores.get(leader!)?.tables[index]?.segments[partition];
    return (
      segment?.liveSlots().map((slot) => ({ cells: segment.read(slot), stamp: segment.stamps.values[slot] })) ?? []
    );
  });
}

/** No row is later than the backup's stamp, every reference has its target, and unique entries match their rows. */
export function checkSound({ version, origin }: Manifest, backup: Holdings, schema: SchemaModel): void {
  for (const table of schema.stored) {
    const late = rowsOf(backup, table).find(({ stamp }) => stamp > origin!.stamp);
    if (late === undefined) continue;
    throw new Violation('backups', `backup ${version} at ${origin!.stamp} has ${table.name} ${describe(late)}`);
  }
  // A backup holds no copies, so only the first half of that check applies.
  const broken = [findWrongCopies(backup), findWrongEntries(backup)].find(
    (found) => found !== undefined && found.checker !== 'minimal-copies',
  );
  if (broken !== undefined) throw new Violation('backups', `in backup ${version}, ${broken.message}`);
}

/** The cluster's history, which no pin has a part in, tells what a table and its own history held at any stamp. */
export function checkAgainstHistory(manifest: Manifest, backup: Holdings, cluster: Holdings, table: TableModel): void {
  const at = manifest.origin!.stamp;
  const width = table.columns.length;
  const old = rowsOf(cluster, table.history!.table);
  const isOver = ({ cells }: Version): boolean => Number(cells[width + 1]) <= at;
  const lasting = old
    .filter((row) => !isOver(row))
    .map(({ cells }) => ({ cells: cells.slice(0, width), stamp: Number(cells[width]) }));
  const current = [...rowsOf(cluster, table), ...lasting].filter(({ stamp }) => stamp <= at);
  const subject = `backup ${manifest.version} at ${at}`;
  checkSame(`${table.name} in ${subject}`, rowsOf(backup, table), current);
  checkSame(`${table.name}'s history in ${subject}`, rowsOf(backup, table.history!.table), old.filter(isOver));
}

export function checkSame(subject: string, actual: readonly Version[], wanted: readonly Version[]): void {
  const [has, needs] = [actual, wanted].map((rows) => new Set(rows.map(describe)));
  const lacking = [...needs].find((row) => !has.has(row));
  if (lacking !== undefined) throw new Violation('backups', `${subject} lacks ${lacking}`);
  const surplus = [...has].find((row) => !needs.has(row));
  if (surplus !== undefined) throw new Violation('backups', `${subject} has ${surplus}, and should not`);
  if (actual.length !== wanted.length) throw new Violation('backups', `${subject} has a row twice`);
}

function describe({ cells, stamp }: Version): string {
  return `[${cells.join()}] at ${stamp}`;
}
