import { invariant } from '../base/errors.ts';
import { type Batch, Records } from '../persistence/log/batch.ts';
import type { Store } from '../storage/store.ts';
import type { ClusterMap } from '../wire/cluster-map.ts';
import { decode } from '../wire/codec.ts';
import type { Shape } from '../wire/shapes.ts';
import { Footprints } from './footprints.ts';
import { LogShapes } from './log-shapes.ts';
import type { Entry, Snapshot } from './messages.ts';
import { RecentEntries } from './recent-entries.ts';
import { RECORD } from './records.ts';
import { Replica } from './replica.ts';

/** Rebuilds a node's replicas from its log. */
export class Replay {
  readonly store: Store;
  readonly replicas: readonly Replica[];
  readonly footprints: Footprints;
  readonly recent: RecentEntries = new RecentEntries();
  /** Partitions met in mid-history, since the files before have gone. A later snapshot has all of each. */
  private readonly partial: Set<number> = new Set();

  private readonly shapes: LogShapes;

  constructor(store: Store) {
    this.shapes = new LogShapes(store.schema, store.partitionCount);
    this.store = store;
    this.replicas = Array.from({ length: store.partitionCount }, (_, partition) => new Replica(partition));
    this.footprints = new Footprints(store.partitionCount);
  }

  apply({ bytes }: Batch, file: number): void {
    for (const record = new Records(bytes); record.next();) {
      const { kind, partition } = record;
      if (kind === RECORD.map) continue;
      const replica = this.replicas[partition];
      if (kind === RECORD.entry && record.index !== replica.length) {
        this.partial.add(partition);
        continue;
      }
      const { body } = record;
      if (kind === RECORD.entry) replica.follow(this.store, decodeAs<Entry>(this.shapes.isEntry, body));
      else if (kind === RECORD.replacement || replica.length === 0)
        replica.replace(this.store, decodeAs<Snapshot>(this.shapes.isSnapshot, body));
      if (kind !== RECORD.entry) this.partial.delete(partition);
      this.footprints.note(kind, partition, replica.length, body.length, file);
    }
    this.recent.add(bytes);
  }

  finish(): void {
    invariant(this.partial.size === 0, 'the log has the whole of each partition');
  }
}

function decodeAs<T>(shape: Shape, body: Uint8Array): T {
  const value = decode(body);
  if (!shape(value)) throw new Error('its log has a malformed record');
  return value as T;
}

/** The last map in a batch, if it has any. */
export function mapIn({ bytes }: Batch): ClusterMap | undefined {
  let body: Uint8Array | undefined;
  for (const record = new Records(bytes); record.next();) if (record.kind === RECORD.map) body = record.body;
  return body && (decode(body) as ClusterMap);
}
