import { Random } from './random.ts';

export const ACCOUNTS_IN_A_BRANCH = 100;
export const OPENING_BALANCE = 1000;
const BRANCHES = 1000;
const LARGEST_AMOUNT = 100;

export interface AccountKey {
  readonly branch: number;
  readonly no: number;
}

export interface Transfer {
  readonly from: AccountKey;
  readonly to: AccountKey;
  readonly amount: number;
}

export interface Bank {
  /** Reads both accounts and, if the first has the amount, writes both. Serializable, and repeated on a conflict. */
  transfer(transfer: Transfer): Promise<unknown>;
  balance(account: AccountKey): Promise<number>;
  total(): Promise<number>;
}

export function branchesAt(scale: number): number {
  return Math.max(10, Math.round(BRANCHES * scale));
}

/** Draws transfers between two accounts, whose branches `pair` picks. */
export function transfers(seed: number, pair: (random: Random) => readonly [number, number]): () => Transfer {
  const random = new Random(seed, 0, 0);
  return () => {
    const [from, to] = pair(random);
    const no = random.upTo(ACCOUNTS_IN_A_BRANCH);
    const otherNo = ((no - 1 + random.upTo(ACCOUNTS_IN_A_BRANCH - 1)) % ACCOUNTS_IN_A_BRANCH) + 1;
    return { from: { branch: from, no }, to: { branch: to, no: otherNo }, amount: random.upTo(LARGEST_AMOUNT) };
  };
}
