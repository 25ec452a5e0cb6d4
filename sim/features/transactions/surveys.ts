import type { CallOptions, UntypedRow } from '../../../src/client/api.ts';
import type { Totals } from '../../checkers/totals.ts';
import type { Caller, Tables } from './play.ts';

interface Means {
  readonly caller: Caller;
  readonly options: CallOptions;
  /** Of every wallet that there can be. */
  readonly ids: readonly number[];
}

interface Survey {
  /** It is drawn for races over these. */
  readonly sees: readonly (keyof Totals)[];
  /** It makes several calls, so only a transaction makes it one moment. */
  readonly takesSteps?: boolean;
  count(tables: Tables, means: Means): Promise<Totals>;
}

type Rows = readonly (UntypedRow | undefined)[];

const ALL = ['cash', 'gold', 'silver'] as const;
const RESTS_FOR_A_COMMIT = 6;
const JOINED = { with: { bank: true, pockets: true } };

const surveys = {
  aggregate: {
    sees: ['cash'],
    count: async ({ wallet }, { options }) => cashIn(await wallet.aggregate({ ...sumOf('cash'), ...options })),
  },
  'dimension aggregate': {
    sees: ['gold'],
    count: async ({ bank }, { options }) => ({
      gold: sum(await bank.aggregate({ ...sumOf('gold'), ...options }), 'gold'),
    }),
  },
  'joined aggregate': {
    sees: ['cash', 'gold'],
    async count({ wallet }, { options }) {
      const select = { cash: { sum: 'cash' }, gold: { max: 'bank.gold' } };
      const groups = await wallet.aggregate({ groupBy: { bank: 'bank.id' }, select, ...options });
      return { cash: sum(groups, 'cash'), gold: sum(groups, 'gold') };
    },
  },
  'ordered find': {
    sees: ['cash'],
    count: async ({ wallet }, { options, ids }) =>
      cashIn(
        await wallet.find({ where: { cash: { ne: 0 } }, orderBy: { cash: 'desc' }, limit: ids.length, ...options }),
      ),
  },
  getMany: {
    sees: ['cash'],
    count: async ({ wallet }, { options, ids }) => cashIn(await wallet.getMany(ids, options)),
  },
  scan: {
    sees: ['cash'],
    count: async ({ wallet }, { options, caller }) => cashIn(await caller.collect(wallet.scan(options))),
  },
  'joined find': {
    sees: ALL,
    count: async ({ wallet }, { options }) => throughWallets(await wallet.find({ ...JOINED, ...options })),
  },
  'joined getMany': {
    sees: ALL,
    count: async ({ wallet }, { options, ids }) => throughWallets(await wallet.getMany(ids, { ...JOINED, ...options })),
  },
  'joined scan': {
    sees: ALL,
    count: async ({ wallet }, { options, caller }) =>
      throughWallets(await caller.collect(wallet.scan({ ...JOINED, ...options }))),
  },
  'find from dimensions': {
    sees: ALL,
    async count({ bank }, { options }) {
      const banks = await bank.find({ with: { wallets: { with: { pockets: true } } }, ...options });
      return everything(banks, childrenOf(banks, 'wallets'));
    },
  },
  'an aggregate of each table': {
    sees: ['silver'],
    takesSteps: true,
    async count({ bank, wallet, pocket }, { caller }) {
      const sums: UntypedRow[] = [];
      for (const table of [wallet, bank, pocket]) {
        sums.push(...(await table.aggregate(sumOf('silver'))));
        await caller.dally();
      }
      return { silver: sum(sums, 'silver') };
    },
  },
  'a get and an aggregate of coins': {
    sees: [],
    takesSteps: true,
    async count({ bank, coin }, { caller }) {
      const first = await bank.get(0);
      for (let rests = 0; rests < RESTS_FOR_A_COMMIT; rests++) await caller.dally();
      const select = { gold: { max: 'bank.gold' } };
      const others = await coin.aggregate({ where: { bankId: { gt: 0 } }, groupBy: { bank: 'bank.id' }, select });
      return { gold: sum([first, ...others], 'gold') };
    },
  },
  'a get and a find': {
    sees: ['cash'],
    takesSteps: true,
    async count({ wallet }, { caller }) {
      const first = await wallet.get(0);
      await caller.dally();
      return cashIn([first, ...(await wallet.find({ where: { id: { gt: 0 } } }))]);
    },
  },
} satisfies Record<string, Survey>;

export type SurveyName = keyof typeof surveys;

/** The ways to count the money of `Transfers`. */
export const SURVEYS: Readonly<Record<SurveyName, Survey>> = surveys;

export function sum(rows: Rows, column: string): number {
  return rows.reduce((total, row) => total + (row === undefined ? 0 : (row[column] as number)), 0);
}

function sumOf(column: string): { select: UntypedRow } {
  return { select: { [column]: { sum: column } } };
}

function cashIn(wallets: Rows): Totals {
  return { cash: sum(wallets, 'cash') };
}

function childrenOf(rows: Rows, inverse: string): UntypedRow[] {
  return rows.flatMap((row) => (row === undefined ? [] : (row[inverse] as UntypedRow[])));
}

/** Each version of a bank counts, so two wallets that disagree about theirs spoil the total. */
function throughWallets(wallets: Rows): Totals {
  const banks = childrenOf(wallets, 'bank');
  return everything([...new Map(banks.map((bank) => [Object.values(bank).join(), bank])).values()], wallets);
}

function everything(banks: Rows, wallets: Rows): Totals {
  const silver = sum([...banks, ...wallets, ...childrenOf(wallets, 'pockets')], 'silver');
  return { cash: sum(wallets, 'cash'), gold: sum(banks, 'gold'), silver };
}
