import type { ErrorCode } from '../../../src/base/errors.ts';
import type { UntypedRow } from '../../../src/client/api.ts';
import { checkFound, type Promised } from '../../checkers/cascades.ts';
import type { Dice } from '../../world/dice.ts';
import type { World } from '../../world/world.ts';
import type { Caller, Job, Tables } from './play.ts';

/** This shop and its manager are never deleted, so neither is a sale that has been given to that manager. */
export const HEAD_OFFICE = 0;
/** Of a shop's ids, for its clerks and for its sales. */
const IDS = 10;

/** The writes about one shop, which is founded once, so that it stays closed. Its first sale has its manager's id. */
export class Venture {
  private readonly world: World;
  private readonly dice: Dice;
  private readonly promised: Promised;
  private readonly id: number;
  private readonly manager: number;
  /** One that may be deleted at any time. */
  private readonly spareSale: number;
  private lastSale: number;
  private isBegun: boolean = false;
  private foundedAt: number = Infinity;
  private closingAt: number = Infinity;

  constructor(world: World, dice: Dice, promised: Promised, id: number) {
    this.world = world;
    this.dice = dice;
    this.promised = promised;
    this.id = id;
    this.spareSale = -1 - id;
    this.lastSale = this.manager = id * IDS;
  }

  /** Inserts rows that refer to each other, in any order. */
  found(): Job {
    const { id, manager } = this;
    const items = [{ no: 0, fromId: id % 2 === 0 ? id : null }];
    const inserts = this.dice.shuffled<(tables: Tables) => Promise<unknown>>([
      ({ sale }) => sale.insert({ id: manager, clerkId: manager, items }),
      ({ sale }) => sale.insert({ id: this.spareSale, clerkId: HEAD_OFFICE }),
      ({ shop }) => shop.insert({ id, managerId: manager }),
      ({ clerk }) => clerk.insertMany([manager, manager + 1].map((each) => ({ id: each, shopId: id }))),
    ]);
    return write(`found shop ${id}`, ['DUPLICATE_KEY'], async (caller) => {
      if (this.isBegun) return;
      this.isBegun = true;
      await caller.transact(async (tables) => {
        for (const insert of inserts) await insert(tables);
      });
      this.foundedAt = this.world.now;
    });
  }

  close(): Job {
    const { id } = this;
    const run = (caller: Caller): Promise<boolean> => {
      this.closingAt = Math.min(this.closingAt, this.world.now);
      if (this.dice.chance(0.5)) return caller.tables.shop.delete(id, caller.options);
      return caller.transact(async ({ shop, clerk }) => {
        // The cascade must also take a row that only this transaction has seen.
        if ((await shop.get(id)) !== undefined) await clerk.put({ id: this.manager + 2, shopId: id });
        await caller.dally();
        return shop.delete(id);
      });
    };
    return {
      ...write(`close shop ${id}`, ['STILL_REFERENCED'], run),
      ended: ({ outcome }) => outcome.code === 'OK' && outcome.value === true && this.promised.closedShops.add(id),
    };
  }

  /** Adds items in two partitions. The second, which waits prepared, needs the spare sale and the shop. */
  supply(): Job {
    const no = 2 + this.id;
    const rows = [
      { saleId: HEAD_OFFICE, no, fromId: null },
      { saleId: this.spareSale, no, fromId: this.id },
    ];
    return write(`supply from shop ${this.id}`, ['MISSING_REFERENCE'], (caller) =>
      caller.transact(({ item }) => item.putMany(rows)),
    );
  }

  refund(): Job {
    const id = this.spareSale;
    return write(`refund sale ${id}`, [], ({ tables, options }) => tables.sale.delete(id, options));
  }

  /** A write that needs the first sale, and nothing else. */
  amend(): Job {
    return this.dice.chance(0.6)
      ? this.rescue(this.manager)
      : this.put('item', { saleId: this.manager, no: 1, fromId: null });
  }

  rival(): Job {
    const { dice, id, manager } = this;
    const deputy = manager + 1;
    const sale = dice.int(manager, this.lastSale);
    const hasRoom = this.lastSale < manager + IDS - 1;
    return dice.pick<() => Job>([
      () => this.close(),
      () => this.supply(),
      () => this.amend(),
      () => this.rescue(sale),
      () => (hasRoom ? this.put('sale', { id: ++this.lastSale, clerkId: dice.pick([manager, deputy]) }) : this.close()),
      () => this.put('item', { saleId: dice.pick([sale, HEAD_OFFICE]), no: 1, fromId: dice.pick([id, null]) }),
      () => this.put('clerk', { id: deputy, shopId: dice.pick([id, id, HEAD_OFFICE]) }),
      () => write(`dismiss clerk ${deputy}`, [], ({ tables, options }) => tables.clerk.delete(deputy, options)),
    ])();
  }

  private rescue(saleId: number): Job {
    return this.needing(saleId, {
      ...write(`give sale ${saleId} to the head office`, ['NOT_FOUND'], ({ tables, options }) =>
        tables.sale.update(saleId, { clerkId: HEAD_OFFICE }, options),
      ),
      ended: ({ outcome }) => outcome.code === 'OK' && this.promised.sales.add(saleId),
    });
  }

  private put(table: string, row: UntypedRow): Job {
    const run = (caller: Caller): Promise<unknown> =>
      this.dice.chance(0.8)
        ? caller.tables[table].put(row, caller.options)
        : caller.transact((tables) => tables[table].put(row));
    return this.needing(
      row.clerkId ?? row.saleId,
      write(`put ${table} ${JSON.stringify(row)}`, ['MISSING_REFERENCE'], run),
    );
  }

  /** The shop, its manager and its first sale are there from the founding until the closing. */
  private needing(target: unknown, job: Job): Job {
    return {
      ...job,
      ended: (deed) => {
        if (target === this.manager && deed.start > this.foundedAt && deed.end < this.closingAt) checkFound(deed);
        job.ended?.(deed);
      },
    };
  }
}

function write(text: string, earns: readonly ErrorCode[], run: Job['run']): Job {
  return { text, writes: true, earns, run };
}
