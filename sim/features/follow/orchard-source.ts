import type { Cells } from '../../../src/schema/cell.ts';
import type { TableModel } from '../../../src/schema/model.ts';
import type { Batch, Snapshot, Source, Stream } from '../../../src/transfer/follow/source.ts';
import type { Dice } from '../../world/dice.ts';
import type { Orchard, TableName } from './orchard.ts';

/** One follower's connection to the made-up database. */
export class OrchardSource implements Source<null> {
  readonly details: null = null;
  hasGivenSnapshot: boolean = false;
  private readonly orchard: Orchard;
  private readonly dice: Dice;
  private readonly tables: readonly TableModel[];
  private readonly nextCommit: () => Promise<void>;

  constructor(orchard: Orchard, dice: Dice, tables: readonly TableModel[], nextCommit: () => Promise<void>) {
    this.orchard = orchard;
    this.dice = dice;
    this.tables = tables;
    this.nextCommit = nextCommit;
  }

  async snapshot(): Promise<Snapshot> {
    const { orchard, dice } = this;
    const { position } = orchard;
    this.hasGivenSnapshot = true;
    return {
      position,
      async *rows({ name }): AsyncGenerator<Cells[]> {
        const rows = dice.shuffled(orchard.states[position][name as TableName]);
        while (rows.length > 0) yield rows.splice(0, dice.int(2, 4));
      },
      close: async () => {},
    };
  }

  async streamAfter(from: number): Promise<Stream> {
    const { orchard, dice, tables } = this;
    let position = from;
    const next = async (): Promise<Batch[]> => {
      while (orchard.position === position) await this.nextCommit();
      const taken = orchard.log.slice(position, position + dice.pick([1, 2, Infinity]));
      return taken.map((logged) => ({
        changes: logged.map((each) => ({ ...each, table: tables.find(({ name }) => name === each.table)! })),
        position: ++position,
      }));
    };
    return { next };
  }
}
