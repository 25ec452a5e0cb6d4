import type { Socket } from '../base/host.ts';
import { Inbox } from '../cluster/inbox.ts';
import { EpochGate } from '../cluster/map-view.ts';
import { decode } from '../wire/codec.ts';
import { type LiveRequest, ORDER, type Order } from '../wire/live.ts';
import { generationOf } from '../wire/moments.ts';
import type { Rights } from '../wire/rights.ts';
import { Maintainer } from './maintainer.ts';
import { Session } from './session.ts';
import type { Surroundings } from './surroundings.ts';

/** A hidden page's timers hardly run, but it answers a frame, so a silent client is sent one this often. */
const PROMPT_TICKS = 20;
/** A socket can die without closing, and its views would then be kept up for nobody. */
const MOST_SILENT_TICKS = 100;
/** Deltas pile up while something holds the frontier back, so after this long the node starts again. */
const MOST_STUCK_TICKS = 100;

/** One incarnation's live queries. While nobody subscribes it keeps nothing, and no write knows of it. */
export class Live {
  private readonly node: Surroundings;
  private readonly sessions: Set<Session> = new Set();
  private maintainer: Maintainer | undefined = undefined;
  private generation: number = 0;

  constructor(node: Surroundings) {
    this.node = node;
  }

  accept(socket: Socket, rights: Rights): { receive(bytes: Uint8Array): void; closed(): void } {
    const { view, work } = this.node;
    const session = new Session(socket, rights);
    this.sessions.add(session);
    const gate = new EpochGate<LiveRequest>(view, (request) => this.handle(session, request));
    const inbox = new Inbox(work, socket, (bytes) => {
      const request = decodeRequest(bytes);
      // A client sends nothing more until its first request is answered.
      if (request === undefined || gate.parkedCount > 0) session.close();
      else if (!session.isClosed) gate.pass(request[0], request);
    });
    return {
      receive: (bytes) => inbox.add(bytes),
      closed: () => {
        session.isClosed = true;
        inbox.clear();
        gate.close();
        work.add(() => this.forget(session));
      },
    };
  }

  /** Call between writes. Subscribers then hear of those so far before their writer does. */
  publish(): void {
    this.maintainer?.startRound();
  }

  mapChanged(): void {
    if (generationOf(this.node.view.map) !== this.generation) this.restart();
  }

  /** For when rows or links change other than by a write. The clients subscribe again, and catch up by difference. */
  restart(): void {
    for (const session of this.sessions) {
      if (!session.hasAsked) continue;
      session.close();
      this.forget(session);
    }
  }

  tick(): void {
    for (const session of this.sessions) {
      if (++session.silentTicks > MOST_SILENT_TICKS) session.close();
      else if (session.hasAsked && session.silentTicks % PROMPT_TICKS === 0) this.maintainer!.answer(session);
    }
    this.maintainer?.tick();
    if ((this.maintainer?.stuckTicks ?? 0) > MOST_STUCK_TICKS) this.restart();
  }

  private handle(session: Session, [generation, stamp, orders]: LiveRequest): void {
    const { view, stamps, replication } = this.node;
    if (session.isClosed) return;
    const isServing = view.map.schema !== null && replication.linker.isAllLinked;
    if (generation !== generationOf(view.map) || !isServing) return session.close();
    this.generation = generation;
    session.hasAsked = true;
    const maintainer = (this.maintainer ??= new Maintainer(this.node, () => this.restart()));
    stamps.observeClient(stamp);
    session.wanted = Math.max(session.wanted, stamp);
    session.silentTicks = 0;
    for (const order of orders) {
      if (order[0] === ORDER.amend) maintainer.amend(session, order[1], order[2]);
      else maintainer.unsubscribe(session, order[1]);
      if (order[0] === ORDER.open) maintainer.subscribe(session, order);
    }
    maintainer.answer(session);
  }

  private forget(session: Session): void {
    if (!this.sessions.delete(session) || !session.hasAsked) return;
    for (const stream of session.streams.keys()) this.maintainer!.unsubscribe(session, stream);
    for (const other of this.sessions) if (other.hasAsked) return;
    this.maintainer!.stop();
    this.maintainer = undefined;
  }
}

function decodeRequest(bytes: Uint8Array): LiveRequest | undefined {
  try {
    const request = decode(bytes) as LiveRequest;
    const [generation, stamp, orders] = request;
    const isWhole = Number.isSafeInteger(generation) && Number.isSafeInteger(stamp) && Array.isArray(orders);
    return isWhole && orders.every(isOrder) ? request : undefined;
  } catch {
    return undefined;
  }
}

function isOrder(order: Order): boolean {
  if (!Array.isArray(order) || !Number.isSafeInteger(order[1])) return false;
  if (order[0] === ORDER.amend) {
    return Array.isArray(order[2]) && order[2].every((lists) => Array.isArray(lists[1]) && Array.isArray(lists[2]));
  }
  if (order[0] !== ORDER.open) return order[0] === ORDER.close;
  const [, , , params, keyParams] = order;
  return Array.isArray(params) && Array.isArray(keyParams) && new Set(keyParams).size === keyParams.length;
}
