import type { Dice } from '../world/dice.ts';
import { WALL_START } from '../world/process.ts';
import type { World } from '../world/world.ts';
import type { Action, Join, Patch, Read, Write } from './calls.ts';
import { keyOf, matches, pointingAt, rowName, targetOf } from './rows.ts';
import type { Reference, Row, Table } from './tables.ts';

/** The longest that an expiring row is given to live. */
export const LONGEST_LIFE_MS = 2500;

const WRITE_WEIGHTS = {
  insert: 4,
  put: 4,
  upsert: 2,
  update: 6,
  conditional: 2,
  recipe: 2,
  delete: 6,
  insertMany: 1,
  putMany: 1,
  updateMany: 1,
  deleteMany: 1,
};
const READ_WEIGHTS = { get: 10, getMany: 2, find: 3, scan: 1, count: 1, census: 1 };

/** The row that the calls of one burst fight over. */
export interface Focus {
  readonly table: Table;
  readonly key: Row;
}

/** Makes up calls. */
export class Author {
  /** The tag of each row's last acknowledged write, so that conditions are often true. */
  readonly lastTags: Map<string, number> = new Map();
  private readonly world: World;
  private readonly dice: Dice;
  private readonly tables: readonly Table[];
  private readonly hotTables: readonly Table[];
  private readonly writeKind: () => keyof typeof WRITE_WEIGHTS;
  private readonly readKind: () => keyof typeof READ_WEIGHTS;
  private readonly readShare: number;
  private readonly nullShare: number;
  /** A few shapes for each table: every node compiles each shape that it meets. */
  private readonly joins: ReadonlyMap<Table, readonly (readonly Join[])[]>;
  private tags: number = 0;

  constructor(world: World, dice: Dice, tables: readonly Table[]) {
    this.world = world;
    this.dice = dice;
    this.tables = tables;
    const referredTo = tables.filter(
      ({ kind, role, referrers }) => kind === 'dimension' && role === 'plain' && referrers.length > 0,
    );
    this.hotTables = [
      dice.pick(referredTo),
      dice.pick(referredTo),
      dice.pick(tables),
      dice.pick(tables.filter(({ role }) => role === 'counters')),
    ];
    this.writeKind = dice.mix(WRITE_WEIGHTS);
    this.readKind = dice.mix(READ_WEIGHTS);
    this.readShare = dice.between(0.25, 0.6);
    this.nullShare = dice.between(0.1, 0.6);
    this.joins = new Map(tables.map((table) => [table, [forwardJoins(table), this.drawJoins(table, 2)]]));
  }

  /** Rows to start from, with the tables that others refer to first. */
  firstRows(): Write[] {
    const present = new Map<Table, readonly Row[]>();
    return this.tables.flatMap((table) => {
      const parent = table.references.find(({ to }) => to.kind === 'fact');
      const possible = table.keys.filter((key) => !parent || present.get(parent.to)!.some((row) => matches(key, row)));
      const keys = possible.filter((_, at) => at === 0 || table.role === 'counters' || this.dice.chance(0.7));
      const rows = keys.map((key) =>
        this.row(table, key, ({ to, nullable }) => this.target(nullable, present.get(to))),
      );
      present.set(table, keys);
      return { kind: 'insertMany', table, rows };
    });
  }

  drawFocus(): Focus {
    const table = this.dice.pick(this.dice.chance(0.9) ? this.hotTables : this.tables);
    return { table, key: this.dice.pick(table.keys) };
  }

  /** A call on the focus, on a row that does or could refer to it, or sometimes on any row. */
  draw(focus: Focus): Action {
    const { dice } = this;
    const large = this.tables.find(({ kind, ballast }) => kind === 'fact' && ballast !== undefined);
    if (large !== undefined && dice.chance(0.1)) return { kind: 'count', table: large, through: large.references[0] };
    let { table, key } = dice.chance(0.05) ? this.drawFocus() : focus;
    while (table.referrers.length > 0 && dice.chance(table === focus.table ? 0.55 : 0.25)) {
      const { from, to } = dice.pick(table.referrers);
      const children = to.kind === 'fact' ? from.keys.filter((child) => matches(child, key)) : [];
      [table, key] = [from, dice.pick(children.length > 0 ? children : from.keys)];
    }
    if (dice.chance(this.readShare)) return this.read(table, key, focus);
    return table.role === 'counters' ? this.countUp(table, key, focus) : this.write(table, key, focus);
  }

  /** Steps that take away all references to a dimension row, delete it while others want it, and put it back. */
  purge(focus: Focus): Write[][] {
    const { table, key } = focus;
    if (table.kind !== 'dimension' || table.role !== 'plain') return [];
    const claims = this.dice
      .some(table.referrers, 0.6)
      .map((reference) => this.repoint(reference, this.dice.pick(reference.from.keys), key));
    const remove: Write = { kind: 'delete', table, row: key };
    const restores = this.dice.some([this.restore(focus)], 0.7);
    return [this.releases(focus), [remove, ...claims], this.dice.some([remove], 0.5), restores];
  }

  /** Writes that take away all references to a dimension row. */
  releases({ table, key }: Focus): Write[] {
    return table.referrers.map((reference) =>
      this.repointAll(reference, pointingAt(reference, key), this.otherThan(reference, key)),
    );
  }

  restore(focus: Focus): Write {
    const { table, key } = focus;
    return { kind: 'put', table, row: this.row(table, key, (reference) => this.aim(reference, focus)) };
  }

  repoint(reference: Reference, row: Row, target: Row | null): Write {
    return { kind: 'update', table: reference.from, row, patch: this.pointer(reference, target) };
  }

  repointAll(reference: Reference, where: Row, target: Row | null): Write {
    return { kind: 'updateMany', table: reference.from, where, patch: this.pointer(reference, target) };
  }

  otherThan({ to, nullable }: Reference, key: Row): Row | null {
    return nullable ? null : this.dice.pick(to.keys.filter((each) => each !== key));
  }

  /** A read that shows the row, through the joins of facts if it is a dimension that any refer to. */
  witness(table: Table, row: Row): Read {
    let from = table;
    for (let hops = 0; hops < 3 && from.kind === 'dimension' && from.referrers.length > 0; hops++) {
      from = this.dice.pick(from.referrers).from;
    }
    const joins = forwardJoins(from);
    if (from === table) return { kind: 'get', table, keys: [keyOf(table, row)], joins };
    return {
      kind: 'getMany',
      table: from,
      keys: this.dice.chance(0.5) ? from.keys : [this.dice.pick(from.keys)],
      joins,
    };
  }

  /** A write that must be stamped above the one to this counter: to the row that it refers to, or to itself. */
  sequel(table: Table, row: Row): Write {
    const reference = table.references.at(0);
    return reference === undefined
      ? this.increment(table, keyOf(table, row))
      : this.increment(reference.to, targetOf(reference, row)!);
  }

  increment(table: Table, row: Row): Write {
    return { kind: 'update', table, row, patch: this.patch(table, undefined) };
  }

  private read(table: Table, key: Row, focus: Focus): Read {
    const kind = this.readKind();
    const joins = this.dice.pick(this.joins.get(table)!);
    if (kind === 'get') return { kind, table, keys: [key], joins };
    if (kind === 'getMany') return { kind, table, keys: this.someKeys(table, key), joins };
    if (kind === 'find' || kind === 'scan') return { kind, table, where: this.where(table, key, focus), joins };
    if (kind === 'census' || table.role !== 'counters') return { kind: 'census', table };
    return { kind, table, through: this.dice.chance(0.5) ? table.references.at(0) : undefined };
  }

  private countUp(table: Table, row: Row, focus: Focus): Write {
    const kind = this.writeKind();
    const patch = this.patch(table, undefined);
    if (kind === 'updateMany') return { kind, table, where: this.where(table, row, focus), patch };
    if (kind === 'conditional') return { kind: 'update', table, row, patch, when: this.lastTag(table, row) };
    return { kind: kind === 'recipe' ? kind : 'update', table, row, patch };
  }

  private write(table: Table, key: Row, focus: Focus): Write {
    const kind = this.writeKind();
    const whole = (of: Row, from: Table = table): Row => this.row(from, of, (reference) => this.aim(reference, focus));
    switch (kind) {
      case 'insert': {
        const children = table.referrers.flatMap((reference) =>
          table.kind === 'fact'
            ? this.childKeys(reference, key).map((child) => ({ reference, row: whole(child, reference.from) }))
            : [],
        );
        return { kind, table, row: whole(key), children };
      }
      case 'put':
        return { kind, table, row: whole(key) };
      case 'upsert':
        return { kind, table, row: whole(key), patch: this.patch(table, focus) };
      case 'update':
      case 'recipe':
        return { kind, table, row: key, patch: this.patch(table, focus) };
      case 'conditional':
        return this.dice.chance(0.3)
          ? { kind: 'delete', table, row: key, when: this.lastTag(table, key) }
          : { kind: 'update', table, row: key, patch: this.patch(table, focus), when: this.lastTag(table, key) };
      case 'delete':
        return { kind, table, row: key };
      case 'insertMany':
      case 'putMany':
        return { kind, table, rows: this.someKeys(table, key).map((each) => whole(each)) };
      case 'updateMany':
        return { kind, table, where: this.where(table, key, focus), patch: this.patch(table, focus) };
      case 'deleteMany':
        return { kind, table, rows: this.someKeys(table, key) };
    }
  }

  private row(table: Table, key: Row, target: (reference: Reference) => Row | null): Row {
    const row = { ...key, tag: ++this.tags, n: 0, ...this.expiry(table) };
    for (const reference of movable(table)) Object.assign(row, pointingAt(reference, target(reference)));
    return row;
  }

  /** Without a focus, a bare increment. */
  private patch(table: Table, focus: Focus | undefined): Patch {
    const set = { tag: ++this.tags };
    if (focus === undefined) return { set, add: 1 };
    for (const reference of this.dice.some(movable(table), 0.6)) {
      Object.assign(set, pointingAt(reference, this.aim(reference, focus)));
    }
    if (this.dice.chance(0.5)) Object.assign(set, this.expiry(table));
    return { set, add: this.dice.int(0, 1) };
  }

  private pointer(reference: Reference, target: Row | null): Patch {
    return { set: { tag: ++this.tags, ...pointingAt(reference, target) }, add: 0 };
  }

  private expiry(table: Table): Row {
    if (table.role !== 'expiring') return {};
    const moment = new Date(WALL_START + Math.floor(this.world.now + this.dice.spread(20, LONGEST_LIFE_MS)));
    return { expiresAt: this.dice.chance(0.2) ? null : moment };
  }

  private aim({ to, nullable }: Reference, focus: Focus): Row | null {
    return to === focus.table && this.dice.chance(0.5) ? focus.key : this.target(nullable, to.keys);
  }

  private target(nullable: boolean, keys: readonly Row[] | undefined): Row | null {
    return keys === undefined || (nullable && this.dice.chance(this.nullShare)) ? null : this.dice.pick(keys);
  }

  private where(table: Table, key: Row, focus: Focus): Row {
    const reference = table.references.find(({ to }) => to === focus.table);
    if (reference !== undefined && this.dice.chance(0.6)) return pointingAt(reference, focus.key);
    return this.dice.chance(0.2) ? this.lastTag(table, key) : {};
  }

  private lastTag(table: Table, key: Row): Row {
    return { tag: this.lastTags.get(rowName(table, key)) ?? 0 };
  }

  private someKeys(table: Table, key: Row): Row[] {
    const others = table.keys.filter((other) => !matches(other, key));
    return [key, ...this.dice.shuffled(others).slice(0, 2)];
  }

  private childKeys({ from }: Reference, parent: Row): Row[] {
    return from.keys.filter((key) => matches(key, parent) && this.dice.chance(0.5));
  }

  private drawJoins(table: Table, depth: number): Join[] {
    if (depth === 0) return [];
    const forward = this.dice.some(table.references, 0.5).map((reference) => ({ reference, back: false }));
    const backward = this.dice.some(table.referrers, depth * 0.2).map((reference) => ({ reference, back: true }));
    return [...forward, ...backward].map(({ reference, back }) => ({
      reference,
      back,
      joins: this.drawJoins(back ? reference.from : reference.to, depth - 1),
    }));
  }
}

/** Every reference, and theirs, down to `depth`. */
export function forwardJoins(table: Table, depth: number = 3): Join[] {
  if (depth === 0) return [];
  return table.references.map((reference) => ({
    reference,
    back: false,
    joins: forwardJoins(reference.to, depth - 1),
  }));
}

/** The references that are not part of the key. */
function movable(table: Table): Reference[] {
  return table.references.filter(({ to }) => to.kind === 'dimension');
}
