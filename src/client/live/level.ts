import { freeze } from 'immer';
import { compareOrdered } from '../../plan/ordered-cells.ts';
import type { Params, RowsPlan } from '../../plan/plan.ts';
import type { Expansion, Projection } from '../../plan/projection.ts';
import type { Step } from '../../plan/step.ts';
import { tupleKey } from '../../plan/tuple-key.ts';
import type { Cells } from '../../schema/cell.ts';
import type { Item } from '../../wire/live.ts';
import type { AnswerReader } from '../cluster-link.ts';
import { convertRows, recordReader, type Row } from '../reads/records.ts';
import type { Opener } from './result.ts';
import { StepSource } from './step-source.ts';
import type { Sink, Stream } from './stream.ts';

const LEAST_UNWANTED = 64;
const NO_BROODS: readonly Brood[] = [];

/** One row of a step. */
export interface Entry {
  readonly level: Level;
  readonly record: Uint8Array;
  /** What it is ordered by. */
  readonly cells: Cells;
  /** What second steps add to it. */
  broods: readonly Brood[];
}

/** The rows of one step of a query, and below it those of its second steps. */
export abstract class Level implements Sink<Entry> {
  protected readonly source: StepSource<Entry>;
  protected readonly compare: (left: Cells, right: Cells) => number;
  private readonly projection: Projection;
  private readonly readRecord: AnswerReader<Row>;
  private readonly below: ReadonlyMap<Expansion, SecondStep>;

  constructor(opener: Opener, step: Step<RowsPlan>, projection: Projection, bound: Params) {
    this.source = new StepSource(opener, step, bound, this);
    this.compare = (left, right) => compareOrdered(step.plan.orderBy, left, right, 0);
    this.projection = projection;
    this.readRecord = recordReader(step.plan.fields);
    this.below = new Map(expansionsIn(projection).map((each) => [each, new SecondStep(opener, each, bound)]));
  }

  add(item: Item): Entry {
    const entry: Entry = { level: this, record: item[0] as Uint8Array, cells: item.slice(1), broods: NO_BROODS };
    if (this.below.size > 0) {
      const broods: Brood[] = [];
      visitOwners(this.decode(entry), this.projection, (owner, expansion) => {
        broods.push(this.below.get(expansion)!.adopt(entry, owner[expansion.name] as Cells));
      });
      entry.broods = broods;
    }
    this.changed(entry, true);
    return entry;
  }

  remove(entry: Entry): void {
    for (const brood of entry.broods) brood.step.disown(brood, entry);
    this.changed(entry, false);
  }

  /** Also told, as present, of an entry whose second steps' rows have changed. */
  abstract changed(entry: Entry, isPresent: boolean): void;

  protected settleBelow(): boolean {
    let isSettled = true;
    for (const step of this.below.values()) isSettled = step.settle() && isSettled;
    return isSettled;
  }

  protected rowOf(entry: Entry): Row {
    const row = this.decode(entry);
    convertRows(row, this.projection);
    let at = 0;
    if (this.below.size > 0) {
      visitOwners(row, this.projection, (owner, { name }) => {
        const brood = entry.broods[at++];
        owner[name] = brood.step.rowsOf(brood);
      });
    }
    return row;
  }

  private decode({ record }: Entry): Row {
    return this.readRecord(record, 0, record.length);
  }
}

/** The rows that refer to one dimension row, and the entries that include them. */
interface Brood {
  readonly step: SecondStep;
  readonly id: unknown;
  readonly key: Cells;
  /** With each one's row, once that has been made. */
  readonly entries: Map<Entry, Row | undefined>;
  readonly owners: Set<Entry>;
  rows: readonly Row[] | undefined;
}

/** The rows of a `with` that leads from a dimension back to what refers to it. */
class SecondStep extends Level {
  private readonly expansion: Expansion;
  private readonly bound: Params;
  private readonly width: number;
  private readonly broods: Map<unknown, Brood> = new Map();
  private readonly chunks: { readonly stream: Stream; readonly broods: readonly Brood[] }[] = [];
  /** Those whose keys no stream has asked for, and those that have no owner. */
  private readonly unasked: Set<Brood> = new Set();
  private readonly unwanted: Set<Brood> = new Set();

  constructor(opener: Opener, expansion: Expansion, bound: Params) {
    super(opener, expansion.step, expansion.projection, bound);
    this.expansion = expansion;
    this.bound = bound;
    this.width = expansion.relation.reference.columns.length;
  }

  adopt(owner: Entry, key: Cells): Brood {
    const id = tupleKey(key, 0, this.width);
    let brood = this.broods.get(id);
    if (brood === undefined) {
      brood = { step: this, id, key, entries: new Map(), owners: new Set(), rows: undefined };
      this.broods.set(id, brood);
      this.unasked.add(brood);
    }
    brood.owners.add(owner);
    this.unwanted.delete(brood);
    return brood;
  }

  disown(brood: Brood, owner: Entry): void {
    if (!brood.owners.delete(owner) || brood.owners.size > 0) return;
    if (this.unasked.delete(brood)) this.broods.delete(brood.id);
    else this.unwanted.add(brood);
  }

  changed(entry: Entry, isPresent: boolean): void {
    const brood = this.broods.get(tupleKey(entry.cells, 0, this.width))!;
    if (isPresent) brood.entries.set(entry, undefined);
    else brood.entries.delete(entry);
    // Without rows, its owners have been told already.
    if (brood.rows === undefined) return;
    brood.rows = undefined;
    for (const owner of brood.owners) owner.level.changed(owner, true);
  }

  settle(): boolean {
    const { source, chunks, broods, unasked, unwanted } = this;
    if (!source.settleKeys()) return false;
    const isWasteful = unwanted.size > LEAST_UNWANTED + broods.size / 2;
    // A new stream takes over those that are no larger, so there are few, and a key is seldom asked for again.
    while (chunks.length > 0 && (isWasteful || chunks.at(-1)!.broods.length <= unasked.size)) {
      const chunk = chunks.pop()!;
      source.discard(chunk.stream);
      for (const brood of chunk.broods) {
        if (unwanted.delete(brood)) broods.delete(brood.id);
        else unasked.add(brood);
      }
    }
    if (unasked.size > 0) {
      const keys = [...unasked].flatMap(({ key }) => key);
      chunks.push({ stream: source.open(this.bound.with(this.expansion.keysSlot, keys)), broods: [...unasked] });
      unasked.clear();
    }
    return source.isLoaded && this.settleBelow();
  }

  rowsOf(brood: Brood): readonly Row[] {
    if (brood.rows !== undefined) return brood.rows;
    const { limitSlot } = this.expansion;
    const limit = limitSlot === undefined ? Infinity : (this.bound[limitSlot] as number);
    const entries = [...brood.entries.keys()].toSorted((left, right) => this.compare(left.cells, right.cells));
    const rows = entries.slice(0, limit).map((entry) => {
      const row = brood.entries.get(entry) ?? freeze(this.rowOf(entry), true);
      brood.entries.set(entry, row);
      return row;
    });
    return (brood.rows = Object.freeze(rows));
  }
}

function expansionsIn({ expansions, nested }: Projection): Expansion[] {
  return [...expansions, ...nested.flatMap(({ projection }) => expansionsIn(projection))];
}

/** Visits, always in one order, the dimension rows within a record that second steps add to. */
function visitOwners(held: unknown, projection: Projection, visit: (owner: Row, expansion: Expansion) => void): void {
  if (held === null || !projection.expands) return;
  if (Array.isArray(held)) return held.forEach((row) => visitOwners(row, projection, visit));
  for (const expansion of projection.expansions) visit(held as Row, expansion);
  for (const inner of projection.nested) visitOwners((held as Row)[inner.name], inner.projection, visit);
}
