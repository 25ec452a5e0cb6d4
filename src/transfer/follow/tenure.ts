import { GridError } from '../../base/errors.ts';
import { LIMITS } from '../../base/limits.ts';
import type { ClientSchema } from '../../client/client-schema.ts';
import type { Budget } from '../../client/cluster-link.ts';
import type { Link } from '../../client/link/link.ts';
import type { Attempt } from '../../client/transactions/attempt.ts';
import type { Transactor } from '../../client/transactions/transactor.ts';
import { markerIds } from '../../commit/followed.ts';
import { FOLLOWED_ROW, writeMarking } from '../../schema/followed-table.ts';
import type { TableModel } from '../../schema/model.ts';
import { countAll } from './whole-tables.ts';

const FORMAT = 1;
/** Added to a transaction's timeout for each of its rows. */
const MS_PER_ROW = 0.5;

/** What a cluster remembers of the database that it follows. */
export interface Standing<Details> {
  /** The positions of the tables whose rows are the follower's. */
  readonly tables: readonly number[];
  /** Null until a copy is whole. */
  readonly position: number | null;
  /** The source's own. */
  readonly details: Details;
}

interface Setup<Details> extends Omit<Standing<Details>, 'position'> {
  readonly format: number;
  /** As in the markers, but null during a copy. */
  readonly wholeFrom: number | null;
}

/**
 * One follower's hold on a cluster's tables. Whoever took them last has them: the nodes refuse everyone else's writes,
 * so a follower that was presumed dead can do no harm.
 */
export class Tenure<Details> {
  readonly link: Link;
  private readonly transactor: Transactor;
  private readonly owner: string;
  private readonly records: TableModel;

  constructor({ transactor, model }: ClientSchema) {
    const { link } = transactor;
    this.link = link;
    this.transactor = transactor;
    this.owner = (link.hello as { client: string }).client;
    this.records = model.followed;
  }

  budget(rows: number = 0): Budget {
    return this.link.budget({ timeoutMs: Math.min(this.link.timeoutMs + rows * MS_PER_ROW, LIMITS.timeoutMs) });
  }

  transact<Result>(rows: number, work: (attempt: Attempt) => Promise<Result>): Promise<Result> {
    return this.transactor.write(this.budget(rows), undefined, work);
  }

  /** Undefined if the cluster follows nothing. */
  read(): Promise<Standing<Details> | undefined> {
    return this.transact(0, (attempt) => this.standingIn(attempt));
  }

  /** Takes the tables from the last follower. Nothing that it sent can apply afterwards. */
  async takeOver(): Promise<Standing<Details> | undefined> {
    const standing = await this.transact(0, async (attempt) => {
      const found = await this.standingIn(attempt);
      if (found !== undefined) await this.write(attempt, found, found.tables);
      return found;
    });
    if (standing !== undefined) await this.awaitMarkers();
    return standing;
  }

  /** Takes more tables, which must be empty or nothing changes, and stops others reading any until a copy is whole. */
  async reserve(tables: readonly TableModel[], details: Details): Promise<Standing<Details>> {
    const before = await this.read();
    const held = before?.tables ?? [];
    const added = tables.filter(({ index }) => !held.includes(index));
    const reserved = { tables: [...held, ...added.map(({ index }) => index)], position: null, details };
    try {
      await this.refuseRows(added);
    } catch (error) {
      // They may be the rows of another follower, which has begun since.
      await this.transact(0, (attempt) => this.checkHeld(attempt, before === undefined));
      throw error;
    }
    // Rows may arrive until the markers are in place, and they are not the follower's to delete.
    await this.store(before ?? { ...reserved, tables: held }, reserved.tables, before === undefined);
    try {
      await this.refuseRows(added);
    } catch (error) {
      await this.store(held.length === 0 ? undefined : before, held);
      throw error;
    }
    await this.store(reserved);
    return reserved;
  }

  /** Undefined ends the following. */
  async store(
    standing: Standing<Details> | undefined,
    marked: readonly number[] | undefined = standing?.tables,
    isFirst: boolean = false,
  ): Promise<void> {
    await this.transact(0, async (attempt) => {
      await this.checkHeld(attempt, isFirst);
      await this.write(attempt, standing, marked);
    });
    await this.awaitMarkers();
  }

  /** Moves the position in the transaction that stores the changes up to it, which makes them apply once. */
  async advance(attempt: Attempt, from: number, to: number): Promise<void> {
    await attempt.reads.load(this.records, [[FOLLOWED_ROW.position]], attempt.budget);
    if (this.ownerIn(attempt) !== this.owner || this.bodyOf(attempt, FOLLOWED_ROW.position) !== from) throw deposed();
    this.put(attempt, FOLLOWED_ROW.position, JSON.stringify(to));
  }

  /** Ends the following, whoever does it, and makes the tables writable. */
  async release(): Promise<void> {
    await this.transact(0, async (attempt) => {
      if ((await this.standingIn(attempt)) !== undefined) await this.write(attempt, undefined, undefined);
    });
    await this.awaitMarkers();
  }

  private async checkHeld(attempt: Attempt, isFirst: boolean): Promise<void> {
    await this.standingIn(attempt);
    if (this.ownerIn(attempt) !== (isFirst ? undefined : this.owner)) throw deposed();
  }

  private async refuseRows(tables: readonly TableModel[]): Promise<void> {
    for (const table of tables) {
      if ((await countAll(this.link, table, this.budget())) === 0) continue;
      const cause = 'has rows that did not come from following; delete them, or follow into another cluster';
      throw new GridError('PRECONDITION_FAILED', `${table.name} ${cause}`);
    }
  }

  /** A transaction is acknowledged before every partition has applied it, but a read waits for that. */
  private async awaitMarkers(): Promise<void> {
    const keys = markerIds(this.link.map.partitions.length).map((id) => [id]);
    await this.transact(0, async ({ reads, budget }) => reads.load(this.records, keys, budget));
  }

  private async standingIn(attempt: Attempt): Promise<Standing<Details> | undefined> {
    await attempt.reads.load(this.records, [[FOLLOWED_ROW.position], [FOLLOWED_ROW.setup]], attempt.budget);
    const setup = this.bodyOf(attempt, FOLLOWED_ROW.setup) as Setup<Details> | undefined;
    if (setup === undefined) return undefined;
    if (setup.format !== FORMAT) throw new GridError('SCHEMA_MISMATCH', 'another release of firngrid began following');
    const position = this.bodyOf(attempt, FOLLOWED_ROW.position) as number | null;
    return { tables: setup.tables, details: setup.details, position };
  }

  private async write(attempt: Attempt, standing?: Standing<Details>, marked?: readonly number[]): Promise<void> {
    const earlier = this.bodyOf(attempt, FOLLOWED_ROW.setup) as Setup<Details> | undefined;
    const ids = markerIds(this.link.map.partitions.length);
    const all = [...ids, FOLLOWED_ROW.position, FOLLOWED_ROW.setup];
    await attempt.reads.load(
      this.records,
      all.map((id) => [id]),
      attempt.budget,
    );
    for (const id of all) this.put(attempt, id, undefined);
    if (standing === undefined) return;
    const { tables, details, position } = standing;
    const isPartial = position === null && tables.length > 0;
    // The link has heard the stamp of every row that it has copied.
    const wholeFrom = isPartial ? null : earlier === undefined ? 0 : (earlier.wholeFrom ?? this.link.stamp);
    for (const id of ids) this.put(attempt, id, writeMarking({ tables: marked!, wholeFrom: wholeFrom ?? Infinity }));
    this.put(attempt, FOLLOWED_ROW.position, JSON.stringify(position));
    this.put(attempt, FOLLOWED_ROW.setup, JSON.stringify({ format: FORMAT, wholeFrom, tables, details }));
  }

  private put({ cache }: Attempt, id: number, body: string | undefined): void {
    cache.write(cache.find(this.records, [id])!, body === undefined ? undefined : [id, this.owner, body]);
  }

  private ownerIn({ cache }: Attempt): unknown {
    return cache.find(this.records, [FOLLOWED_ROW.position])!.stored?.[1];
  }

  private bodyOf({ cache }: Attempt, id: number): unknown {
    const row = cache.find(this.records, [id])!.stored;
    return row && JSON.parse(row[2] as string);
  }
}

function deposed(): GridError {
  return new GridError('READ_ONLY', 'another follower has taken the tables over, or following was stopped');
}
