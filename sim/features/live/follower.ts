import { isDeepStrictEqual } from 'node:util';
import { GridError } from '../../../src/base/errors.ts';
import type { ChangeFeed, RowChange } from '../../../src/client/api.ts';
import { RECOVERY_MS } from '../../audit.ts';
import { append } from '../../checkers/append.ts';
import type { Row, Table } from '../../workload/tables.ts';
import type { SimCluster } from '../../world/cluster.ts';
import { oneLine } from '../../world/describe-frame.ts';
import type { Dice } from '../../world/dice.ts';
import { Violation } from '../../world/violation.ts';
import { keyText, type Shown } from './queries.ts';
import type { Written } from './timeline.ts';

const SPELL_TIMEOUT_MS = 1500;

type Fed = Pick<Written, 'table' | 'key' | 'row'>;
type Feed = ChangeFeed<RowChange<string, Shown, unknown>>;

/** Reads the change feed in spells, as an app that keeps its cursor and is often restarted. */
export class Follower {
  readonly changes: Fed[] = [];
  isReading: boolean = false;
  private readonly cluster: SimCluster;
  private readonly dice: Dice;
  private readonly tables: readonly Table[];
  private cursor: string | undefined = undefined;

  constructor(cluster: SimCluster, dice: Dice, tables: readonly Table[]) {
    this.cluster = cluster;
    this.dice = dice;
    this.tables = tables;
  }

  async start(): Promise<void> {
    const feed = this.cluster.clients[0].grid.changes({ timeoutMs: RECOVERY_MS });
    await feed.ready;
    this.cursor = feed.cursor;
  }

  /** It stops after `durationMs`, or at any change if it `mayBreakOff`. */
  async read(durationMs: number, mayBreakOff: boolean): Promise<void> {
    const { cluster, dice, tables } = this;
    if (this.isReading) return;
    this.isReading = true;
    const { process, grid } = dice.pick(cluster.clients);
    const options = { tables: tables.map(({ name }) => name), after: this.cursor, timeoutMs: SPELL_TIMEOUT_MS };
    const feed = await new Promise<Feed>((resolve) => process.run(() => resolve(grid.changes(options))));
    void cluster.world.sleep(durationMs).then(() => feed.close());
    try {
      for await (const { table: name, key, row, cursor } of feed) {
        const table = tables.find((each) => each.name === name)!;
        const cells = typeof key === 'object' ? (key as Shown) : { [table.key[0]]: key };
        this.changes.push({ table, key: keyText(table.key, cells), row: row as Row | undefined });
        this.cursor = cursor;
        if (mayBreakOff && dice.chance(0.05)) break;
      }
      if (dice.chance(0.5)) this.cursor = feed.cursor ?? this.cursor;
    } catch (error) {
      if (!(error instanceof GridError && error.code === 'UNAVAILABLE')) {
        cluster.world.scheduler.fail(new Violation('live', `the change feed failed: ${(error as Error).stack}`));
      }
    }
    this.isReading = false;
  }

  /** Undefined if each key has had just the changes that were logged, in their order. */
  differenceFrom(logged: readonly Written[]): Violation | undefined {
    const [fed, wanted] = [this.changes, logged].map((changes) => {
      const byKey = new Map<string, (Row | undefined)[]>();
      for (const { table, key, row } of changes) append(byKey, `${table.name} ${key}`, row);
      return byKey;
    });
    const key = [...fed.keys(), ...wanted.keys()].find((name) => !isDeepStrictEqual(fed.get(name), wanted.get(name)));
    if (key === undefined) return undefined;
    return new Violation(
      'live',
      `for ${key} the feed gave ${oneLine(fed.get(key))}\n  and not ${oneLine(wanted.get(key))}`,
    );
  }
}
