import { GridError } from '../../base/errors.ts';
import type { Post } from '../../cluster/peers.ts';
import type { Leadership } from '../../partition/leadership.ts';
import type { Cells } from '../../schema/cell.ts';
import { Viewpoint } from '../../storage/viewpoint.ts';
import type { Failure } from '../../wire/requests.ts';
import { NOT_LEADER, type Serving } from '../serving.ts';
import { afterAllSettled, checkRetention, preparedBy, refuseOthers, snapshotGone } from './obstacles.ts';
import type { Pins } from './pins.ts';

/** Rows of one dimension in one partition, as they were at a stamp that the asker's clock has reached. */
export interface VersionsWanted {
  readonly partition: number;
  readonly table: number;
  readonly keys: Cells[];
  readonly stamp: number;
  /** A loose read cannot tell if a later write was acknowledged before it began, so it takes only the present rows. */
  readonly kind: 'loose' | 'pinned' | 'asOf';
  readonly validating: string | null;
}

export type VersionsFound =
  /** For a row that is absent, the stamp is one since which it has been. */
  | { readonly rows: readonly (Cells | null)[]; readonly stamps: readonly number[] }
  | { readonly failure: Failure }
  | { readonly refusal: string };

interface AskVersions extends VersionsWanted {
  readonly type: 'askVersions';
  readonly id: number;
  readonly term: number;
}

export type VersionMessage =
  AskVersions | { readonly type: 'versions'; readonly id: number; readonly found: VersionsFound };

interface OpenAsk {
  readonly partition: number;
  readonly term: number;
  readonly done: (found: VersionsFound) => void;
}

/** Gets dimension rows from their homes for the reads that no copy will serve, so copies need no old versions. */
export class Versions {
  private readonly node: Serving;
  private readonly pins: Pins;
  private readonly post: Post<VersionMessage>;
  private readonly open: Map<number, OpenAsk> = new Map();
  private asks: number = 0;

  constructor(node: Serving, pins: Pins, post: Post<VersionMessage>) {
    this.node = node;
    this.pins = pins;
    this.post = post;
  }

  /** The partition must have a leader. */
  ask(wanted: VersionsWanted, done: OpenAsk['done']): void {
    const { leader, term } = this.node.view.map.partitions[wanted.partition];
    this.open.set(++this.asks, { partition: wanted.partition, term, done });
    this.post.send(leader!, { type: 'askVersions', id: this.asks, term, ...wanted });
  }

  handle(from: string, message: VersionMessage): void {
    if (message.type === 'versions') return this.close(message.id, message.found);
    const { view, leaderships } = this.node;
    const since = view.members.get(from)?.since;
    const reply = (found: VersionsFound): void => {
      if (view.members.get(from)?.since === since) this.post.send(from, { type: 'versions', id: message.id, found });
    };
    const leadership = leaderships.inTerm(message.partition, message.term);
    if (leadership === undefined) return reply({ refusal: NOT_LEADER });
    const { table, stamp, kind, validating } = message;
    const prepared = preparedBy([leadership], [table], kind === 'loose' ? Infinity : stamp);
    if (prepared.length === 0 || validating !== null) {
      return this.answer(message, leadership, reply, () => validating !== null && refuseOthers(prepared, validating));
    }
    afterAllSettled(prepared, () => this.node.work.add(() => this.answer(message, leadership, reply)));
  }

  mapChanged(): void {
    for (const [id, { partition, term }] of this.open) {
      if (this.node.view.map.partitions[partition].term !== term) this.close(id, { refusal: NOT_LEADER });
    }
  }

  private close(id: number, found: VersionsFound): void {
    const ask = this.open.get(id);
    this.open.delete(id);
    ask?.done(found);
  }

  private answer(ask: AskVersions, leadership: Leadership, reply: OpenAsk['done'], check?: () => unknown): void {
    const { linker } = this.node.replication;
    if (!leadership.isOpen) return reply({ refusal: NOT_LEADER });
    if (!linker.isLinked(ask.partition))
      return linker.hurry(ask.partition, () => this.answer(ask, leadership, reply, check));
    try {
      check?.();
      const found = this.find(ask);
      leadership.afterCommit((committed) => reply(committed ? found : { refusal: NOT_LEADER }));
    } catch (error) {
      if (!(error instanceof GridError)) throw error;
      reply({ failure: [error.code, error.message] });
    }
  }

  private find({ partition, table: index, keys, stamp, kind }: AskVersions): VersionsFound {
    const { store, stamps } = this.node;
    const { table, segments } = store.tables[index];
    const segment = segments[partition];
    const viewpoint = new Viewpoint(store, stamp, kind === 'asOf' ? stamps.next() : stamp);
    if (kind === 'asOf') checkRetention(table, stamp, viewpoint.began);
    const absentSince = Math.max(segment?.lastRemoval ?? 0, segment?.installedAt ?? 0);
    const hasPast = kind === 'asOf' || (kind === 'pinned' && this.pins.covers(stamp));
    for (const key of hasPast ? [] : keys) {
      const slot = segment?.find(key, segment.keyPositions) ?? 0;
      if (slot === 0 ? absentSince <= stamp : viewpoint.shows(segment!, slot)) continue;
      throw kind === 'loose' ? new GridError('CONFLICT', `${table.name} changed during the read`) : snapshotGone();
    }
    const versions = keys.map((key) => viewpoint.row(table, partition, key));
    return {
      rows: versions.map((version) => version?.cells ?? null),
      stamps: versions.map((version) => version?.stamp ?? absentSince),
    };
  }
}
