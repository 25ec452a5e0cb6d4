import { GridError, messageOf } from '../../base/errors.ts';
import { formatBytes } from '../../base/format.ts';
import { type Link, openLink } from '../../client/link/link.ts';
import { TICK_MS } from '../../cluster/timing.ts';
import { analyticsEntryOf } from '../../wire/analytics.ts';
import type { ClusterMap } from '../../wire/cluster-map.ts';
import { GridNode } from '../grid-node.ts';
import type { NodeOptions } from '../node-options.ts';
import { AppliedStamps } from './applied-stamps.ts';
import { Follower, type FollowerOwner } from './follower.ts';
import { nextListing } from './listing.ts';
import type { Mirror } from './mirror.ts';

/** A node is offered to readers once it is no further behind than this. */
const READY_LAG_MS = 2000;
const CONNECT_MS = 2000;
/** The longest that it waits for the others to load its share. */
const LEAVING_TICKS = 60_000 / TICK_MS;
const WEIGHING_TICKS = 10;

/** A node that follows the members' logs and answers reads. `start` resolves once readers are sent to it. */
export class AnalyticsNode extends GridNode implements FollowerOwner {
  override readonly stamps: AppliedStamps;
  follower: Follower | undefined = undefined;
  private link: Link | undefined = undefined;
  private isConnecting: boolean = false;
  private lastTrouble: string | undefined = undefined;
  private ticks: number = 0;
  private leavingTicks: number = 0;

  constructor(options: NodeOptions) {
    super({ ...options, disk: undefined, archive: undefined });
    this.stamps = new AppliedStamps(options.host.clock);
  }

  /** Readers are sent to it, and it would answer them. */
  get isReadable(): boolean {
    const { follower, link } = this;
    if (follower?.mirror === undefined || follower.refusal !== undefined) return false;
    return analyticsEntryOf(link!.map, this.id)?.state === 'ready';
  }

  /** It has nothing that the members lack, so it waits only to spare its readers a pause. */
  override beginDrain(): void {
    this.isDraining = true;
    this.keeper.refresh();
  }

  override stop(cause?: Error): void {
    this.follower?.stop();
    super.stop(cause);
  }

  show(mirror: Mirror | undefined): void {
    this.endIncarnation();
    this.incarnation = mirror;
    this.store = mirror?.store;
  }

  progressed(): void {
    const { map, canPropose } = this.keeper;
    if (map === undefined || this.isStopped) return;
    const listed = analyticsEntryOf(map, this.id);
    if (this.isDraining && listed === undefined) return this.stop();
    if (listed?.state === 'ready' && this.starting !== undefined) {
      this.starting.resolve();
      this.starting = undefined;
    }
    if (!canPropose || this.follower === undefined || this.link!.map.epoch !== map.epoch) return;
    const { url, zone = null, pid } = this.options;
    const { isWhole, lagMs } = this.follower;
    const standing = { isLeaving: this.isDraining, isWhole, isCurrent: lagMs < READY_LAG_MS };
    const next = nextListing(map, { id: this.id, url, zone, pid }, standing);
    if (next !== undefined) this.keeper.propose(next);
  }

  /** A node that has been ready outlasts any refusal, as when a secret is being rotated. */
  failed(error: unknown): void {
    if (this.isStopped || (error instanceof GridError && error.retryable)) return;
    if (this.starting !== undefined) return this.fail(error as Error);
    const message = `cannot follow the serving nodes: ${messageOf(error)}`;
    if (message !== this.lastTrouble) this.options.log?.('warn', message);
    this.lastTrouble = message;
  }

  protected override tick(): void {
    super.tick();
    this.follower?.tick();
    if (this.isDraining && (++this.leavingTicks > LEAVING_TICKS || !this.keeper.isFresh)) this.stop();
    if (++this.ticks % WEIGHING_TICKS === 0) this.checkRoom();
  }

  protected override heard(): void {
    const { map } = this.keeper;
    if (this.isStopped) return;
    if (this.link === undefined && map !== undefined) void this.connect(map);
    else if (map !== undefined) this.link!.adopt(map);
    this.follower?.received();
    this.progressed();
  }

  /** It greets the members before it lists itself, so that one with the wrong secret never shows. */
  private async connect({ members, cluster }: ClusterMap): Promise<void> {
    if (this.isConnecting || members.length === 0) return;
    this.isConnecting = true;
    try {
      const urls = members.map(({ url }) => url);
      const link = await openLink(this.host, urls, {
        token: this.options.access?.secret,
        timeoutMs: CONNECT_MS,
      });
      if (this.isStopped || link.map.cluster !== cluster) return link.close();
      this.link = link;
      this.follower = new Follower(this, link);
      this.heard();
    } catch (error) {
      this.failed(error);
    } finally {
      this.isConnecting = false;
    }
  }

  /** It cannot refuse what has been committed, and an older copy is of no use for long. */
  private checkRoom(): void {
    const report = this.follower?.mirror?.memory.report();
    if (report === undefined || report.usedBytes < report.maxBytes) return;
    const cause = `its share of the data takes more than its ${formatBytes(report.maxBytes)} (--max-memory)`;
    this.fail(
      new GridError(
        'OUT_OF_MEMORY',
        `analytics node ${this.id} stopped: ${cause}; give it more, or run more such nodes`,
      ),
    );
  }
}
