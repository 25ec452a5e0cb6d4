import { expect } from 'chai';
import { defineSchema, dimension, fact, type Grid, GridError, t } from '../../src/index.ts';

/** Every feature that a backup has to carry: references, unique values, history, and a key outside the partition. */
export const ledger = defineSchema({
  owner: dimension({
    columns: { id: t.int(), email: t.text(), note: t.text().nullable() },
    key: ['id'],
    unique: { email: ['email'] },
    history: { keep: '30d' },
  }),
  account: fact({
    columns: { id: t.int(), ownerId: t.int(), balance: t.int() },
    key: ['id'],
    references: { owner: { to: 'owner', by: ['ownerId'], inverse: 'accounts' } },
    indexes: [['ownerId']],
  }),
  entry: fact({
    columns: { id: t.text(), accountId: t.int(), amount: t.int() },
    key: ['id'],
    partitionBy: ['accountId'],
    references: { account: { to: 'account', by: ['accountId'], inverse: 'entries' } },
  }),
});

export type Ledger = Grid<typeof ledger>;
type Readable = { [Name in keyof Ledger['tables']]: Pick<Ledger['tables'][Name], 'find'> };

export const OWNERS = 20;

export async function fill({ tables }: Ledger, accounts = 200) {
  const ids = (length: number) => Array.from({ length }, (_, id) => id);
  await tables.owner.insertMany(ids(OWNERS).map((id) => ({ id, email: `öwner${id}@example.com` })));
  await tables.account.insertMany(ids(accounts).map((id) => ({ id, ownerId: id % OWNERS, balance: 0 })));
}

/** Moves money and books both sides, so that balances add up to nothing and each matches its entries. */
export function transfer(grid: Ledger, id: string, from: number, to: number, amount: number) {
  return grid.transaction(async ({ tables: { account, entry } }) => {
    await account.update(from, { balance: { increment: -amount } });
    await account.update(to, { balance: { increment: amount } });
    await entry.insert({ id: `${id}-`, accountId: from, amount: -amount });
    await entry.insert({ id: `${id}+`, accountId: to, amount });
  });
}

/** Keeps making transfers among the first accounts. `done` lists those that have been acknowledged. */
export function keepTransferring(grid: Ledger, writers = 4) {
  const done: string[] = [];
  let begun = 0;
  let isStopped = false;
  const running = Array.from({ length: writers }, async () => {
    while (!isStopped && begun < 100_000) {
      const n = begun++;
      await transfer(grid, `t${n}`, (n * 7) % 100, 100 + ((n * 13) % 100), 1 + (n % 9));
      done.push(`t${n}`);
    }
  });
  const stop = async () => {
    isStopped = true;
    await Promise.all(running);
  };
  return { done, stop };
}

export async function contentsOf({ tables }: { tables: Readable }) {
  return {
    owners: await tables.owner.find({ orderBy: { id: 'asc' } }),
    accounts: await tables.account.find({ orderBy: { id: 'asc' }, with: { owner: true, entries: true } }),
    entries: await tables.entry.find({ orderBy: { id: 'asc' } }),
  };
}

/** Each transfer is there whole or not at all, and these ones are there. */
export function expectOneMoment({ accounts, entries }: Awaited<ReturnType<typeof contentsOf>>, transfers: string[]) {
  for (const { id, balance, entries: own } of accounts) {
    expect(
      own.reduce((sum, { amount }) => sum + amount, 0),
      `account ${id}`,
    ).to.equal(balance);
  }
  const ids = new Set(entries.map(({ id }) => id));
  const begun = new Set([...transfers, ...entries.map(({ id }) => id.slice(0, -1))]);
  expect([...begun].filter((id) => !ids.has(`${id}-`) || !ids.has(`${id}+`))).to.eql([]);
}

export async function failureOf(call: Promise<unknown>): Promise<GridError> {
  const outcome = await call.then(
    () => 'it succeeded',
    (error: unknown) => error,
  );
  expect(outcome).to.be.instanceOf(GridError);
  return outcome as GridError;
}
