import { type ErrorCode, GridError } from '../../base/errors.ts';
import { encodePlain, PlainCopy } from '../../client/code/plain.ts';
import { refuseOrphans } from '../../commit/cascade.ts';
import { checkRows } from '../../commit/check-rows.ts';
import type { WriteRequest } from '../../commit/context.ts';
import { refuseFollowedMutation } from '../../commit/followed.ts';
import { refuseWrite } from '../../commit/loads/published.ts';
import { resolveReferences } from '../../commit/references.ts';
import type { Staged } from '../../commit/staged.ts';
import { Write } from '../../commit/write.ts';
import type { Home } from '../../connected/home.ts';
import type { Prepared } from '../../partition/ledger.ts';
import type { Verdict } from '../../partition/messages.ts';
import { partitionPositions } from '../../plan/keys.ts';
import { type Cells, hasCells } from '../../schema/cell.ts';
import type { SchemaModel } from '../../schema/model.ts';
import { type CallAnswer, CODE_LIMITS, type ProcedureCall } from '../../wire/code.ts';
import { encode } from '../../wire/codec.ts';
import { partitionOf } from '../../wire/hash.ts';
import { type Failure, MUTATE } from '../../wire/requests.ts';
import type { Part } from '../../wire/transactions.ts';
import type { BoundRoutine, Library } from './library.ts';
import { type Caller, ProcedureRun } from './procedure-run.ts';
import { tablesOf } from './procedure-table.ts';
import { failureIn, refusePromise, UNWATCHED } from './routines.ts';

/** The others would tell the client that the call may have been applied, or that it should send it again. */
const KEPT_CODES: readonly ErrorCode[] = [
  'INVALID_ROW',
  'INVALID_QUERY',
  'DUPLICATE_KEY',
  'NOT_FOUND',
  'MISSING_REFERENCE',
  'STILL_REFERENCED',
  'CHECK_FAILED',
  'PRECONDITION_FAILED',
  'CONFLICT',
  'UNAUTHORIZED',
  'LIMIT_EXCEEDED',
];
/** A call that has waited for copies this often asks for a lull, a longer one each time. */
const PATIENT_WAITS = 2;
const LONGEST_LULL_MS = 128;
/** Two calls that have each claimed a row that the other reads would otherwise wait for ever. */
const CLAIMED_WAIT_MS = 100;
const NO_PART: Part = [[], [], [], []];

/** One call of a procedure. Whenever it has to wait, its run is thrown away, so the run that counts is one step. */
export class ProcedureWrite extends Write implements Caller {
  readonly name: string;
  readonly partition: number;
  private readonly library: Library;
  private readonly call: ProcedureCall;
  private staged: Staged | undefined = undefined;
  private answer: Uint8Array | undefined = undefined;
  private claimed: Staged | undefined = undefined;
  private waits: number = 0;
  private lull: object | undefined = undefined;

  constructor(library: Library, home: Home, request: WriteRequest, call: ProcedureCall, takesTurn: boolean) {
    super(library.node.writes, home, request, takesTurn);
    this.library = library;
    this.call = call;
    this.name = call[0];
    this.partition = home.leadership.partition;
  }

  /** Only the run can tell. */
  protected override get storesRows(): boolean {
    return false;
  }

  /** The name is looked up only now, so a repeat gets its receipt even from a node that lacks the module. */
  protected prepare(): boolean {
    this.endLull();
    this.staged = undefined;
    if (this.claims?.obstacle !== undefined) return false;
    const routine = this.library.find('procedure', this.name);
    // A procedure may change its input, and then be run again.
    const [given, input] = new PlainCopy('the input of a procedure', this.call[1]).value as ProcedureCall[1];
    const { table } = routine;
    const key = table.readPartitionKey(given);
    if (partitionOf(key, table.partitionPositions, this.context.store.partitionCount) !== this.partition) {
      this.answer = encode(table.route satisfies CallAnswer);
      return true;
    }
    if (!this.isWritable(this.takesTurn, undefined) || this.claims?.isCleared === false) return false;
    if (this.isLockedOut(key)) return this.waitBriefly();
    const { overruns, clock } = this.library;
    const now = clock.monotonic();
    const restMs = overruns.restMs(this.name, now);
    if (restMs > 0) return this.rest(restMs);
    const run = new ProcedureRun(this.library, this, table, key, now);
    const staged = this.perform(routine, run, overruns.watches(this.name, now) || this.call[2] === true, given, input);
    if (staged === undefined) return run.halted === 'turn' ? this.startAgainInTurn() : this.awaitCopies();
    this.check((this.staged = staged));
    const { store, replication } = this.context;
    if (!resolveReferences(store, replication.holder, this.partition, staged, this)) return this.waitBriefly();
    return !this.takesTurn || this.hasClaimed(staged);
  }

  protected finish(): void {
    const { staged, context } = this;
    // It lies in the encoder's shared buffer, which a receipt must not keep for an hour.
    if (this.request.idempotencyKey !== null) this.answer = new Uint8Array(this.answer!);
    this.log(context.stamps.next(), staged, this.answer!);
    if (staged !== undefined && this.takesTurn) context.settlement.adjustHolds(this.home, staged, NO_PART);
  }

  protected failureOf({ code, message }: GridError): Failure {
    return [code, message];
  }

  protected override isKept(verdict: Verdict): boolean {
    return verdict === this.answer && this.staged !== undefined;
  }

  /** Undefined if the run has to be repeated. */
  private perform(
    { definition, schema, watchdog }: BoundRoutine<'procedure'>,
    run: ProcedureRun,
    isWatched: boolean,
    key: unknown,
    input: unknown,
  ): Staged | undefined {
    let result: unknown;
    let isStopped = false;
    try {
      isStopped = !(isWatched ? watchdog : UNWATCHED)(CODE_LIMITS.stopMs, () => {
        result = refusePromise(definition.run(tablesOf(run, schema) as never, key as never, input as never));
      });
      run.isOver = true;
      if (run.halted === undefined && !isStopped) {
        this.answer = encodePlain('its result', [result] satisfies CallAnswer);
        return run.pending.stage();
      }
    } catch (error) {
      run.isOver = true;
      if (run.halted === undefined) throw failureIn(`procedure ${this.name}`, error, 'PROCEDURE_FAILED', KEPT_CODES);
    }
    if (isStopped) run.overrun();
    if (run.halted instanceof GridError)
      throw new GridError(run.halted.code, `procedure ${this.name}: ${run.halted.message}`);
    return undefined;
  }

  private check(staged: Staged): void {
    const { context, leadership, partition } = this;
    const { store } = context;
    const lack = context.fullNodes.lackAt(leadership);
    for (const { table, rows } of staged.tables) {
      refuseFollowedMutation(store, partition, null, [MUTATE.put, [table.index, rows], [], false]);
      refuseWrite(store, leadership.replica.ledger, partition, table.index);
      if (lack !== undefined && rows.length > 0) throw new GridError('OUT_OF_MEMORY', lack);
      // A migration may allow less than the module's schema does.
      if (store.schema.version > 0) this.library.node.validator.checkBatch([table.index, rows], partition);
    }
    checkRows(context, staged);
    refuseOrphans(store, partition, staged.tables);
  }

  /** A run may read or write any row with its key, so it waits for every transaction that has locked one. */
  private isLockedOut(key: Cells): boolean {
    const { prepared } = this.leadership.replica.ledger;
    if (prepared.size === 0) return false;
    const holder = [...prepared.values()].find((each) => locksKey(this.context.store.schema, each, key));
    if (holder !== undefined) this.awaitLocks(holder, 'all');
    return holder !== undefined;
  }

  /** Other writes go on while the copies are put in doubt, so it runs again after that, and may then write more. */
  private hasClaimed(staged: Staged): boolean {
    const { claims, claimed } = this;
    if (claims === undefined) {
      this.claimed = staged;
      this.newClaims().claimOverwrites(staged);
      return this.claims!.isCleared;
    }
    const isCovered = staged.tables.every(
      ({ table, slots }) =>
        table.kind === 'fact' || slots[0] === 0 || claimed!.tables.some((each) => each.table === table),
    );
    if (!isCovered) claims.obstacle = 'the rows that it writes changed while it waited';
    return isCovered;
  }

  private startAgainInTurn(): false {
    const { library, home } = this;
    this.isOver = true;
    library.node.writes.laneOf(home).leave(this);
    library.node.writes.start(new ProcedureWrite(library, home, this.request, this.call, true));
    return false;
  }

  private awaitCopies(): false {
    if (++this.waits >= CODE_LIMITS.procedureRuns) {
      const cause = `it had to fetch dimension rows ${this.waits} times; getMany fetches many at once`;
      throw new GridError('LIMIT_EXCEEDED', `procedure ${this.name}: ${cause}`);
    }
    if (this.waits >= PATIENT_WAITS) {
      const { lull } = this.context.replication;
      const wanter = (this.lull = {});
      lull.begin(wanter);
      this.after(Math.min(2 ** this.waits, LONGEST_LULL_MS), () => lull.end(wanter));
    }
    return this.waitBriefly();
  }

  /** What was put off comes in a later task, so after the run that is about to begin. */
  private endLull(): void {
    if (this.lull !== undefined) this.context.replication.lull.end(this.lull);
    this.lull = undefined;
  }

  private rest(delayMs: number): false {
    this.after(Math.ceil(delayMs), () => this.resume());
    return this.waitBriefly();
  }

  private waitBriefly(): false {
    const { claims } = this;
    if (claims === undefined) return false;
    this.after(CLAIMED_WAIT_MS, () => {
      claims.obstacle = 'it waited for rows while it kept others waiting';
      this.resume();
    });
    return false;
  }

  private after(delayMs: number, task: () => void): void {
    this.library.clock.after(delayMs, () => this.context.work.add(task));
  }
}

function locksKey({ stored }: SchemaModel, { part }: Prepared, key: Cells): boolean {
  const [changes, expected, , , load] = part;
  const hasKey = (table: number, keys: readonly Cells[]): boolean => {
    const positions = partitionPositions(stored[table]);
    return positions.includes(-1) || keys.some((each) => hasCells(each, positions, key));
  };
  return (
    load !== undefined ||
    expected.some(([table, keys]) => hasKey(table, keys)) ||
    changes.some(
      ([table, puts, deletes]) =>
        hasKey(table, deletes) || puts.some((row) => hasCells(row, stored[table].partitionBy, key)),
    )
  );
}
