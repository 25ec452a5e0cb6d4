import { formatBytes } from '../../base/format.ts';
import { LIMITS } from '../../base/limits.ts';
import type { MemoryBudget } from '../../base/memory.ts';
import type { Post } from '../../cluster/peers.ts';
import type { MemoryMessage } from '../../partition/full-nodes.ts';
import type { Replica } from '../../partition/replica.ts';
import type { MemoryReport } from '../../wire/requests.ts';
import type { NodeOptions } from '../node-options.ts';
import type { Serving } from '../serving.ts';
import { Reclaimer } from './reclaimer.ts';
import { weigh, type Weight } from './weight.ts';

const MIB = 1024 * 1024;
const ROUND_TICKS = 10;
/** With less room than this left, the data is weighed at every tick, and not only at each round. */
const NEAR_BYTES = 512 * MIB;
/** A row may take this many times its size in a request. */
const MOST_GROWTH = 8;
/** Writes begin again once this share of the limit is free, so that they do not start and stop with every row. */
const MARGIN = 1 / 64;
const MUCH_RELEASED_BYTES = 8 * MIB;

const UNLIMITED: MemoryBudget = { maxBytes: () => Number.MAX_SAFE_INTEGER };

/** Weighs a node's data, tells every member while it is at its limit, and has unused room given back. */
export class MemoryWatch {
  maxBytes: number = Number.MAX_SAFE_INTEGER;
  private readonly node: Serving;
  private readonly replicas: readonly Replica[];
  private readonly post: Post<MemoryMessage>;
  private readonly budget: MemoryBudget;
  private readonly log: NodeOptions['log'];
  private readonly reclaimer: Reclaimer;
  private weight: Weight = { bytes: 0, freeSlotBytes: 0, keyedBytes: 0 };
  /** The most that the data has taken since the budget last heard of a release. */
  private peakBytes: number = 0;
  private takenBytes: number = 0;
  private neighbours: number = 1;
  private shortage: string | undefined = undefined;
  private lack: string | null = null;
  private ticks: number = 0;

  constructor(
    node: Serving,
    replicas: readonly Replica[],
    post: Post<MemoryMessage>,
    { memory = UNLIMITED, log }: Pick<NodeOptions, 'memory' | 'log'>,
  ) {
    this.node = node;
    this.replicas = replicas;
    this.post = post;
    this.budget = memory;
    this.log = log;
    this.reclaimer = new Reclaimer(node);
  }

  report(): MemoryReport {
    this.check();
    return { usedBytes: this.usedBytes, maxBytes: this.maxBytes, full: this.lack !== null };
  }

  /** A client has sent this much. Between two ticks, that could be far more than there is room for. */
  took(bytes: number): void {
    this.takenBytes += bytes;
    const room = Math.max(this.maxBytes - this.usedBytes, MARGIN * this.maxBytes);
    if (this.lack === null && MOST_GROWTH * this.takenBytes > room) this.check();
  }

  tick(): void {
    const isRound = ++this.ticks % ROUND_TICKS === 0;
    if (isRound) this.shortage = this.budget.shortage?.();
    if (isRound || this.maxBytes - this.usedBytes < NEAR_BYTES) this.check();
    if (!isRound) return;
    if (this.reclaimer.isIdle) this.tellOfRelease();
    this.reclaimer.begin(this.weight, this.lack !== null);
  }

  mapChanged(): void {
    const { view, writes } = this.node;
    const host = hostOf(view.self.url);
    const { members, analytics = [] } = view.forClients;
    const others = [...members, ...analytics].filter(({ id, state }) => id !== view.self.id && state !== 'dropped');
    this.neighbours = 1 + others.filter(({ url }) => hostOf(url) === host).length;

    this.maxBytes = this.budget.maxBytes(this.neighbours);
    writes.fullNodes.mapChanged();
    if (this.lack !== null) this.tellMembers();
  }

  private get usedBytes(): number {
    return this.weight.bytes - this.weight.freeSlotBytes;
  }

  private check(): void {
    const { store, replication, writes, view } = this.node;
    this.weight = weigh(store, replication.holder.guards, this.replicas);
    this.peakBytes = Math.max(this.peakBytes, this.weight.bytes);
    this.takenBytes = 0;
    this.maxBytes = this.budget.maxBytes(this.neighbours);
    writes.fullNodes.lackForKeys =
      this.weight.keyedBytes < LIMITS.idempotencyBytes
        ? undefined
        : `node ${view.self.id} remembers ${formatBytes(LIMITS.idempotencyBytes)} under idempotency keys, which is all that it can until some expire`;
    const isOver = this.usedBytes >= this.maxBytes * (this.lack === null ? 1 : 1 - MARGIN);
    const cause = isOver ? `its data takes all of its ${formatBytes(this.maxBytes)} (--max-memory)` : this.shortage;
    const lack = cause === undefined ? null : `node ${view.self.id} is out of memory: ${cause}`;
    if (lack === this.lack) return;
    this.lack = lack;
    if (lack === null) this.log?.('info', 'there is memory for writes again');
    else this.log?.('warn', `${lack}; it takes only reads and deletes`);
    this.tellMembers();
  }

  private tellMembers(): void {
    const { view, writes } = this.node;
    writes.fullNodes.note(view.self.id, this.lack);
    for (const { id } of view.map.members)
      if (id !== view.self.id) this.post.send(id, { type: 'memory', lack: this.lack });
  }

  private tellOfRelease(): void {
    const { bytes } = this.weight;
    if (this.peakBytes - bytes < Math.max(MUCH_RELEASED_BYTES, bytes / 4)) return;
    this.peakBytes = bytes;
    this.budget.released?.();
  }
}

function hostOf(url: string): string {
  return url.replace(/:\d+\/?$/, '');
}
