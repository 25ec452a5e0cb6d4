import type { Grid } from '../../../src/client/api.ts';
import { defineSchema, dimension, fact, t } from '../../../src/schema/index.ts';
import type { Dice } from '../../world/dice.ts';

const VAULTS = 3;
const FUNDED_PURSES = 6;
const OPENING_BALANCE = 100;
export const TOTAL_BALANCE = FUNDED_PURSES * OPENING_BALANCE;

export const TABLES = {
  vault: dimension({
    columns: { id: t.int(), code: t.int() },
    key: ['id'],
    unique: { code: ['code'] },
    history: { keep: '1d' },
  }),
  purse: fact({
    columns: { id: t.int(), vaultId: t.int(), balance: t.int(), moves: t.int() },
    key: ['id'],
    references: { vault: { to: 'vault', by: ['vaultId'] } },
    history: { keep: '1d' },
  }),
};

type PurseGrid = Grid<ReturnType<typeof defineSchema<typeof TABLES>>>;

/** Writes whose traces show whether a backup is one moment: money only moves, and a purse counts its moves. */
export class Purses {
  /** By purse, the most moves that any acknowledged write has shown. */
  readonly acknowledged: Map<number, number> = new Map();
  private readonly dice: Dice;

  constructor(dice: Dice) {
    this.dice = dice;
  }

  async open(grid: Grid, timeoutMs: number): Promise<void> {
    const { vault, purse } = (grid as unknown as PurseGrid).tables;
    for (let id = 0; id < VAULTS; id++) await vault.insert({ id, code: id }, { timeoutMs });
    const rows = Array.from({ length: FUNDED_PURSES }, (_, id) => ({
      id,
      vaultId: id % VAULTS,
      balance: OPENING_BALANCE,
      moves: 0,
    }));
    await purse.insertMany(rows, { timeoutMs });
  }

  write(untyped: Grid, timeoutMs: number): Promise<unknown> {
    const { dice } = this;
    const grid = untyped as unknown as PurseGrid;
    const { vault, purse } = grid.tables;
    const options = { timeoutMs };
    const spare = dice.int(FUNDED_PURSES, FUNDED_PURSES + 2);
    const vaultId = dice.int(0, VAULTS - 1);
    switch (dice.pick(['move', 'move', 'move', 'recode', 'add', 'drop'])) {
      case 'recode':
        return vault.update(vaultId, { code: dice.int(0, 2 * VAULTS) }, options);
      case 'add':
        return purse.put({ id: spare, vaultId, balance: 0, moves: 0 }, options);
      case 'drop':
        return purse.delete(spare, options);
      default:
        return this.move(grid, timeoutMs);
    }
  }

  private async move(grid: PurseGrid, timeoutMs: number): Promise<void> {
    const [from, to] = this.dice.shuffled([...Array(FUNDED_PURSES).keys()]);
    const amount = this.dice.int(1, 50);
    const moved = await grid.transaction(
      async ({ tables: { purse } }) => [
        await purse.update(from, { balance: { increment: -amount }, moves: { increment: 1 } }),
        await purse.update(to, { balance: { increment: amount }, moves: { increment: 1 } }),
      ],
      { timeoutMs },
    );
    for (const { id, moves } of moved) this.acknowledged.set(id, Math.max(moves, this.acknowledged.get(id) ?? 0));
  }
}
