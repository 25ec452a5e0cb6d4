import { isDeepStrictEqual } from 'node:util';
import { sum } from '../../../src/base/sum.ts';
import type { Grid } from '../../../src/client/api.ts';
import type { Dice } from '../../world/dice.ts';
import { type CatalogueRow, type Contents, STOCKS, WARES } from './catalogue.ts';

/** A read, and a way to tell whether its answer is that of a version. */
export interface Probe {
  readonly name: string;
  readonly ask: (tables: Grid['tables'], options: { timeoutMs: number }) => Promise<unknown>;
  fits(answer: unknown, contents: Contents): boolean;
}

const BY_ID = { id: 'asc' } as const;
const WARE = { with: { maker: true } } as const;
const STOCK = { ware: WARE, lots: true } as const;

function byId(rows: readonly CatalogueRow[], id: number): CatalogueRow | undefined {
  return rows.find((row) => row.id === id);
}

function wareOf({ ware, maker }: Contents, id: number): object | undefined {
  const row = byId(ware, id);
  return row && { ...row, maker: byId(maker, row.makerId) };
}

function stockOf(contents: Contents, id: number): object | undefined {
  const row = byId(contents.stock, id);
  return row && { ...row, ware: wareOf(contents, row.wareId), lots: contents.lot.filter((lot) => lot.id === id) };
}

function allStocks(contents: Contents): unknown[] {
  return contents.stock.map(({ id }) => stockOf(contents, id));
}

function exactly(name: string, ask: Probe['ask'], expected: (contents: Contents) => unknown): Probe {
  return { name, ask, fits: (answer, contents) => isDeepStrictEqual(answer, expected(contents)) };
}

export const WHOLE: readonly Probe[] = [
  exactly('all stocks', ({ stock }, options) => stock.find({ ...options, with: STOCK, orderBy: BY_ID }), allStocks),
  {
    name: 'all picks',
    ask: ({ pick }, options) => pick.find({ ...options, with: { ware: WARE } }),
    fits: (picks, contents) =>
      (picks as { wareId: number; ware: unknown }[]).every(({ wareId, ware }) =>
        isDeepStrictEqual(ware, wareOf(contents, wareId)),
      ),
  },
];

/** Only a published `maker` is certain to hold no live row. */
export const MAKERS: Probe = exactly(
  'all makers',
  ({ maker }, options) => maker.find({ ...options, orderBy: BY_ID }),
  ({ maker }) => maker,
);

/** In a large cluster, these go only to the nodes that a ware's home knows to hold it. */
export const BY_WARE: readonly Probe[] = Array.from({ length: WARES }, (_, wareId) =>
  exactly(
    `the stocks of ware ${wareId}`,
    ({ stock }, options) => stock.find({ ...options, where: { wareId }, orderBy: BY_ID }),
    ({ stock }) => stock.filter((row) => row.wareId === wareId),
  ),
);

export function drawProbe(dice: Dice): Probe {
  const [stockId, wareId] = [dice.int(0, STOCKS - 1), dice.int(0, WARES - 1)];
  return dice.pick([
    ...WHOLE,
    exactly(
      `stock ${stockId}`,
      ({ stock }, options) => stock.get(stockId, { ...options, with: STOCK }),
      (contents) => stockOf(contents, stockId),
    ),
    exactly(
      `ware ${wareId}`,
      ({ ware }, options) => ware.get(wareId, { ...options, ...WARE }),
      (contents) => wareOf(contents, wareId),
    ),
    exactly(
      `ware ${wareId} with its stocks`,
      ({ ware }, options) => ware.get(wareId, { ...options, with: { stocks: true } }),
      ({ ware, stock }) =>
        byId(ware, wareId) && { ...byId(ware, wareId), stocks: stock.filter((row) => row.wareId === wareId) },
    ),
    exactly(
      'totals of stocks',
      ({ stock }, options) =>
        stock.aggregate({ ...options, select: { own: { sum: 'tag' }, makers: { sum: 'ware.maker.tag' } } }),
      ({ stock, ware, maker }) => [
        {
          own: sum(stock.map(({ tag }) => tag)),
          makers: sum(stock.map((row) => byId(maker, byId(ware, row.wareId)!.makerId)!.tag)),
        },
      ],
    ),
    exactly(
      'a scan of stocks',
      async ({ stock }, options) => {
        const rows: CatalogueRow[] = [];
        for await (const row of stock.scan({ ...options, with: STOCK })) rows.push(row as CatalogueRow);
        return rows.sort((left, right) => left.id - right.id);
      },
      allStocks,
    ),
  ]);
}
