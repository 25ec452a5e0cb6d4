import { createWriteStream } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { Random } from '../workload/random.ts';
import { range } from '../workload/workload.ts';

// Tables with TPC-H's columns, proportions and the values that its queries look for. This is not TPC's generator.

type Fields = (string | number)[];

const words = (text: string): string[] => text.split(',');
const REGIONS = words('AFRICA,AMERICA,ASIA,EUROPE,MIDDLE EAST');
/** Five for each region, in turn. */
const NATIONS = words(
  'ALGERIA,BRAZIL,INDIA,FRANCE,SAUDI ARABIA,KENYA,CANADA,JAPAN,GERMANY,EGYPT,MOROCCO,PERU,CHINA,ROMANIA,IRAN,' +
    'GHANA,CHILE,VIETNAM,NORWAY,JORDAN,MALI,MEXICO,NEPAL,SPAIN,OMAN',
);
const SEGMENTS = words('AUTOMOBILE,BUILDING,FURNITURE,MACHINERY,HOUSEHOLD');
const PRIORITIES = words('1-URGENT,2-HIGH,3-MEDIUM,4-NOT SPECIFIED,5-LOW');
const MODES = words('REG AIR,AIR,RAIL,SHIP,TRUCK,MAIL,FOB');
const INSTRUCTIONS = words('DELIVER IN PERSON,COLLECT COD,NONE,TAKE BACK RETURN');
const TYPES = [
  'STANDARD,SMALL,MEDIUM,LARGE,ECONOMY,PROMO',
  'ANODIZED,BURNISHED,PLATED,POLISHED,BRUSHED',
  'TIN,NICKEL,BRASS,STEEL,COPPER',
].map(words);
const CONTAINERS = ['SM,LG,MED,JUMBO,WRAP', 'CASE,BOX,BAG,JAR,PKG,PACK,CAN,DRUM'].map(words);
const SYLLABLES = words('ba,cor,del,fin,ka,lum,mo,nar,pe,sil');
const madeUp = (count: number): string[] =>
  range(count).map((at) => SYLLABLES[at % 10] + SYLLABLES[Math.floor(at / 10)]);
const COLOURS = ['green', 'forest', ...madeUp(90)];
const PROSE = ['special', 'requests', ...madeUp(58)];

const DAY_MS = 86_400_000;
const DATES = range(2600).map((day) => new Date(Date.UTC(1992, 0, 1) + day * DAY_MS).toISOString().slice(0, 10));
const LAST_ORDER_DAY = DATES.indexOf('1998-08-02');
const TODAY = DATES.indexOf('1995-06-17');
const SUPPLIERS_A_PART = 4;
const CHUNK_LENGTH = 1 << 16;

/** Parents first. */
export const TABLES = ['region', 'nation', 'supplier', 'customer', 'part', 'partsupp', 'orders', 'lineitem'] as const;
export type TableName = (typeof TABLES)[number];

export class TpchData {
  private readonly seed: number;
  private readonly orders: number;
  private readonly customers: number;
  private readonly parts: number;
  private readonly suppliers: number;

  /** An order has four lines on average. */
  constructor(orders: number, seed: number) {
    this.seed = seed;
    this.orders = orders;
    this.customers = Math.ceil(orders / 10);
    this.parts = Math.ceil(orders / 7.5);
    this.suppliers = Math.max(Math.ceil(orders / 150), SUPPLIERS_A_PART);
  }

  /** Writes the table's CSV file, and resolves to its number of rows. No value needs quoting. */
  async write(folder: string, table: TableName, header: readonly string[]): Promise<number> {
    let count = 0;
    const rows = this.rowsOf(table);
    function* chunks(): Iterable<string> {
      let chunk = `${header.join()}\n`;
      for (const row of rows) {
        count++;
        if ((chunk += `${row.join()}\n`).length < CHUNK_LENGTH) continue;
        yield chunk;
        chunk = '';
      }
      yield chunk;
    }
    await pipeline(chunks(), createWriteStream(join(folder, `${table}.csv`)));
    return count;
  }

  private *rowsOf(table: TableName): Iterable<Fields> {
    const { orders, customers: customer, parts: part, suppliers: supplier } = this;
    const sizes = {
      region: REGIONS.length,
      nation: NATIONS.length,
      supplier,
      customer,
      part,
      partsupp: part,
      orders,
      lineitem: orders,
    };
    for (let id = 1; id <= sizes[table]; id++) {
      const random = new Random(this.seed, TABLES.indexOf(table), id);
      if (table === 'lineitem') yield* this.linesOf(id).map(({ fields }) => fields);
      else if (table === 'partsupp')
        yield* range(SUPPLIERS_A_PART).map((at) => [
          id,
          this.supplierOf(id, at),
          random.upTo(9999),
          money(99 + random.upTo(99_901)),
          prose(random, 18),
        ]);
      else yield [id, ...this.fieldsOf(table, id, random)];
    }
  }

  private fieldsOf(table: Exclude<TableName, 'lineitem' | 'partsupp'>, id: number, random: Random): Fields {
    const numbered = (prefix: string, number: number): string => `${prefix}#${String(number).padStart(9, '0')}`;
    const contact = (): Fields => {
      const nation = random.upTo(NATIONS.length);
      const phone = `${9 + nation}-${99 + random.upTo(900)}-${99 + random.upTo(900)}-${999 + random.upTo(9000)}`;
      return [prose(random, 4), nation, phone, money(random.upTo(1_099_999) - 100_000)];
    };
    switch (table) {
      case 'region':
        return [REGIONS[id - 1], prose(random, 10)];
      case 'nation':
        return [NATIONS[id - 1], 1 + ((id - 1) % REGIONS.length), prose(random, 10)];
      case 'supplier':
        return [
          numbered('Supplier', id),
          ...contact(),
          prose(random, 9) + (id % 400 === 7 ? ' Customer loud Complaints' : ''),
        ];
      case 'customer':
        return [numbered('Customer', id), ...contact(), random.pick(SEGMENTS), prose(random, 11)];
      case 'part': {
        const maker = random.upTo(5);
        const phrase = (choices: readonly string[][]): string => choices.map((choice) => random.pick(choice)).join(' ');
        const kind = [
          `Manufacturer#${maker}`,
          `Brand#${maker}${random.upTo(5)}`,
          phrase(TYPES),
          random.upTo(50),
          phrase(CONTAINERS),
        ];
        return [phrase(range(5).map(() => COLOURS)), ...kind, money(priceOf(id)), prose(random, 2)];
      }
      default: {
        const lines = this.linesOf(id);
        const open = lines.filter(({ isOpen }) => isOpen).length;
        const status = open === 0 ? 'F' : open === lines.length ? 'O' : 'P';
        const total = money(lines.reduce((sum, { cents }) => sum + cents, 0));
        // Every third customer has no order.
        const drawn = random.upTo(this.customers);
        const customer = drawn % 3 === 0 ? drawn - random.upTo(2) : drawn;
        return [
          customer,
          status,
          total,
          DATES[this.dayOf(id)],
          random.pick(PRIORITIES),
          numbered('Clerk', random.upTo(1000)),
          0,
          prose(random, 7),
        ];
      }
    }
  }

  private dayOf(order: number): number {
    return new Random(this.seed, TABLES.length, order).upTo(LAST_ORDER_DAY + 1) - 1;
  }

  private supplierOf(part: number, at: number): number {
    return 1 + ((part + at * Math.floor(this.suppliers / SUPPLIERS_A_PART)) % this.suppliers);
  }

  private linesOf(order: number): { fields: Fields; isOpen: boolean; cents: number }[] {
    const random = new Random(this.seed, TABLES.indexOf('lineitem'), order);
    const ordered = this.dayOf(order);
    return range(random.upTo(7)).map((at) => {
      const [part, quantity, shipped] = [random.upTo(this.parts), random.upTo(50), ordered + random.upTo(121)];
      const [cents, received, isOpen] = [quantity * priceOf(part), shipped + random.upTo(30), shipped > TODAY];
      const fields = [
        [order, part, this.supplierOf(part, random.upTo(SUPPLIERS_A_PART) - 1), at + 1, quantity, money(cents)],
        [
          money(random.upTo(11) - 1),
          money(random.upTo(9) - 1),
          received > TODAY ? 'N' : random.pick(['R', 'A']),
          isOpen ? 'O' : 'F',
        ],
        [
          DATES[shipped],
          DATES[ordered + 29 + random.upTo(61)],
          DATES[received],
          random.pick(INSTRUCTIONS),
          random.pick(MODES),
          prose(random, 4),
        ],
      ].flat();
      return { fields, isOpen, cents };
    });
  }
}

function priceOf(part: number): number {
  return 90_000 + ((part * 7919) % 120_000);
}

function money(cents: number): string {
  return (cents / 100).toFixed(2);
}

function prose(random: Random, length: number): string {
  let text = random.pick(PROSE);
  for (let count = 1; count < length; count++) text += ` ${random.pick(PROSE)}`;
  return text;
}
