import { GridError } from '../../base/errors.ts';
import type { Params } from '../../plan/plan.ts';
import type { Cells } from '../../schema/cell.ts';
import { analyticsView } from '../../wire/analytics.ts';
import type { ClusterMap } from '../../wire/cluster-map.ts';
import type { AnswerReader, Budget, Statement } from '../cluster-link.ts';
import { Link } from '../link/link.ts';

/** While reads are slow to come, the members are asked for the map this often. */
const MAP_PAUSE_MS = 250;
const MAP_PATIENCE_MS = 2000;
const MAP_SPREAD_MS = 500;

/** Gets reads to the analytics nodes of the cluster that `source` leads to. */
export class AnalyticsLink extends Link {
  private readonly source: Link;
  private mapAskedAt: number = -Infinity;

  constructor(source: Link) {
    super(source.host, [], source.hello, { map: source.map }, { timeoutMs: source.timeoutMs });
    this.source = source;
    this.writeRefusal = 'analytics nodes only read; send writes to a serving node';
  }

  override viewOf(map: ClusterMap): ClusterMap {
    return analyticsView(map);
  }

  /** A bare get would not tell its stamp. */
  override get<T>(
    statement: Statement,
    partition: number,
    key: Cells,
    params: Params,
    read: AnswerReader<T>,
    budget: Budget,
  ): Promise<T> {
    const readOne: AnswerReader<T[]> = (frame, start, end) => [read(frame, start, end)];
    return this.moments.run(statement, budget, async (reads) => {
      const [row] = await reads.getMany(statement, [partition], [key], params, readOne, budget);
      return row;
    });
  }

  /** Fails if no analytics node is ready. */
  override async refreshMap(budget: Budget): Promise<ClusterMap> {
    this.adopt(await this.source.refreshMap(budget));
    if (this.map.members.length === 0 && this.map.analytics?.length) {
      // One may have said that it is ready, and the member that answered have yet to read that.
      await this.source.pause(MAP_SPREAD_MS, budget, 'the analytics nodes are still loading');
      this.adopt(await this.source.refreshMap(budget));
    }
    const { members, analytics = [] } = this.map;
    if (members.length > 0) return this.map;
    const cause =
      analytics.length > 0
        ? 'the analytics nodes are still loading'
        : 'the cluster has no analytics node; start one with firngrid node --role analytics';
    this.dispatcher.failAll(cause);
    throw new GridError('UNAVAILABLE', cause);
  }

  /** The nodes that it knows may all be gone, and then only the members can tell. */
  overdue(): void {
    const now = this.host.clock.monotonic();
    if (now - this.mapAskedAt < MAP_PAUSE_MS) return;
    this.mapAskedAt = now;
    this.refreshMap({ deadline: now + MAP_PATIENCE_MS, signal: undefined }).catch(() => undefined);
  }
}
