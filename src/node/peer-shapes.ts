import type { Heartbeat } from '../cluster/peers.ts';
import type { SettlementMessage } from '../commit/settlement.ts';
import type { ReplicationMessage } from '../connected/replication.ts';
import type { MemoryMessage } from '../partition/full-nodes.ts';
import { isFailure, isPosition, LogShapes } from '../partition/log-shapes.ts';
import type { PartitionMessage } from '../partition/messages.ts';
import type { SchemaModel } from '../schema/model.ts';
import type { Store } from '../storage/store.ts';
import { either, exactly, isBytes, isCount, isFlag, isText, listOf, orNull, record, tuple } from '../wire/shapes.ts';
import type { Shape } from '../wire/shapes.ts';
import type { VersionMessage } from './reads/versions.ts';

export type PeerMessage =
  Heartbeat | MemoryMessage | PartitionMessage | ReplicationMessage | SettlementMessage | VersionMessage;

/** The forms of peers' messages, under whichever version of the schema a store has. */
export class PeerShapes {
  private readonly store: Store;
  /** The store's tables are a new array under each version. */
  private tables: Store['tables'] | undefined = undefined;
  private shape!: Shape;

  constructor(store: Store) {
    this.store = store;
  }

  /** Whether it has the form of a message, and names only partitions and tables that exist. */
  isMessage(value: unknown): boolean {
    const { schema, partitionCount, tables } = this.store;
    if (tables !== this.tables) [this.tables, this.shape] = [tables, messageShape(schema, partitionCount)];
    return this.shape(value);
  }
}

function messageShape(schema: SchemaModel, partitionCount: number): Shape {
  const { isPartition, isTable, rows, keyLists, isEntry, isSnapshot } = new LogShapes(schema, partitionCount);
  const isCounts = listOf(isCount);
  const isList: Shape = Array.isArray;
  const addressed = { partition: isPartition, term: isCount };
  const levelling = { ...addressed, attempt: isCount };
  const settling = { id: isText, primary: isPartition, other: isPartition };

  /** A message about one table, some of whose fields depend on which. */
  const about = (fields: (table: number, keys: Shape) => Record<string, Shape>): Shape => {
    const byTable = keyLists.map((keys, table) => record({ ...addressed, ...fields(table, keys) }));
    return (message) => {
      const { table } = message as { table: number };
      return isTable(table) && byTable[table](message);
    };
  };
  const isKeysByTable: Shape = (lists) => Array.isArray(lists) && lists.every((keys, table) => keyLists[table]?.(keys));
  const isEmpty: Shape = (cells) => Array.isArray(cells) && cells.length === 0;
  const isPositions: Shape = (all) =>
    Array.isArray(all) && all.length % 3 === 0 && all.every((each, at) => (at % 3 === 0 ? isPartition : isCount)(each));

  const byType: Record<PeerMessage['type'], Shape> = {
    heartbeat: () => true,
    memory: record({ lack: orNull(isText) }),
    append: record({ entries: listOf(isEntry) }),
    level: record({ ...levelling, position: isPosition }),
    replace: record({
      ...levelling,
      snapshot: isSnapshot,
      tail: orNull(tuple(isPosition, listOf(tuple(isCount, isCount, isCount, orNull(isBytes), orNull(isBytes))))),
    }),
    catchUp: record({ ...levelling, position: isPosition, entries: listOf(isBytes) }),
    dismiss: record(addressed),
    appended: record({ positions: isPositions }),
    levelled: record({ ...levelling, length: isCount }),
    diverged: record({ ...levelling, position: isPosition }),
    room: record({ noRoom: orNull(isText) }),
    acquire: about((_, keys) => ({ isGuard: isFlag, slots: isCounts, keys })),
    grant: either(
      about((table) => ({
        isGuard: exactly(false),
        slots: isCounts,
        stamps: isCounts,
        rows: listOf(orNull(rows[table])),
      })),
      about(() => ({ isGuard: exactly(true), slots: isCounts, stamps: isCounts, rows: listOf(orNull(isEmpty)) })),
    ),
    release: about((_, keys) => ({ keys })),
    invalidate: about((_, keys) => ({ round: isCount, keys })),
    doom: about((_, keys) => ({ round: isCount, keys, transaction: orNull(isText), excused: keys })),
    answer: about(() => ({ round: isCount, referenced: Number.isInteger })),
    declare: record({ partitions: listOf(tuple(isPartition, isCount, isKeysByTable)) }),
    isResolved: record({ round: isCount }),
    resolved: record({ round: isCount, epoch: isCount }),
    inquire: record({ ...settling, isOverdue: isFlag }),
    learned: record(settling),
    decided: record({ ...settling, stamp: isCount }),
    askVersions: about((_, keys) => ({
      id: isCount,
      keys,
      stamp: (stamp) => typeof stamp === 'number',
      kind: exactly('loose', 'pinned', 'asOf'),
      validating: orNull(isText),
    })),
    versions: record({
      id: isCount,
      found: either(
        record({ rows: listOf(orNull(isList)), stamps: listOf(Number.isFinite) }),
        record({ failure: isFailure }),
        record({ refusal: isText }),
      ),
    }),
  };
  const shapes = new Map<unknown, Shape>(Object.entries(byType));
  return (message) => shapes.get((message as PeerMessage | undefined)?.type)?.(message) ?? false;
}
