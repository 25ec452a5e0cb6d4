import { GridError, messageOf } from '../../base/errors.ts';
import type { Cancel, Host, Socket, SocketEvents } from '../../base/host.ts';
import type { ClusterMap } from '../../wire/cluster-map.ts';
import { decode, encode } from '../../wire/codec.ts';
import type { Greeting, Hello } from '../../wire/requests.ts';

// Patience is counted in short timers, so time for which this process was blocked is not held against the node.
const PATIENCE_STEP_MS = 250;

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
export function shakeHands(host: Host, url: string, hello: Hello, patienceMs: number, events: HandshakeEvents): Cancel {
  let attached: SocketEvents | undefined;
  let cancelTimer: Cancel;
  const socket = host.network.dial(url, {
    opened: () => socket.send(encode(hello)),
    frame: (frame) => (attached ? attached.frame(frame) : answered(frame)),
    closed: (cause) => {
      if (attached) attached.closed(cause);
      else fail(setback('closed', cause.refused ? `nothing listens at ${url}` : `${url}: ${cause.detail}`));
    },
  });
  wait(patienceMs);
  return cancel;

  function wait(leftMs: number): void {
    if (leftMs <= 0) return fail(setback('silence', `${url} did not answer`));
    cancelTimer = host.clock.after(Math.min(leftMs, PATIENCE_STEP_MS), () => wait(leftMs - PATIENCE_STEP_MS));
  }

  function answered(frame: Uint8Array): void {
    let greeting: { node: string; map: ClusterMap };
    try {
      greeting = readGreeting(frame, url);
    } catch (error) {
      return fail(
        error instanceof GridError
          ? { kind: 'answer', error }
          : setback('closed', `${url} is not a firngrid node (${messageOf(error)})`),
      );
    }
    cancelTimer();
    events.greeted({ socket, ...greeting, attach: (later) => void (attached = later) });
  }

  function fail(cause: Setback): void {
    cancel();
    events.failed(cause);
  }

  function cancel(): void {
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
