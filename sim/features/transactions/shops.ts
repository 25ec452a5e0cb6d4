import type { UntypedRow } from '../../../src/client/api.ts';
import type { ErrorCode } from '../../../src/base/errors.ts';
import { dimension, fact, t } from '../../../src/schema/index.ts';
import { checkFound, checkShops, type Promised } from '../../checkers/cascades.ts';
import type { Dice } from '../../world/dice.ts';
import type { World } from '../../world/world.ts';
import type { Stage } from '../feature.ts';
import { type Caller, type Job, loading, type Play, type Race, type Tables } from './play.ts';

/** This shop and its manager are never deleted, so neither is a sale that has been given to that manager. */
const HEAD_OFFICE = 0;
/** Of a shop's ids, for its clerks and for its sales. */
const IDS = 10;

/**
 * A shop and its manager refer to each other, and deleting a shop cascades to its clerks, their sales and those sales'
 * items. Each race founds a shop and closes it, while plain writes add references and take them away.
 */
export class Shops implements Play {
  readonly tables: Play['tables'];
  private readonly world: World;
  private readonly dice: Dice;
  private readonly promised: Promised = { sales: new Set(), closedShops: new Set() };
  private shops: number = HEAD_OFFICE;

  constructor({ world, dice }: Stage) {
    this.world = world;
    this.dice = dice;
    this.tables = {
      shop: dimension({
        columns: { id: t.int(), managerId: t.int() },
        key: ['id'],
        references: { manager: { to: 'clerk', by: ['managerId'] } },
      }),
      clerk: dimension({
        columns: { id: t.int(), shopId: t.int() },
        key: ['id'],
        references: { shop: { to: 'shop', by: ['shopId'], inverse: 'clerks', onDelete: 'cascade' } },
      }),
      sale: fact({
        columns: { id: t.int(), clerkId: t.int() },
        key: ['id'],
        references: { clerk: { to: 'clerk', by: ['clerkId'], inverse: 'sales', onDelete: 'cascade' } },
        indexes: dice.some([['clerkId']] as const, 0.5),
      }),
      item: fact({
        columns: { saleId: t.int(), no: t.int(), fromId: t.int().nullable() },
        key: ['saleId', 'no'],
        partitionBy: ['saleId'],
        references: {
          sale: { to: 'sale', by: ['saleId'], inverse: 'items', onDelete: 'cascade' },
          from: { to: 'shop', by: ['fromId'] },
        },
      }),
    };
  }

  load(): Job {
    return loading((caller) => caller.transact((tables) => found(tables, HEAD_OFFICE)));
  }

  drawRace(): Race {
    const { dice, promised } = this;
    const id = ++this.shops;
    const [manager, deputy] = [id * IDS, id * IDS + 1];
    let sales = manager;
    const sale = (): number => dice.int(manager, sales);
    let [isBegun, foundedAt, closingAt] = [false, Infinity, Infinity];
    /** The manager and the first sale are there from the founding until the closing. */
    const needing = (target: unknown, job: Job): Job => ({
      ...job,
      ended(deed): void {
        if (target === manager && deed.start > foundedAt && deed.end < closingAt) checkFound(deed);
        job.ended?.(deed);
      },
    });
    const close = (): Job => ({
      ...write(`close shop ${id}`, ['STILL_REFERENCED'], (caller) => {
        closingAt = Math.min(closingAt, this.world.now);
        return dice.chance(0.5)
          ? caller.tables.shop.delete(id, caller.options)
          : caller.transact(async ({ shop, clerk }) => {
              // The cascade must also take a row that only this transaction has seen.
              if ((await shop.get(id)) !== undefined) await clerk.put({ id: manager + 2, shopId: id });
              await caller.dally();
              return shop.delete(id);
            });
      }),
      ended: ({ outcome }) => outcome.code === 'OK' && outcome.value === true && promised.closedShops.add(id),
    });
    const rescue = (saleId: number): Job =>
      needing(saleId, {
        ...write(`give sale ${saleId} to the head office`, ['NOT_FOUND'], ({ tables, options }) =>
          tables.sale.update(saleId, { clerkId: HEAD_OFFICE }, options),
        ),
        ended: ({ outcome }) => outcome.code === 'OK' && promised.sales.add(saleId),
      });
    const put = (table: string, row: UntypedRow): Job =>
      needing(
        row.fromId === id ? undefined : (row.clerkId ?? row.saleId),
        write(`put ${table} ${JSON.stringify(row)}`, ['MISSING_REFERENCE'], (caller) =>
          dice.chance(0.8)
            ? caller.tables[table].put(row, caller.options)
            : caller.transact((tables) => tables[table].put(row)),
        ),
      );
    const rivals: (() => Job)[] = [
      close,
      () => rescue(sale()),
      () => rescue(manager),
      () => (sales < manager + IDS - 1 ? put('sale', { id: ++sales, clerkId: dice.pick([manager, deputy]) }) : close()),
      () => put('item', { saleId: dice.pick([sale(), HEAD_OFFICE]), no: 1, fromId: dice.pick([id, null]) }),
      () => put('clerk', { id: deputy, shopId: dice.pick([id, id, HEAD_OFFICE]) }),
      () => write(`dismiss clerk ${deputy}`, [], ({ tables, options }) => tables.clerk.delete(deputy, options)),
    ];
    const opening = write(`found shop ${id}`, ['DUPLICATE_KEY'], async (caller) => {
      // Only once, so that a shop that has closed stays so.
      if (isBegun) return;
      isBegun = true;
      await caller.transact((tables) => found(tables, id));
      foundedAt = this.world.now;
    });
    return {
      opening,
      transaction: close,
      rival: () => dice.pick(rivals)(),
      witness: () => this.inspect(),
      endsWithWitness: true,
    };
  }

  audit(): Job[] {
    return [this.inspect()];
  }

  private inspect(): Job {
    const isJoined = this.dice.chance(0.5);
    return {
      text: `inspect the shops${isJoined ? ' by joins' : ''}`,
      writes: false,
      run: (caller) => {
        const promised = structuredClone(this.promised);
        return caller.transact(async ({ shop, clerk, sale, item }) => {
          const joins = isJoined ? { with: { clerk: { with: { shop: { with: { manager: true } } } } } } : {};
          const [shops, clerks, sales, items] = await Promise.all([
            shop.find(),
            clerk.find(),
            sale.find(joins),
            item.find(),
          ]);
          checkShops({ shops, clerks, sales, items }, promised);
        });
      },
    };
  }
}

/** The sale comes first, and refers to a clerk who is not there yet. */
async function found({ shop, clerk, sale }: Tables, id: number): Promise<void> {
  const manager = id * IDS;
  await sale.insert({ id: manager, clerkId: manager, items: [{ no: 0, fromId: id % 2 === 0 ? id : null }] });
  await shop.insert({ id, managerId: manager });
  await clerk.insertMany([manager, manager + 1].map((each) => ({ id: each, shopId: id })));
}

function write(text: string, earns: readonly ErrorCode[], run: Job['run']): Job {
  return { text, writes: true, earns, run };
}
