import type { Host } from '../base/host.ts';
import { ClientSchema } from '../client/client-schema.ts';
import { openLink } from '../client/link/link.ts';
import type { Token } from '../client/link/token-keeper.ts';
import { deleteWithCascades } from '../client/transactions/children.ts';
import type { Transactor } from '../client/transactions/transactor.ts';
import type { Cells } from '../schema/cell.ts';
import type { TableModel } from '../schema/model.ts';
import type { Store } from '../storage/store.ts';

/** A node's own client, for what only a transaction can do. It connects when it is first needed. */
export class InnerClient {
  private readonly host: Host;
  private readonly url: string;
  private readonly token: Token | undefined;
  private readonly store: Store;
  private opening: Promise<Transactor> | undefined = undefined;
  private isClosed: boolean = false;

  constructor(host: Host, url: string, token: Token | undefined, store: Store) {
    this.host = host;
    this.url = url;
    this.token = token;
    this.store = store;
  }

  /** Deletes the row, with its entries and all that cascades from it, unless it has been written since `stamp`. */
  async deleteUnchanged({ index }: TableModel, key: Cells, stamp: number): Promise<void> {
    const transactor = await this.transactor();
    const table = transactor.link.tables[index];
    const budget = transactor.link.budget(undefined);
    await transactor.write(budget, undefined, async (attempt) => {
      await attempt.reads.load(table, [key], budget);
      const slot = attempt.cache.find(table, key)!;
      if (slot.stamp === stamp) await deleteWithCascades(attempt, [slot], budget);
    });
  }

  /** Its link has the node's version of the schema, or a later one. */
  async transactor(): Promise<Transactor> {
    const transactor = await (this.opening ??= this.open());
    const { link } = transactor;
    while (link.version < this.store.schema.version) await link.refreshMap(link.budget(undefined));
    return transactor;
  }

  close(): void {
    this.isClosed = true;
    this.opening?.then(({ link }) => link.close()).catch(() => undefined);
  }

  private async open(): Promise<Transactor> {
    try {
      const link = await openLink(this.host, [this.url], { token: this.token });
      if (this.isClosed) link.close();
      return new ClientSchema(link, undefined).transactor;
    } catch (error) {
      this.opening = undefined;
      throw error;
    }
  }
}
