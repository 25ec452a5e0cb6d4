import type { CallOptions, UntypedRow } from '../../../src/client/api.ts';
import { LEAST_FACTS } from '../../../src/engine/memos.ts';
import { dimension, fact, t } from '../../../src/schema/index.ts';
import { checkTotals, type Totals } from '../../checkers/totals.ts';
import type { Dice } from '../../world/dice.ts';
import type { Stage } from '../feature.ts';
import { type Caller, type Job, loading, type Play, type Race, type Tables } from './play.ts';
import { sum, type SurveyName, SURVEYS } from './surveys.ts';

/** Cash is kept in wallets, gold in banks, and silver in both and in pockets. */
type Currency = keyof Totals;

interface Holder {
  readonly table: 'bank' | 'wallet' | 'pocket';
  readonly id: number;
}

const START = 10;
const FIRST_IDLE_ID = 100;

/** Money moves between rows in different partitions, and every read must find all of it. */
export class Transfers implements Play {
  readonly tables: Play['tables'];
  private readonly dice: Dice;
  private readonly banks: readonly number[];
  /** The first of them, one for each bank, stay open and with their bank, so that joins reach every bank. */
  private readonly wallets: readonly number[];
  /** Wallets that never change, so that reads rest and scans take several pieces. */
  private readonly idle: number;
  /** Worthless facts in one partition, just enough for an aggregate to rewind the banks that they refer to. */
  private readonly coins: number;
  private readonly totals: Required<Totals>;

  constructor({ dice, world }: Stage) {
    this.dice = dice;
    this.banks = [...Array(dice.int(2, 3)).keys()];
    this.wallets = [...Array(this.banks.length + dice.int(1, 4)).keys()];
    this.idle = dice.chance(0.04) ? dice.int(1500, 4000) : 0;
    if (this.idle > 0) world.reach('money moves in a large table');
    this.coins = dice.chance(0.3) ? LEAST_FACTS : 0;
    const [inBanks, inWallets] = [START * this.banks.length, START * this.wallets.length];
    this.totals = { cash: inWallets + this.idle, gold: inBanks, silver: inBanks + inWallets };
    this.tables = {
      bank: dimension({ columns: { id: t.int(), gold: t.int(), silver: t.int() }, key: ['id'] }),
      wallet: fact({
        columns: { id: t.int(), bankId: t.int(), cash: t.int(), silver: t.int() },
        key: ['id'],
        references: { bank: { to: 'bank', by: ['bankId'], inverse: 'wallets' } },
        checks: { covered: { cash: { gte: 0 } } },
        indexes: dice.some([['cash'], ['bankId']] as const, 0.4),
      }),
      coin: fact({
        columns: { chest: t.int(), no: t.int(), bankId: t.int() },
        key: ['chest', 'no'],
        partitionBy: ['chest'],
        references: { bank: { to: 'bank', by: ['bankId'] } },
      }),
      pocket: fact({
        columns: { walletId: t.int(), no: t.int(), silver: t.int() },
        key: ['walletId', 'no'],
        partitionBy: ['walletId'],
        references: { wallet: { to: 'wallet', by: ['walletId'], inverse: 'pockets', onDelete: 'cascade' } },
      }),
    };
  }

  load(): Job {
    return loading(async ({ tables, options }) => {
      const wallet = (id: number, cash: number, silver: number): object => ({ ...this.emptyWallet(id), cash, silver });
      const wallets = Array.from({ length: this.idle }, (_, at) => wallet(FIRST_IDLE_ID + at, 1, 0));
      for (const id of this.wallets) wallets.splice(this.dice.int(0, wallets.length), 0, wallet(id, START, START));
      const banks = this.banks.map((id) => ({ id, gold: START, silver: START }));
      await tables.bank.insertMany(banks, options);
      await tables.wallet.insertMany(wallets, options);
      const coins = Array.from({ length: this.coins }, (_, no) => ({ chest: 0, no, bankId: no % banks.length }));
      await tables.coin.insertMany(coins, options);
    });
  }

  drawRace(): Race {
    const { dice } = this;
    const countsCoins = this.coins > 0 && dice.chance(0.5);
    const currency = countsCoins ? 'gold' : dice.pick<Currency>(['cash', 'cash', 'gold', 'silver', 'silver']);
    const [hot, ...others] = dice.shuffled(this.holdersOf(currency));
    const transaction = (): Job =>
      this.transfer(currency, ...(dice.shuffled([hot, dice.pick(others)]) as [Holder, Holder]));
    const loose = (): number => dice.pick(this.wallets.slice(this.banks.length));
    return {
      transaction,
      rival: () =>
        dice.pick([transaction, transaction, transaction, () => this.close(loose()), () => this.rehome(loose())])(),
      witness: () => this.survey(countsCoins ? 'a get and an aggregate of coins' : dice.pick(this.surveysOf(currency))),
    };
  }

  audit(): Job[] {
    return [this.survey('joined find')];
  }

  private holdersOf(currency: Currency): Holder[] {
    const wallets = this.wallets.map((id): Holder => ({ table: 'wallet', id }));
    const banks = this.banks.map((id): Holder => ({ table: 'bank', id }));
    const pockets = this.wallets.slice(-2).map((id): Holder => ({ table: 'pocket', id }));
    return { cash: wallets, gold: banks, silver: [...wallets, ...banks, ...pockets] }[currency];
  }

  private emptyWallet(id: number): UntypedRow {
    return { id, bankId: id % this.banks.length, cash: 0, silver: 0 };
  }

  private transfer(currency: Currency, from: Holder, to: Holder): Job {
    const amount = this.dice.int(1, 6);
    const survey = this.dice.chance(0.25) ? this.dice.pick(this.surveysOf(currency)) : undefined;
    return {
      text: `move ${amount} ${currency} from ${from.table} ${from.id} to ${to.table} ${to.id}, ${survey ?? 'by key'}`,
      writes: true,
      earns: ['CHECK_FAILED'],
      run: (caller) =>
        caller.transact(async (tables) => {
          await this.pay(tables, from, currency, -amount);
          await caller.dally();
          if (survey !== undefined) await this.count(survey, tables, caller, {}, { [currency]: amount });
          await this.pay(tables, to, currency, amount);
        }),
    };
  }

  /** Opens the wallet or the pocket if it must. */
  private async pay(tables: Tables, { table, id }: Holder, currency: Currency, amount: number): Promise<unknown> {
    const update = { [currency]: { increment: amount } };
    if (table === 'bank') return tables.bank.update(id, update);
    const wallet = await tables.wallet.get(id);
    if (table === 'wallet') {
      const row = wallet ?? this.emptyWallet(id);
      return tables.wallet.put({ ...row, [currency]: (row[currency] as number) + amount });
    }
    if (wallet === undefined) await tables.wallet.insert(this.emptyWallet(id));
    return tables.pocket.upsert({ walletId: id, no: Math.abs(amount) % 2, silver: amount }, { update });
  }

  private close(id: number): Job {
    const heir = this.dice.pick(this.banks);
    return {
      text: `close wallet ${id} in favour of wallet ${heir}`,
      writes: true,
      run: (caller) =>
        caller.transact(async ({ wallet }) => {
          const closed = await wallet.get(id, { with: { pockets: true } });
          if (closed === undefined) return;
          await caller.dally();
          await wallet.delete(id);
          const silver = sum([closed, ...(closed.pockets as UntypedRow[])], 'silver');
          await wallet.update(heir, { cash: { increment: closed.cash }, silver: { increment: silver } });
        }),
    };
  }

  private rehome(id: number): Job {
    const bankId = this.dice.pick(this.banks);
    return {
      text: `give wallet ${id} to bank ${bankId}`,
      writes: true,
      earns: ['NOT_FOUND'],
      run: ({ tables, options }) => tables.wallet.update(id, { bankId }, options),
    };
  }

  private surveysOf(currency: Currency): SurveyName[] {
    return (Object.keys(SURVEYS) as SurveyName[]).filter((name) => SURVEYS[name].sees.includes(currency));
  }

  private survey(name: SurveyName): Job {
    const isTransaction = SURVEYS[name].takesSteps === true || this.dice.chance(0.1);
    return {
      text: `count the money by ${name}${isTransaction ? ' in a transaction' : ''}`,
      writes: false,
      isStepwise: name.includes('scan'),
      run: (caller) =>
        isTransaction
          ? caller.transact((tables) => this.count(name, tables, caller, {}, {}))
          : this.count(name, caller.tables, caller, caller.options, {}),
    };
  }

  /** `inHand` is what the transaction has taken from one row and not yet given to another. */
  private async count(
    name: SurveyName,
    tables: Tables,
    caller: Caller,
    options: CallOptions,
    inHand: Totals,
  ): Promise<void> {
    const ids = [...this.wallets, ...Array.from({ length: this.idle }, (_, at) => FIRST_IDLE_ID + at)];
    const found = await SURVEYS[name].count(tables, { caller, options, ids });
    checkTotals(name, found, inHand, this.totals);
  }
}
