import type { Grid, Insert } from 'firngrid';
import type trading from 'firngrid/schema/trading';

type Trading = Grid<typeof trading>;

const CURRENCIES = [
  { code: 'EUR', name: 'Euro' },
  { code: 'GBP', name: 'Pound sterling' },
  { code: 'USD', name: 'US dollar' },
];
const BOOKS = [
  { id: 1, name: 'Euro swaps', desk: 'Rates', currencyCode: 'EUR' },
  { id: 2, name: 'Gilts', desk: 'Rates', currencyCode: 'GBP' },
  { id: 3, name: 'Investment grade', desk: 'Credit', currencyCode: 'USD' },
  { id: 4, name: 'Forwards', desk: 'Currencies', currencyCode: 'USD' },
];
const INSTRUMENTS: Insert<typeof trading, 'instrument'>[] = [
  { id: 'EUR-IRS-10Y', name: 'EUR swap 10y', kind: 'swap', currencyCode: 'EUR' },
  { id: 'GBP-BOND-5Y', name: 'GBP bond 5y', kind: 'bond', currencyCode: 'GBP' },
  { id: 'USD-BOND-7Y', name: 'USD bond 7y', kind: 'bond', currencyCode: 'USD' },
  { id: 'USD-FWD-3M', name: 'USD forward 3m', kind: 'forward', currencyCode: 'USD' },
];
const GROUPS = ['Alder Group', 'Birch Holdings', 'Cedar Partners'];
const BRANCHES = ['Bank', 'Capital', 'Securities'];
const RATINGS = ['AAA', 'AA', 'A', 'BBB', 'BB'] as const;
const NEXT_STATUS = { booked: 'confirmed', confirmed: 'settled' } as const;
/** Older trades are deleted, so the example can run for ever. */
const KEPT_TRADES = 2000;

function pick<T>(items: readonly T[]): T {
  return items[Math.floor(Math.random() * items.length)];
}

/** Made-up trading, for the blotter to show. */
export class Market {
  private readonly grid: Trading;
  private readonly counterparties = GROUPS.flatMap((group, parentId) =>
    BRANCHES.map((branch, at) => ({
      id: GROUPS.length + parentId * BRANCHES.length + at,
      name: `${group.split(' ')[0]} ${branch}`,
      country: 'GB',
      parentId,
    })),
  );
  private lastId = 0;

  constructor(grid: Trading) {
    this.grid = grid;
  }

  async open(trades: number): Promise<void> {
    const { currency, book, instrument, counterparty, trade } = this.grid.tables;
    await currency.putMany(CURRENCIES);
    await book.putMany(BOOKS);
    await instrument.putMany(INSTRUMENTS);
    await counterparty.putMany(GROUPS.map((name, id) => ({ id, name, country: 'GB', rating: RATINGS[id] })));
    await counterparty.putMany(this.counterparties);
    const [{ highest }] = await trade.aggregate({ select: { highest: { max: 'id' } } });
    this.lastId = highest ?? 0;
    for (let count = 0; count < trades; count++) await this.book();
  }

  /** Books a trade, moves one along, or changes a group's rating. */
  async step(): Promise<void> {
    const roll = Math.random();
    if (roll < 0.45) await this.book();
    else if (roll < 0.95) await this.advance(this.lastId - Math.floor(Math.random() * 25));
    else await this.grid.tables.counterparty.update(pick([...GROUPS.keys()]), { rating: pick(RATINGS) });
  }

  private async book(): Promise<void> {
    const { trade } = this.grid.tables;
    const at = pick([...BOOKS.keys()]);
    const notional = `${(1 + Math.floor(Math.random() * 200)) * 250_000}.00`;
    const legs = [{ no: 1, instrumentId: INSTRUMENTS[at].id, side: pick(['pay', 'receive'] as const), notional }];
    const id = ++this.lastId;
    await trade.insert({ id, bookId: BOOKS[at].id, counterpartyId: pick(this.counterparties).id, legs });
    await trade.delete(id - KEPT_TRADES);
  }

  private advance(id: number): Promise<void> {
    return this.grid.transaction(async ({ tables: { trade } }) => {
      const status = (await trade.get(id))?.status;
      if (status === 'booked' || status === 'confirmed') await trade.update(id, { status: NEXT_STATUS[status] });
    });
  }
}
