import { GridError, messageOf } from '../../base/errors.ts';
import type { Cancel, Clock, Socket } from '../../base/host.ts';
import { claimsOf, holderOf, renewalFrame } from '../../wire/token.ts';

/** The cluster's secret or a token, or what gives a fresh one whenever it is called. */
export type Token = string | (() => string | Promise<string>);

const SOONEST_RENEWAL_MS = 100;
/** For a token that looks expired to this clock, though the nodes still take it. */
const SKEWED_RENEWAL_MS = 1000;
/** Also keeps delays within what a timer can count. */
const LATEST_RENEWAL_MS = 24 * 3_600_000;
/** A source that has not answered by then is asked again. */
const SOURCE_PATIENCE_MS = 10_000;

/** Gets a client's tokens from its function, and renews those of its open sockets before they expire. */
export class TokenKeeper {
  /** Undefined until the first has come, and after a node has turned it away. */
  current: string | undefined = undefined;
  readonly source: Exclude<Token, string>;
  private readonly clock: Clock;
  private readonly sockets: Set<Socket> = new Set();
  private holder: string | undefined = undefined;
  private expiresAt: number = Infinity;
  private fetching: { readonly since: number; readonly token: Promise<string> } | undefined = undefined;
  /** Set only while there are sockets, so a closed client leaves no timer. */
  private cancelRenewal: Cancel | undefined = undefined;

  constructor(source: Exclude<Token, string>, clock: Clock) {
    this.source = source;
    this.clock = clock;
  }

  get isFetching(): boolean {
    return this.fetching !== undefined;
  }

  /** Callers at the same time share one call of the function. Rejects with a GridError. */
  fetch(): Promise<string> {
    const since = this.clock.monotonic();
    if (this.fetching === undefined || since - this.fetching.since >= SOURCE_PATIENCE_MS) {
      const token: Promise<string> = this.ask().finally(() => {
        if (this.fetching?.token === token) this.fetching = undefined;
      });
      this.fetching = { since, token };
    }
    return this.fetching.token;
  }

  turnedAway(token: string): void {
    if (this.current === token) this.current = undefined;
  }

  /** Keeps a socket that was admitted with `token` supplied, until it is forgotten or closed through the result. */
  keep(socket: Socket, token: string): Socket {
    this.sockets.add(socket);
    if (this.current !== undefined && this.current !== token) socket.send(renewalFrame(this.current));
    if (this.cancelRenewal === undefined) this.schedule();
    return {
      send: (frame) => socket.send(frame),
      get backlogBytes(): number {
        return socket.backlogBytes;
      },
      close: () => {
        this.forget(socket);
        socket.close();
      },
    };
  }

  forget(socket: Socket): void {
    if (this.sockets.delete(socket) && this.sockets.size === 0) this.schedule();
  }

  private async ask(): Promise<string> {
    let token: unknown;
    try {
      token = await this.source();
    } catch (error) {
      throw new GridError('UNAVAILABLE', `the token function failed: ${messageOf(error)}`, { cause: error });
    }
    if (typeof token !== 'string') throw new GridError('UNAUTHORIZED', 'the token function must give text');
    const claims = claimsOf(token);
    const holder = claims === undefined ? '' : holderOf(claims);
    // Receipts are kept by holder, so under another one a write that is tried again could apply twice.
    if (holder !== (this.holder ??= holder)) {
      const remedy = "give each of a client's tokens the same name, or connect again";
      throw new GridError('UNAUTHORIZED', `the token function gave a token of another holder; ${remedy}`);
    }
    if (token !== this.current) for (const socket of this.sockets) socket.send(renewalFrame(token));
    this.current = token;
    this.expiresAt = (claims?.exp ?? Infinity) * 1000;
    this.schedule();
    return token;
  }

  /** At half of the time that is left, again and again, so a source that fails has several chances. */
  private schedule(): void {
    this.cancelRenewal?.();
    this.cancelRenewal = undefined;
    if (this.sockets.size === 0 || this.expiresAt === Infinity) return;
    const leftMs = this.expiresAt - this.clock.now();
    const delayMs = leftMs <= 0 ? SKEWED_RENEWAL_MS : Math.max(Math.ceil(leftMs / 2), SOONEST_RENEWAL_MS);
    this.cancelRenewal = this.clock.after(Math.min(delayMs, LATEST_RENEWAL_MS), () => {
      this.schedule();
      // If none succeeds, the nodes close the sockets, and the next dial reports why.
      this.fetch().catch(() => undefined);
    });
  }
}
