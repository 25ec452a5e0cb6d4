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
import { type Safe, safeNow, type Written } from './timeline.ts';

const SPELL_TIMEOUT_MS = 1500;

type Fed = Pick<Written, 'table' | 'key' | 'row'> & { readonly safe: Safe };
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
        this.changes.push({
          table,
          key: keyText(table.key, cells),
          row: row as Row | undefined,
          safe: safeNow(cluster),
        });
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

  /** Undefined if each key has had just the changes that were logged, in their order, and none too soon. */
  differenceFrom(logged: readonly Written[]): Violation | undefined {
    const [fed, written] = [byKey(this.changes), byKey(logged)];
    for (const key of new Set([...fed.keys(), ...written.keys()])) {
      const [given, wanted] = [fed.get(key) ?? [], written.get(key) ?? []];
      const [rows, right] = [given, wanted].map((changes) => changes.map(({ row }) => row));
      if (!isDeepStrictEqual(rows, right)) {
        return new Violation('live', `for ${key} the feed gave ${oneLine(rows)}\n  and not ${oneLine(right)}`);
      }
      const early = wanted.find(({ partition, position }, at) => position >= given[at].safe[partition]);
      if (early)
        return new Violation('live', `the feed gave ${key} as ${oneLine(early.row)} before its backups had it`);
    }
    return undefined;
  }
}

function byKey<Change extends Pick<Written, 'table' | 'key'>>(changes: readonly Change[]): Map<string, Change[]> {
  const grouped = new Map<string, Change[]>();
  for (const change of changes) append(grouped, `${change.table.name} ${change.key}`, change);
  return grouped;
}
