import type { Grid, TransactionTable } from '../../../src/client/api.ts';
import { makeTable, numbered, refer, type Row, type Table } from '../../workload/tables.ts';
import type { Dice } from '../../world/dice.ts';

/** Enough for a node to have more than a limited query keeps. */
const MANY_DEALS = 160;
const HOT_KEYS = 6;

type Write = (tables: Readonly<Record<string, TransactionTable>>) => Promise<unknown>;

/** Tables that only one feature reads, and writes that race on them, alone and in transactions. */
export class Deals {
  readonly tables: readonly Table[];
  private readonly dice: Dice;
  private readonly deal: Table;
  private tags: number = 0;

  /** `prefix` keeps two features' tables apart. */
  constructor(dice: Dice, prefix: string = '') {
    const zone = makeTable(`${prefix}zone`, 'dimension', numbered(3));
    const team = makeTable(`${prefix}team`, 'dimension', numbered(4));
    const deal = makeTable(`${prefix}deal`, 'fact', numbered(dice.chance(0.2) ? MANY_DEALS : HOT_KEYS));
    const stakeKeys = deal.keys.slice(0, 3).flatMap(({ id }) => [0, 1].map((no) => ({ id, no })));
    const stake = makeTable(`${prefix}stake`, 'fact', stakeKeys);
    refer(zone, zone, { nullable: true });
    refer(team, zone, { nullable: true });
    refer(deal, team);
    refer(stake, deal, { cascades: true });
    refer(stake, team, { nullable: true });
    if (dice.chance(0.3)) deal.indexes.push(['n']);
    this.dice = dice;
    this.deal = deal;
    this.tables = [zone, team, deal, stake];
  }

  async load(grid: Grid, timeoutMs: number): Promise<void> {
    for (const table of this.tables) {
      const rows = table.keys.map((key) => ({
        ...this.rowFor(table, key),
        ...(table === this.tables[0] && { r0_id: null }),
      }));
      await grid.tables[table.name].insertMany(rows, { timeoutMs });
    }
  }

  /** It may fail in any way that a call can. */
  drawCall(timeoutMs: number): (grid: Grid) => Promise<unknown> {
    const { dice } = this;
    if (dice.chance(0.55)) {
      const write = this.drawWrite({ timeoutMs });
      return ({ tables }) => write(tables);
    }
    const writes = Array.from({ length: dice.int(2, 3) }, () => this.drawWrite({}));
    const work = async ({ tables }: { tables: Parameters<Write>[0] }): Promise<void> => {
      for (const write of writes) await write(tables);
    };
    return (grid) => grid.transaction(work, { timeoutMs });
  }

  private drawWrite(options: { readonly timeoutMs?: number }): Write {
    const { dice, deal } = this;
    if (deal.keys.length === MANY_DEALS && dice.chance(0.25)) {
      const [where, n] = dice.pick([[{ lt: 4 }, 9] as const, [{ gt: 4 }, 0] as const]);
      return (tables) => tables[deal.name].updateMany({ where: { n: where }, set: { n }, ...options });
    }
    const table = dice.pick([...this.tables, deal]);
    const row = this.rowFor(table, dice.pick(table.keys.slice(0, HOT_KEYS)));
    const key = table.key.length === 1 ? row.id : { id: row.id, no: row.no };
    if (dice.chance(0.15)) return (tables) => tables[table.name].delete(key, options);
    if (dice.chance(0.5)) return (tables) => tables[table.name].put(row, options);
    return (tables) => tables[table.name].upsert(row, { update: { n: row.n, tag: row.tag }, ...options });
  }

  private rowFor(table: Table, key: Row): Row {
    const { dice } = this;
    const toDimensions = table.references.filter(({ to }) => to.kind === 'dimension');
    const targets = toDimensions.map(({ by, to, nullable }) => [
      by[0],
      nullable && dice.chance(0.2) ? null : dice.pick(to.keys).id,
    ]);
    return { ...key, ...Object.fromEntries(targets), tag: ++this.tags, n: dice.int(0, 8) };
  }
}
