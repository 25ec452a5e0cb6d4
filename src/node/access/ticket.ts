import { GridError } from '../../base/errors.ts';
import { TICK_MS } from '../../cluster/timing.ts';
import type { Hello } from '../../wire/requests.ts';
import { type Access, type Pass, Rights } from '../../wire/rights.ts';

/** Nodes read a changed secret at slightly different times, and must not take each other for dead meanwhile. */
const PEER_GRACE_TICKS = 10_000 / TICK_MS;

/** What keeps one socket open, where the cluster has a secret. Its rights never change. */
export class Ticket {
  readonly rights: Rights;
  private readonly access: Access;
  private pass: Pass;
  private graceTicks: number;

  private constructor(access: Access, pass: Pass, graceTicks: number) {
    this.access = access;
    this.pass = pass;
    this.rights = pass.rights;
    this.graceTicks = graceTicks;
  }

  static issue(access: Access, { token, role }: Hello): Ticket | GridError {
    const pass = passFor(access, token);
    if (pass instanceof GridError) return pass;
    if (role === 'client') return new Ticket(access, pass, 0);
    if (pass.rights === Rights.ALL) return new Ticket(access, pass, PEER_GRACE_TICKS);
    return new GridError('UNAUTHORIZED', "a node needs the cluster's secret itself, not a token");
  }

  /** For each of a client's frames. After a renewal with other rights, the client has to dial again. */
  holds(renewal: string | undefined): boolean {
    if (renewal === undefined) return this.pass.lapse() === undefined;
    const pass = passFor(this.access, renewal);
    // A node may not have read a new secret yet, and the earlier token is still good.
    if (pass instanceof GridError) return this.holds(undefined);
    this.pass = pass;
    return pass.rights.equals(this.rights);
  }

  outlastsTick(): boolean {
    return this.holds(undefined) || this.graceTicks-- > 0;
  }
}

function passFor(access: Access, token: string | null): Pass | GridError {
  try {
    return access.admit(token);
  } catch (error) {
    if (error instanceof GridError) return error;
    throw error;
  }
}
