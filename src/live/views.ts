import { GridError, messageOf } from '../base/errors.ts';
import { LIMITS } from '../base/limits.ts';
import { partialCopy } from '../commit/followed.ts';
import type { Waiter } from '../connected/held.ts';
import type { Params } from '../plan/plan.ts';
import { type Cells, compareCells } from '../schema/cell.ts';
import { type Amendment, paramsName } from '../wire/live.ts';
import type { Rights } from '../wire/rights.ts';
import type { Gaps } from './gaps.ts';
import { bytesOf } from './outputs.ts';
import type { Position } from './positions.ts';
import { Shape } from './shape.ts';
import { slotAt, type Surroundings } from './surroundings.ts';
import { BLOCKED, type Tracker } from './tracker.ts';
import { type Delta, View } from './view.ts';

/** What a view, and a root in one, take of memory besides their cells. */
const VIEW_BYTES = 2048;
const MEMBER_BYTES = 192;
/** For each character of a view's parameters as text. */
const PARAM_BYTES = 16;
const SHAPE_BYTES = 256 * 1024;

/** A node's views: it shares them out, and brings them up to date one root at a time. */
export class Views {
  readonly shapeAt: Map<Position, Shape> = new Map();
  /** In the order made, which for any one root is the order of their stamps. */
  deltas: Delta[] = [];
  /** Views with windows that have changed since they were last checked. */
  readonly unchecked: Set<View> = new Set();
  private readonly node: Surroundings;
  private readonly tracker: Tracker;
  private readonly gaps: Gaps;
  private readonly waiter: Waiter;
  private readonly failed: (view: View, error: GridError) => void;
  private readonly shapes: Map<string, Shape> = new Map();
  private serials: number = 0;
  private visits: number = 0;
  private weight: number = 0;

  constructor(node: Surroundings, tracker: Tracker, gaps: Gaps, waiter: Waiter, failed: Views['failed']) {
    this.node = node;
    this.tracker = tracker;
    this.gaps = gaps;
    this.waiter = waiter;
    this.failed = failed;
  }

  /** The view that all who ask for this share. A new one has no subscribers yet. */
  viewFor(plan: unknown, params: Params, keyParams: readonly number[], rights: Rights): View {
    const shapeName = JSON.stringify([plan, params.length, keyParams]);
    const text = paramsName(params);
    // One that will be amended cannot be shared.
    const name = keyParams.length === 0 ? text : String(this.serials);
    const shape = this.shapes.get(shapeName) ?? new Shape(this.node.store, shapeName, plan, params.length, keyParams);
    rights.requireEach('read', this.node.store.schema, shape.tables.all);
    const known = shape.views.get(name);
    if (known !== undefined) return known;
    const view = new View(shape, name, this.serials++, params);
    const weight = VIEW_BYTES + PARAM_BYTES * text.length;
    if (this.weight + weight > LIMITS.liveBytes) throw overweight();
    if (shape.views.size === 0) this.addShape(shape);
    shape.views.set(name, view);
    this.weigh(view, weight);
    return view;
  }

  close(view: View): void {
    if (view.isClosed) return;
    const { shape } = view;
    view.isClosed = true;
    this.weigh(view, -view.weight);
    this.unchecked.delete(view);
    shape.views.delete(view.name);
    if (shape.views.size === 0) return this.removeShape(shape);
    if (view.isIndexed) shape.index.remove(view);
    for (const place of view.members.keys()) shape.release(place, view);
  }

  fail(view: View, error: unknown): void {
    this.close(view);
    this.failed(view, asGridError(error));
  }

  /** Fails the views that could show part of a followed table's copy, if they went on from this stamp. */
  failPartial(stamp: number): void {
    const { store, leaderships } = this.node;
    const partition = leaderships.all.at(0)?.partition;
    if (partition === undefined) return;
    for (const { tables, views } of this.shapes.values()) {
      if (partialCopy(store, partition, null, tables.all, stamp) === undefined) continue;
      for (const view of views.values()) {
        const error = partialCopy(store, partition, null, tables.all, Math.max(stamp, view.validFrom));
        if (error !== undefined) this.fail(view, error);
      }
    }
  }

  /** Brings every view up to date with a root that changed at `since`. Returns false if it must wait for a copy. */
  visit(shape: Shape, place: number, since: number): boolean {
    if (shape.views.size === 0) return true;
    const { partitionCount, tables } = this.node.store;
    const [partition, slot] = [place % partitionCount, slotAt(place, partitionCount)];
    const segment = tables[shape.valid.table.index].segments[partition]!;
    const rows = this.tracker.ledRows(segment.table);
    const isLive = segment.live.values[slot] === 1;
    const latest = isLive
      ? this.tracker.latestFrom(shape.root, segment, partition, slot, this.waiter)
      : rows.latestAt(partition, slot);
    if (latest === BLOCKED) return false;
    const stamp = Math.max(since, latest);
    this.gaps.add(since, stamp);
    rows.touch(partition, slot, stamp);
    const visit = ++this.visits;
    const views = isLive ? shape.index.candidates(segment, slot) : [];
    for (const holder of shape.holdersOf(place)) views.push(holder);
    for (const view of views) {
      if (view.visit === visit || view.isClosed) continue;
      view.visit = visit;
      try {
        this.set(view, place, isLive ? shape.evaluate(view, segment, slot) : undefined, stamp);
      } catch (error) {
        this.fail(view, error);
      }
    }
    return true;
  }

  /** Gives a view a root that has not changed, or with no cells takes one away. Throws if there is no room. */
  adjust(view: View, place: number, cells: Cells | undefined): void {
    if (view.validFrom === Infinity) return this.set(view, place, cells, 0);
    if (isSame(view.members.get(place), cells)) return;
    const { store, stamps } = this.node;
    const stamp = stamps.next();
    const rows = this.tracker.ledRows(view.shape.valid.table);
    rows.touch(place % store.partitionCount, slotAt(place, store.partitionCount), stamp);
    this.set(view, place, cells, stamp);
  }

  /** Returns the places of the roots that may now give something else. Throws if it is malformed, or finds no room. */
  amend(view: View, [param, added, removed]: Amendment, stamp: number): number[] {
    const list = view.keyLists.get(param)!;
    const before = list.size;
    const keys = [...list.edit(added, true), ...list.edit(removed, false)];
    this.weigh(view, (list.size - before) * MEMBER_BYTES);
    if (list.size > before && this.weight > LIMITS.liveBytes) throw overweight();
    return keys.flatMap((key) => this.tracker.rootsReaching(list.position, key, stamp));
  }

  private set(view: View, place: number, after: Cells | undefined, stamp: number): void {
    const before = view.members.get(place);
    if (isSame(before, after)) return;
    if (after === undefined) {
      view.members.delete(place);
      view.shape.release(place, view);
    } else {
      view.members.set(place, after);
      if (before === undefined) view.shape.hold(place, view);
    }
    const delta: Delta = { view, place, before, after, stamp };
    const isShown = view.validFrom !== Infinity;
    if (isShown) this.deltas.push(delta);
    else view.output.apply(place, before, after);
    if (view.windows !== undefined) {
      view.windows.record(delta);
      if (isShown) view.unreleased.add(delta);
      this.unchecked.add(view);
    }
    const growth = weightOf(after) - weightOf(before);
    this.weigh(view, growth);
    if (growth > 0 && this.weight > LIMITS.liveBytes) throw overweight();
    if (view.output.bytes > LIMITS.resultBytes) throw tooLarge(view);
  }

  private weigh(view: View, growth: number): void {
    view.weight += growth;
    this.weight += growth;
  }

  private addShape(shape: Shape): void {
    this.shapes.set(shape.name, shape);
    this.weight += SHAPE_BYTES;
    shape.backlinks = this.tracker.watch(shape.root);
    for (const position of shape.root.all()) this.shapeAt.set(position, shape);
  }

  private removeShape(shape: Shape): void {
    this.shapes.delete(shape.name);
    this.weight -= SHAPE_BYTES;
    this.tracker.unwatch(shape.root);
    for (const position of shape.root.all()) this.shapeAt.delete(position);
  }
}

function isSame(left: Cells | undefined, right: Cells | undefined): boolean {
  if (left === undefined || right === undefined) return left === right;
  for (let at = 0; at < left.length; at++) if (compareCells(left[at], right[at]) !== 0) return false;
  return true;
}

function weightOf(cells: Cells | undefined): number {
  return cells === undefined ? 0 : MEMBER_BYTES + bytesOf(cells);
}

function overweight(): GridError {
  const cause = `a node's live queries may take ${LIMITS.liveBytes / 2 ** 20} MiB; close some, or narrow their filters`;
  return new GridError('LIMIT_EXCEEDED', cause);
}

export function tooLarge({ shape }: View): GridError {
  const cause = `one node's part of a live result is over ${LIMITS.resultBytes / 2 ** 20} MiB; narrow it, or give a limit`;
  return new GridError('LIMIT_EXCEEDED', `${shape.valid.table.name}: ${cause}`);
}

/** A view changes nothing, so whatever goes wrong in one need only fail that view. */
export function asGridError(error: unknown): GridError {
  if (error instanceof GridError) return error;
  return new GridError('INVALID_QUERY', `the node could not watch it: ${messageOf(error)}`);
}
