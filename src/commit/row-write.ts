import type { GridError } from '../base/errors.ts';
import { CopyGate } from '../connected/gate.ts';
import type { Home } from '../connected/home.ts';
import type { CompiledPlan } from '../engine/contract.ts';
import { clash, locksOf } from '../partition/locks.ts';
import type { Params } from '../plan/plan.ts';
import type { TableModel } from '../schema/model.ts';
import { type Failure, MUTATE, type Mutation } from '../wire/requests.ts';
import { checkRows } from './check-rows.ts';
import type { WriteContext, WriteRequest } from './context.ts';
import { failureOf } from './failures.ts';
import { refuseFollowedMutation } from './followed.ts';
import { refuseMutation } from './loads/published.ts';
import { resolveReferences } from './references.ts';
import { type Condition, stage } from './stage.ts';
import type { Staged } from './staged.ts';
import { Write } from './write.ts';

const NO_TABLES: readonly number[] = [];

export interface RowWriteRequest extends WriteRequest {
  readonly table: TableModel;
  readonly mutation: Mutation;
  readonly filter: readonly [plan: CompiledPlan, params: Params] | undefined;
}

/** A mutation that is no part of a transaction. */
export class RowWrite extends Write {
  private readonly mutation: Mutation;
  private readonly filter: RowWriteRequest['filter'];
  /** A dimension write keeps this from the moment it claims its rows. */
  private staged: Staged | undefined = undefined;

  constructor(context: WriteContext, home: Home, request: RowWriteRequest) {
    super(context, home, request, request.table.kind === 'dimension');
    this.mutation = request.mutation;
    this.filter = request.filter;
  }

  protected override get storesRows(): boolean {
    return this.mutation[0] !== MUTATE.delete;
  }

  protected prepare(): boolean {
    const { store, replication } = this.context;
    refuseMutation(store, this.leadership.replica.ledger, this.leadership.partition, this.mutation);
    refuseFollowedMutation(store, this.leadership.partition, this.request.client, this.mutation);
    if (!this.isWritable(this.takesTurn, this.filter?.[0].tables.stored ?? NO_TABLES)) return false;
    if (this.claims === undefined) this.staged = this.stageAndCheck();
    else if (!this.claims.isCleared) return false;
    const { staged } = this;
    if (staged === undefined || !resolveReferences(store, replication.holder, this.leadership.partition, staged, this))
      return false;
    if (!this.takesTurn || this.claims !== undefined) return true;
    const claims = this.newClaims();
    claims.claimOverwrites(staged);
    claims.claimDeletes(staged, null, staged);
    return claims.isCleared;
  }

  protected finish(): void {
    const staged = this.staged!;
    this.log(
      this.context.stamps.next(),
      staged,
      staged.returned === undefined ? staged.count : [staged.count, staged.returned],
    );
  }

  protected failureOf(error: GridError): Failure {
    return failureOf(this.context.store.schema, error, this.mutation);
  }

  private stageAndCheck(): Staged | undefined {
    const { store, replication } = this.context;
    const { mutation, filter } = this;
    const condition: Condition | undefined = filter && {
      plan: filter[0],
      params: filter[1],
      gate: new CopyGate(store, replication.holder, filter[0], this),
    };
    const staged = stage(store, this.leadership.partition, mutation, condition);
    if (staged === undefined || (this.leadership.replica.ledger.prepared.size > 0 && this.isLockedOut(staged)))
      return undefined;
    checkRows(this.context, staged);
    return staged;
  }

  private isLockedOut({ tables, count }: Staged): boolean {
    const { schema } = this.context.store;
    const locks = locksOf(
      schema,
      tables.map((staged) => staged.change()),
      [],
    );
    const readsOthers = this.readsOtherRows();
    for (const prepared of this.leadership.replica.ledger.prepared.values()) {
      if (!(readsOthers && prepared.part[0].length > 0) && clash(locks, prepared.locks(schema)) === 0) continue;
      this.awaitLocks(prepared, readsOthers ? 'all' : locks);
      return true;
    }
    return count === 0 && this.awaitsEarlier();
  }

  /** Whether rows of the partition that it does not write decide what it does. */
  private readsOtherRows(): boolean {
    const { mutation, filter } = this;
    if (filter === undefined || (mutation[0] !== MUTATE.update && mutation[0] !== MUTATE.delete)) return false;
    const { parents, children } = filter[0].reach;
    return (
      mutation[2].key === undefined ||
      children.length > 0 ||
      parents.some(({ reference }) => reference.to.kind === 'fact')
    );
  }
}
