import { GridError, messageOf } from '../../base/errors.ts';
import type { Cancel, Clock, Host, Socket, SocketEvents } from '../../base/host.ts';
import type { ClusterMap } from '../../wire/cluster-map.ts';
import { decode, encode } from '../../wire/codec.ts';
import type { Greeting, Hello } from '../../wire/requests.ts';
import { type Token, TokenKeeper } from './token-keeper.ts';

// Patience is counted in short timers, so time for which this process was blocked is not held against the node.
const PATIENCE_STEP_MS = 250;

/** With a keeper, each socket's token comes from that. */
export type ClientHello = Hello & { readonly keeper?: TokenKeeper };

export function credentialsOf(token: Token | undefined, clock: Clock): Pick<ClientHello, 'token' | 'keeper'> {
  return typeof token === 'function'
    ? { token: null, keeper: new TokenKeeper(token, clock) }
    : { token: token ?? null };
}

/** What another client of the same holder would be given. */
export function tokenOf({ token, keeper }: ClientHello): Token | undefined {
  return keeper?.source ?? token ?? undefined;
}

export function hasToken(hello: ClientHello): boolean {
  return tokenOf(hello) !== undefined;
}

export interface Greeted {
  readonly socket: Socket;
  readonly node: string;
  readonly map: ClusterMap;
  /** Hands the socket's further events to `events`. The other choice is to close it. */
  attach(events: SocketEvents): void;
}

export interface Setback {
  /** Not retryable if the node turned this client away for good. */
  readonly error: GridError;
  /** Why: no word came, the node answered with a failure, or the socket closed. */
  readonly kind: 'silence' | 'answer' | 'closed';
}

export interface HandshakeEvents {
  greeted(greeted: Greeted): void;
  failed(setback: Setback): void;
}

export function setback(kind: Setback['kind'], message: string): Setback {
  return { kind, error: new GridError('UNAVAILABLE', message) };
}

/** Dials a node and says hello. Exactly one event follows, unless it is cancelled first. */
export function shakeHands(
  host: Host,
  url: string,
  credentials: ClientHello,
  patienceMs: number,
  events: HandshakeEvents,
): Cancel {
  const { keeper, ...hello } = credentials;
  let attached: SocketEvents | undefined;
  let cancelTimer: Cancel;
  let cancelRetry: Cancel | undefined;
  let isOver = false;
  /** The token that was sent, if the keeper gave it, and whether it was got for this very socket. */
  let shown: { readonly token: string; readonly isFresh: boolean } | undefined;
  const socket = host.network.dial(url, {
    opened: () => (keeper ? showToken(keeper) : socket.send(encode(hello))),
    frame: (frame) => (attached ? attached.frame(frame) : answered(frame)),
    closed: (cause) => {
      keeper?.forget(socket);
      if (attached) attached.closed(cause);
      else fail(setback('closed', cause.refused ? `nothing listens at ${url}` : `${url}: ${cause.detail}`));
    },
  });
  wait(patienceMs);
  return cancel;

  function showToken(from: TokenKeeper): void {
    const show = (token: string, isFresh: boolean): void => {
      shown = { token, isFresh };
      socket.send(encode({ ...hello, token }));
    };
    if (from.current !== undefined) return show(from.current, false);
    from.fetch().then(
      (token) => isOver || show(token, true),
      (error: GridError) => isOver || fail({ kind: 'closed', error }),
    );
  }

  function wait(leftMs: number): void {
    const silent = keeper?.isFetching && shown === undefined ? 'the token function' : url;
    if (leftMs <= 0) return fail(setback('silence', `${silent} did not answer`));
    cancelTimer = host.clock.after(Math.min(leftMs, PATIENCE_STEP_MS), () => wait(leftMs - PATIENCE_STEP_MS));
  }

  function answered(frame: Uint8Array): void {
    let greeting: { node: string; map: ClusterMap };
    try {
      greeting = readGreeting(frame, url);
    } catch (error) {
      if (error instanceof GridError) return turnedAway(error);
      return fail(setback('closed', `${url} is not a firngrid node (${messageOf(error)})`));
    }
    cancelTimer();
    const kept = shown === undefined ? socket : keeper!.keep(socket, shown.token);
    events.greeted({ socket: kept, ...greeting, attach: (later) => void (attached = later) });
  }

  /** A token that has been kept for a while may just have expired, so only a fresh one's refusal is final. */
  function turnedAway(error: GridError): void {
    const refused = error.code === 'UNAUTHORIZED' ? shown : undefined;
    if (refused !== undefined) keeper!.turnedAway(refused.token);
    if (refused === undefined || refused.isFresh) return fail({ kind: 'answer', error });
    cancel();
    cancelRetry = shakeHands(host, url, credentials, patienceMs, events);
  }

  function fail(cause: Setback): void {
    cancel();
    events.failed(cause);
  }

  function cancel(): void {
    isOver = true;
    cancelRetry?.();
    cancelTimer();
    socket.close();
  }
}

function readGreeting(frame: Uint8Array, url: string): { node: string; map: ClusterMap } {
  const greeting = decode(frame) as Greeting;
  if ('failure' in greeting) throw new GridError(greeting.failure[0], `${url}: ${greeting.failure[1]}`);
  if (typeof greeting.node !== 'string' || !Array.isArray(greeting.map.members)) throw new Error('no greeting');
  return { node: greeting.node, map: greeting.map };
}
