import { ok } from 'node:assert';
import type { CompiledPlan, Gate, Pause, Reach, Sight } from '../../src/engine/contract.ts';
import type { Cells } from '../../src/schema/cell.ts';
import type { TableModel } from '../../src/schema/model.ts';
import type { Rows } from '../../src/storage/rows.ts';
import type { Segment } from '../../src/storage/segment.ts';
import type { Viewpoint } from '../../src/storage/viewpoint.ts';
import { type Dice, randomRow, randomWrite } from './random-rows.ts';
import { nameOf, type Tables, type World } from './world.ts';

export function writeSome(dice: Dice, world: World, table: TableModel, count: number): void {
  for (let written = 0; written < count; written++) {
    world.stamp++;
    if (dice.oneIn(8)) world.put(table, randomRow(dice, world, table, true));
    else randomWrite(dice, world, dice.oneIn(2) ? undefined : table);
  }
}

/**
 * Stands in for the node around a run. It turns away rows that reach a copy which holds only its key, and for a while
 * some others too; it writes during every pause; and its homes answer one pause late.
 */
export class FickleNode implements Gate, Sight {
  pauses = 0;
  readonly hasOldRows = true;
  readonly waitsForCopies: boolean;
  readonly viewpoint: Viewpoint;
  private readonly stripped = new Map<string, [TableModel, Cells]>();
  private readonly asked = new Map<string, number>();
  private readonly dice: Dice;
  private readonly world: World;
  private readonly plan: CompiledPlan;
  private readonly atHomes: Tables;
  protected isMoody: boolean;
  protected mayBeBlocked = false;

  constructor(dice: Dice, world: World, plan: CompiledPlan, viewpoint: Viewpoint, atHomes: Tables) {
    [this.dice, this.world, this.plan, this.viewpoint, this.atHomes] = [dice, world, plan, viewpoint, atHomes];
    this.isMoody = !dice.oneIn(3);
    this.waitsForCopies = !dice.oneIn(5);
    this.disturb();
  }

  admitsRow(segment: Segment, slot: number): boolean {
    const isWhole = this.isWhole(segment, slot, segment.partition, this.plan.reach);
    const admits = isWhole && !(this.isMoody && this.dice.oneIn(2));
    this.mayBeBlocked ||= !admits;
    return admits;
  }

  admitsSegment(segment: Segment): boolean {
    return !this.isMoody && segment.liveSlots().every((slot) => this.admitsRow(segment, slot));
  }

  admitsAll(): boolean {
    return this.plan.table.kind === 'fact' && !this.isMoody && this.stripped.size === 0;
  }

  isCurrent({ name }: TableModel, slot: number): boolean {
    return !this.stripped.has(`${name} ${slot}`);
  }

  fromHome({ name, index }: TableModel, key: Cells) {
    const row = name + nameOf(key);
    if (!this.asked.has(row)) this.asked.set(row, this.pauses);
    if (this.asked.get(row) === this.pauses) return void (this.mayBeBlocked = true);
    const cells = this.atHomes[index].get(nameOf(key));
    return cells === undefined ? null : { cells, stamp: 1 };
  }

  paused(pause: Pause): void {
    ok(pause === 'rest' || this.mayBeBlocked, 'a run is blocked only for what it was refused');
    ok(++this.pauses < 1000, 'a run finishes under steady writes');
    this.restore();
    this.mayBeBlocked = false;
    this.isMoody &&= this.pauses < 4;
    writeSome(this.dice, this.world, this.plan.table, 5);
    this.disturb();
  }

  restore(): void {
    for (const [table, row] of this.stripped.values()) this.world.setCopy(table, row);
    this.stripped.clear();
  }

  protected disturb(): void {
    for (let count = 0; count < 3 && this.isMoody; count++) {
      const table = this.world.table(this.dice.pick(['region', 'customer', 'product']));
      const row = this.dice.pick([...this.world.tables[table.index].values()]);
      this.stripped.set(`${table.name} ${this.world.stripCopy(table, row)}`, [table, row]);
    }
  }

  private isWhole(rows: Rows, slot: number, partition: number, { parents, children }: Reach): boolean {
    for (const { reference, next } of parents) {
      const parent = rows.links[reference.index].values[slot];
      if (parent === 0) continue;
      if (this.stripped.has(`${reference.to.name} ${parent}`)) return false;
      if (!this.isWhole(this.world.linked(reference.to, partition), parent, partition, next)) return false;
    }
    for (const { reference, next } of children) {
      const segment = this.world.linked(reference.from, partition) as Segment;
      let child = (rows as Segment).firstChild[reference.referrerIndex].values[slot];
      for (; child !== 0; child = segment.siblings[reference.index]!.next.values[child]) {
        if (!this.isWhole(segment, child, partition, next)) return false;
      }
    }
    return true;
  }
}

/** All its copies are good when a run begins, as they must be to be rewound. Then it holds rows up, to cause pauses. */
export class SteadyNode extends FickleNode {
  private looks = 0;

  override admitsAll(): boolean {
    this.isMoody = ++this.looks > 2 && this.pauses < 5;
    return !this.isMoody;
  }

  protected override disturb(): void {}
}
