import type { Params, Plan } from '../plan/plan.ts';
import type { Cells } from '../schema/cell.ts';
import type { ReferenceModel, TableModel } from '../schema/model.ts';
import type { Version } from '../storage/past.ts';
import type { Segment } from '../storage/segment.ts';
import type { Viewpoint } from '../storage/viewpoint.ts';
import type { ByteWriter } from '../wire/byte-writer.ts';
import type { PlanTables } from './plan-tables.ts';
import type { Prefetch } from './prefetch.ts';

/** Every hop that a plan can take from one of its rows, each once. */
export interface Reach {
  /** Those that it reads in the row itself. */
  readonly columns: ReadonlySet<number>;
  readonly parents: readonly Hop[];
  /** Only from a fact to the facts that refer to it. */
  readonly children: readonly Hop[];
}

export interface Hop {
  readonly reference: ReferenceModel;
  readonly next: Reach;
}

/**
 * Keeps a read away from copies that are absent or may be stale, so that compiled code follows links unchecked.
 * An answer holds until the engine next returns or yields.
 */
export interface Gate {
  /** Whether the plan may run on this row now. For a dimension's own rows, this also fills in their links. */
  admitsRow(segment: Segment, slot: number): boolean;
  admitsSegment(segment: Segment): boolean;
  /** The table is a fact table and every copy in the plan's reach is good, so every row is admitted. */
  admitsAll(): boolean;
}

/** The versions that a read is to see, and how it gets those of dimension rows. */
export interface Sight {
  readonly viewpoint: Viewpoint;
  /** If not, a row that the gate turns away gets its dimension rows from their homes. */
  readonly waitsForCopies: boolean;
  /** Homes keep the rows as they were at the viewpoint. Otherwise, to ask for one that has changed ends the read. */
  readonly hasOldRows?: boolean;
  /** Whether the copy was its row's latest version at some time since the read began. */
  isCurrent(table: TableModel, slot: number): boolean;
  /** The row at the viewpoint's stamp, or null for none. If undefined, it will be there after a `blocked` pause. */
  fromHome(table: TableModel, key: Cells): Version | null | undefined;
}

/**
 * Why a read stopped. After `blocked` it is resumed once what the gate turned away has been fetched. `rest` comes
 * after about a millisecond's worth of rows, counted and not timed. After either, any row may have changed, but the
 * node still leads the partitions.
 */
export type Pause = 'blocked' | 'rest';

export type Answering = Generator<Pause, (out: ByteWriter) => void, void>;

/** A plan compiled for one node's store. Its methods throw a GridError for bad parameters or too large a result. */
export interface CompiledPlan {
  readonly plan: Plan;
  readonly table: TableModel;
  readonly reach: Reach;
  readonly tables: PlanTables;
  /** Speeds up `writeRow` on the rows that it is first given together. Undefined for a plan of groups. */
  readonly prefetch: Prefetch | undefined;
  /** Writes the record of an admitted row, or null for slot 0 or a row that the filter rejects. */
  writeRow(segment: Segment, slot: number, params: Params, out: ByteWriter): void;
  /** What that record would decode to. Undefined if it has to be written after all. */
  buildRow(segment: Segment, slot: number, params: Params): object | undefined;
  /** Whether an admitted row passes the filter. */
  passes(segment: Segment, slot: number, params: Params): boolean;
  /** The slots of an admitted segment's rows that pass the filter. */
  passingSlots(segment: Segment, params: Params): number[];
  /**
   * Runs over the partitions and returns what writes the answer, which the caller invokes at once. Without a sight it
   * takes each row as it finds it, so one that is deleted and inserted again during a pause may be met twice.
   */
  run(partitions: readonly number[], params: Params, gate: Gate, sight?: Sight): Answering;
  /** The same for a record or null for each key. Key `i` is looked for in `partitions[i]`. */
  fetch(partitions: readonly number[], keys: readonly Cells[], params: Params, gate: Gate, sight: Sight): Answering;
}

/** Gives the name of the first of a table's checks that a whole row breaks. */
export type RowChecker = (row: Cells) => string | undefined;
