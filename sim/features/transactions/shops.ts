import { dimension, fact, t } from '../../../src/schema/index.ts';
import { checkShops, type Promised } from '../../checkers/cascades.ts';
import type { Dice } from '../../world/dice.ts';
import type { World } from '../../world/world.ts';
import type { Stage } from '../feature.ts';
import type { Job, Play, Race } from './play.ts';
import { HEAD_OFFICE, Venture } from './venture.ts';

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
    return new Venture(this.world, this.dice, this.promised, HEAD_OFFICE).found();
  }

  drawRace(): Race {
    const { dice } = this;
    const venture = new Venture(this.world, dice, this.promised, ++this.shops);
    const watched = { witness: () => this.inspect(), endsWithWitness: true };
    const [opening, close, rival] = [venture.found(), () => venture.close(), () => venture.rival()];
    const mostly = (job: () => Job) => (): Job => (dice.chance(0.7) ? job() : rival());
    return dice.pick<Race>([
      { ...watched, opening, transaction: close, rival },
      { ...watched, opening, transaction: close, rival: mostly(() => venture.amend()) },
      { ...watched, opening, transaction: () => venture.supply(), rival: mostly(close) },
      { ...watched, opening, transaction: () => venture.supply(), rival: mostly(() => venture.refund()) },
      { ...watched, transaction: () => opening, rival: mostly(() => venture.amend()) },
    ]);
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
