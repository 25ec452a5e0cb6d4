import { GridError } from '../base/errors.ts';
import type { SchemaModel, TableModel } from '../schema/model.ts';

/** Each includes those before it. */
export const LEVELS = ['read', 'write', 'admin'] as const;
export type Level = (typeof LEVELS)[number];

/** Stands for every table or procedure, those added later too. No user's name can be this. */
const EVERY = '*';

/** What a token allows. */
export type Grant = { readonly [L in Level]?: readonly string[] } & {
  /** Procedures and jobs. */
  readonly call?: readonly string[];
  /** Status and metrics, which show the size of every table and no row. */
  readonly monitor?: boolean;
};

/** A table, or the name of one that is yet to be made. */
type Guarded = Pick<TableModel, 'name'> & Partial<Pick<TableModel, 'origin' | 'formerNames' | 'standing'>>;

/** What one session may do. Each `require` method throws UNAUTHORIZED, naming the right that is missing. */
export class Rights {
  /** Of the cluster's secret, and of everyone where there is none. */
  static readonly ALL: Rights = new Rights({ admin: [EVERY] }, undefined);

  /** Keeps one holder's receipts, idempotency keys and transaction ids apart from all others'. Undefined for `ALL`. */
  readonly holder: string | undefined;
  /** Admin of every table, and so of the cluster. */
  readonly isAdmin: boolean;
  private readonly grant: Grant;
  /** A position in `LEVELS`, by table name. */
  private readonly ranks: Map<string, number> = new Map();
  private readonly leastRank: number;

  constructor(grant: Grant, holder: string | undefined) {
    this.grant = grant;
    this.holder = holder;
    LEVELS.forEach((level, rank) => grant[level]?.forEach((name) => this.ranks.set(name, rank)));
    this.leastRank = this.ranks.get(EVERY) ?? -1;
    this.isAdmin = this.leastRank === LEVELS.indexOf('admin');
  }

  get readsEverything(): boolean {
    return this.leastRank >= 0;
  }

  /**
   * A hidden table counts as the table that it serves; one that serves none is for the cluster's admins. A right on a
   * table's former name holds until another table takes that name.
   */
  may(level: Level, table: Guarded): boolean {
    const { name, formerNames, standing } = table.origin?.table ?? table;
    if (name.startsWith('.') && standing !== 'dropped') return this.isAdmin;
    const rank = LEVELS.indexOf(level);
    if (this.leastRank >= rank || (this.ranks.get(name) ?? -1) >= rank) return true;
    return formerNames?.some((former) => (this.ranks.get(former) ?? -1) >= rank) === true;
  }

  requireOn(level: Level, table: Guarded): void {
    if (this.may(level, table)) return;
    const { name } = table.origin?.table ?? table;
    if (name.startsWith('.')) this.requireAdmin("use the cluster's own records");
    throw lacking(`the ${level} right on ${name}`);
  }

  /** `positions` are in `schema.stored`, as a compiled plan's `tables.all` are. */
  requireEach(level: Level, { stored }: SchemaModel, positions: readonly number[]): void {
    for (const position of positions) {
      if (!Number.isInteger(position) || stored[position] === undefined)
        throw new GridError('INVALID_QUERY', 'the request is malformed, in its tables');
      this.requireOn(level, stored[position]);
    }
  }

  /** `deed` completes "needed to". */
  requireSome(level: Level, deed: string): void {
    const isGranted = LEVELS.slice(LEVELS.indexOf(level)).some((each) => this.grant[each]?.length);
    if (!isGranted) throw lacking(`the ${level} right on any table, which is needed to ${deed}`);
  }

  /** `deed` completes "needed to". */
  requireAdmin(deed: string): void {
    if (!this.isAdmin) throw lacking(`the admin right on every table, which is needed to ${deed}`);
  }

  /** A procedure or job is the operator's own code, so it then runs with all rights. */
  requireCall(name: string): void {
    const { call = [] } = this.grant;
    if (!this.isAdmin && !call.includes(EVERY) && !call.includes(name))
      throw lacking(`the right to call ${JSON.stringify(name)}`);
  }

  /** Whoever may read every table may see their sizes too. */
  requireMonitor(): void {
    if (!this.readsEverything && this.grant.monitor !== true)
      throw lacking('the monitor right, which is needed to see status and metrics');
  }

  equals(other: Rights): boolean {
    return this.holder === other.holder && JSON.stringify(this.grant) === JSON.stringify(other.grant);
  }
}

function lacking(right: string): GridError {
  return new GridError('UNAUTHORIZED', `the token lacks ${right}`);
}

/** What a secret or a token was admitted with. */
export interface Pass {
  readonly rights: Rights;
  /** Why it no longer holds, once it has expired or its secret has been withdrawn. Cheap enough for every frame. */
  lapse(): string | undefined;
}

/** The one check behind every door of a cluster that has a secret. */
export interface Access {
  /** What this node shows its peers. It changes when the secret is rotated. */
  readonly secret: () => string;
  /** Throws UNAUTHORIZED, with a message that repeats nothing of the token. */
  admit(token: string | null): Pass;
}
