import type { Grid } from 'firngrid';
import { freePort, scratchDirectory } from '../processes/child.ts';
import { type AccountKey, ACCOUNTS_IN_A_BRANCH, type Bank, OPENING_BALANCE, type Transfer } from '../workload/bank.ts';
import { range } from '../workload/workload.ts';
import { firngrid } from './build.ts';
import { NodeProcess } from './cluster.ts';

const { defineSchema, fact, t } = firngrid;

const schema = defineSchema({
  account: fact({
    columns: { branch: t.int(), no: t.int(), balance: t.int() },
    key: ['branch', 'no'],
    partitionBy: ['branch'],
  }),
});

/** One node that keeps accounts in memory, partitioned by branch. */
export class FirngridBank implements Bank {
  readonly node: NodeProcess;
  private readonly grid: Grid<typeof schema>;

  private constructor(node: NodeProcess, grid: Grid<typeof schema>) {
    this.node = node;
    this.grid = grid;
  }

  static async open(branches: number): Promise<FirngridBank> {
    const node = new NodeProcess(await freePort(), ['--coordinator', scratchDirectory(), '--backups', '0', '--memory']);
    await node.printed(/ready/);
    const grid = await firngrid.connect(node.url, { schema });
    await grid.tables.account.insertMany(
      range(branches).flatMap((branch) =>
        range(ACCOUNTS_IN_A_BRANCH).map((no) => ({ branch: branch + 1, no: no + 1, balance: OPENING_BALANCE })),
      ),
    );
    return new FirngridBank(node, grid);
  }

  transfer({ from, to, amount }: Transfer): Promise<unknown> {
    return this.grid.transaction(async ({ tables: { account } }) => {
      const [payer, payee] = await account.getMany([from, to]);
      if (payer!.balance < amount) return;
      await account.update(from, { balance: payer!.balance - amount });
      await account.update(to, { balance: payee!.balance + amount });
    });
  }

  async balance(account: AccountKey): Promise<number> {
    return (await this.grid.tables.account.get(account))!.balance;
  }

  async total(): Promise<number> {
    const [{ total }] = await this.grid.tables.account.aggregate({ select: { total: { sum: 'balance' } } });
    return total;
  }

  async partitionOf(branch: number): Promise<number> {
    return (await this.grid.locate('account', { branch, no: 1 })).partition;
  }

  async close(): Promise<void> {
    await this.grid.close();
    await this.node.stop();
  }
}
