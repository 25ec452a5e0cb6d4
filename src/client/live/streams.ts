import type { GridError } from '../../base/errors.ts';
import type { Amendment, Batch, News } from '../../wire/live.ts';
import { generationOf } from '../../wire/moments.ts';
import { failureError } from '../link/call-error.ts';
import type { Link } from '../link/link.ts';
import { Channel, type ChannelEvents } from './channel.ts';
import { Cut } from './cut.ts';
import { type Fed, Stream, type Wanted } from './stream.ts';

/** A client's streams, and the channels that feed them. */
export class Streams implements ChannelEvents {
  readonly cut: Cut = new Cut();
  /** Why a channel last went down. */
  setback: string | undefined = undefined;
  /** Counts the first batches that have been applied. */
  loads: number = 0;
  private readonly link: Link;
  private readonly stirred: () => void;
  private readonly streams: Set<Stream> = new Set();
  private readonly channels: Map<string, Channel> = new Map();
  private generation: number = 0;
  private leaders: readonly (string | null)[] = [];
  private ids: number = 0;
  private isAskingForMap: boolean = false;

  /** `stirred` is called whenever the cut may be able to advance. */
  constructor(link: Link, stirred: () => void) {
    this.link = link;
    this.stirred = stirred;
  }

  open(wanted: Wanted, fed: Fed): Stream {
    const stream = new Stream(this.ids++, wanted, this.link.map, fed);
    this.streams.add(stream);
    this.place(stream);
    return stream;
  }

  /** For a stream that is loaded. */
  amend(stream: Stream, amendments: readonly Amendment[]): void {
    for (const node of stream.nodes) {
      stream.unamended.add(node!);
      this.channels.get(node!)!.amend(stream, amendments);
    }
  }

  close(stream: Stream): void {
    this.streams.delete(stream);
    for (const node of stream.nodes) if (node !== null) this.channels.get(node)?.remove(stream);
  }

  /** Applies what every node has passed. Returns whether the streams that are loaded now show one moment. */
  advance(floor: number): boolean {
    this.followMap();
    let reach = Infinity;
    for (const { isUp, through } of this.channels.values()) if (isUp && through < reach) reach = through;
    // With no channel up, only a stream that needs none is loaded.
    if (reach === Infinity) reach = Math.max(floor, this.cut.stamp);
    if (reach < this.cut.stamp) return false;
    const isWhole = this.cut.advance(reach);
    for (const channel of this.channels.values()) if (channel.batches.length > 0) this.apply(channel);
    return isWhole;
  }

  /** Asks the nodes that are behind to pass `floor`, and all that has been heard. */
  ask(floor: number): void {
    let wanted = Math.max(floor, this.cut.stamp);
    for (const { batches } of this.channels.values()) for (const batch of batches) wanted = Math.max(wanted, batch[1]);
    wanted = this.cut.firstFrom(wanted);
    for (const channel of this.channels.values()) channel.askThrough(wanted);
  }

  /** Also closes the channels that have no streams. */
  tick(elapsedMs: number): void {
    for (const channel of this.channels.values()) {
      if (channel.streams.size > 0) {
        channel.tick(elapsedMs);
      } else {
        channel.close();
        this.channels.delete(channel.node);
      }
    }
    if (this.streams.size > 0 && this.leaders.includes(null)) this.askForMap();
  }

  heard(channel: Channel, [through, gaps, , failures]: News): void {
    this.link.observe(through);
    this.cut.bar(gaps);
    for (const [stream, failure] of failures) channel.streams.get(stream)?.fed.fail(failureError(failure));
    this.stirred();
  }

  lost(error: GridError): void {
    this.setback = error.message;
    if (!error.retryable) for (const { fed } of this.streams) fed.fail(error);
    this.askForMap();
    this.stirred();
  }

  private apply(channel: Channel): void {
    const later: Batch[] = [];
    for (const batch of channel.batches) {
      const stream = channel.streams.get(batch[0]);
      if (batch[1] > this.cut.stamp) later.push(batch);
      else if (stream?.apply(channel.node, batch) === true) this.loads++;
    }
    channel.batches = later;
  }

  private followMap(): void {
    const { map } = this.link;
    if (generationOf(map) === this.generation) return;
    this.generation = generationOf(map);
    this.leaders = [...new Set(map.partitions.map(({ leader }) => leader))];
    for (const channel of this.channels.values()) channel.close();
    this.channels.clear();
    for (const stream of this.streams) {
      stream.empty();
      stream.fed.stirred(true);
      this.place(stream);
    }
  }

  private place(stream: Stream): void {
    stream.place(this.link.map, this.leaders);
    for (const node of stream.nodes) {
      if (node === null) {
        this.setback = 'a partition has no leader, because every copy of it is gone';
        continue;
      }
      if (!this.channels.has(node)) this.channels.set(node, new Channel(this.link, node, this.generation, this));
      this.channels.get(node)!.add(stream);
    }
  }

  private askForMap(): void {
    if (this.isAskingForMap || this.link.closed) return;
    this.isAskingForMap = true;
    const done = (): void => {
      this.isAskingForMap = false;
      this.stirred();
    };
    this.link.refreshMap(this.link.budget(undefined)).then(done, done);
  }
}
