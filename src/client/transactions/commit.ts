import { GridError } from '../../base/errors.ts';
import type { Cancel } from '../../base/host.ts';
import { pickCells, sameCell } from '../../schema/cell.ts';
import type { TableModel } from '../../schema/model.ts';
import { matchedColumns } from '../../schema/partitioning.ts';
import { KeyFailure } from '../../wire/key-failure.ts';
import { type Part, type Remembered, TRANSACT, type TransactionStep, type Unchanged } from '../../wire/transactions.ts';
import { hasCode } from '../link/call-error.ts';
import { hasToken } from '../link/handshake.ts';
import type { Attempt } from './attempt.ts';
import { childrenOf } from './children.ts';
import { writeEntries } from './entries.ts';
import { keepRenewing, notify } from './notices.ts';
import { EMPTY_PART, Parts, stillReferenced } from './parts.ts';
import { NOT_APPLIED, outOfDate } from './read-set.ts';

const FEWEST_VALIDATIONS = 4;
const MOST_VALIDATIONS = 12;

/** Where an idempotency key is remembered, and with what. */
export interface Receipt {
  readonly key: string;
  readonly partition: number;
  readonly result: Uint8Array;
}

/** Takes one attempt's writes to the nodes, in as few rounds as its reads allow. */
export class Commit {
  private readonly attempt: Attempt;
  private readonly id: string;
  private readonly number: number;
  private readonly receipt: Receipt | undefined;
  private parts: ReadonlyMap<number, Part> | undefined = undefined;
  private primary: number = 0;
  private readonly others: number[] = [];
  /** The partitions that may hold its locks. */
  private readonly prepared: number[] = [];
  private stopRenewing: Cancel | undefined = undefined;
  private isDeciding: boolean = false;

  /** `number` counts the transaction's attempts from 1. */
  constructor(attempt: Attempt, id: string, number: number, receipt: Receipt | undefined) {
    this.attempt = attempt;
    this.id = id;
    this.number = number;
    this.receipt = receipt;
  }

  /** Resolves to what an earlier transaction with the same idempotency key left, if one did. */
  async run(): Promise<Remembered | undefined> {
    const { attempt, receipt } = this;
    const { cache } = attempt;
    for (const table of cache.tables.keys()) {
      if (table.entryTables.length > 0 && cache.written(table).length > 0) await completeHidden(attempt, table);
    }
    const parts = new Parts(cache);
    // All that a transaction without writes has read was true at one moment, so it has nothing left to check.
    if (parts.changed === undefined && receipt === undefined) return undefined;
    try {
      const answer = await (parts.changed === undefined ? this.leaveReceipt() : this.send(parts));
      if (typeof answer === 'number' || answer.id === this.id) return undefined;
      await this.abort();
      return answer;
    } catch (error) {
      throw await this.explain(error);
    } finally {
      this.stopRenewing?.();
    }
  }

  private leaveReceipt(): Promise<number | Remembered> {
    this.primary = this.receipt!.partition;
    return this.decide(0, EMPTY_PART, null);
  }

  private send(parts: Parts): Promise<number | Remembered> {
    const { byPartition, changed } = parts;
    const { queried } = this.attempt.reads;
    const primary = this.receipt?.partition ?? (queried?.size === 1 ? [...queried][0] : changed!);
    this.parts = byPartition;
    this.primary = primary;
    for (const partition of byPartition.keys()) if (partition !== primary) this.others.push(partition);
    if (queried === undefined && this.others.length === 0) return this.decide(0, this.partIn(primary), null);
    return this.sendInSteps(parts);
  }

  private async sendInSteps({ clearing, isInterlinked }: Parts): Promise<number | Remembered> {
    const { primary, others } = this;
    const { reads } = this.attempt;
    const { queried } = reads;
    const unchanged = queried === undefined ? null : reads.unchangedIn(primary);
    let stamp: number;
    if (unchanged !== undefined && (others.length === 0 || (clearing.length === 0 && !isInterlinked))) {
      stamp = others.length === 0 ? 0 : await this.prepare(others);
      const answer = await this.decide(stamp, this.partIn(primary), unchanged);
      if (answer !== 0) return answer;
      this.isDeciding = false;
      stamp = Math.max(stamp, await this.prepare([primary]));
    } else stamp = await this.prepareAll([primary, ...others], clearing);
    if (clearing.length > 0) {
      stamp = Math.max(stamp, await highest(clearing.map((each) => this.step(each, [TRANSACT.clear, this.id]))));
    }
    // Of two that each wait for the other's locks, the one that has lost more often holds out longer.
    if (queried !== undefined)
      stamp = await reads.validate(this.id, Math.min(FEWEST_VALIDATIONS + this.number, MOST_VALIDATIONS));
    return this.decide(stamp, null, null);
  }

  /** Under a token, a node may clear a part as it prepares it, so those that take references away go first. */
  private async prepareAll(partitions: readonly number[], clearing: readonly number[]): Promise<number> {
    if (clearing.length === 0 || !hasToken(this.attempt.link.hello)) return this.prepare(partitions);
    const stamp = await this.prepare(partitions.filter((partition) => !clearing.includes(partition)));
    return Math.max(stamp, await this.prepare(clearing));
  }

  private prepare(partitions: readonly number[]): Promise<number> {
    this.stopRenewing ??= keepRenewing(this.attempt.link, this.primary, this.id);
    const answers = partitions.map((partition) => {
      this.prepared.push(partition);
      return this.step(partition, [
        TRANSACT.prepare,
        this.id,
        this.primary,
        this.partIn(partition),
        this.attempt.version,
      ]);
    });
    return answers.length === 1 ? answers[0] : highest(answers);
  }

  private decide(stamp: number, part: Part | null, unchanged: Unchanged | null): Promise<number | Remembered> {
    const { link, budget, version } = this.attempt;
    const step = [
      TRANSACT.commit,
      this.id,
      this.others,
      stamp,
      part,
      unchanged,
      this.receipt?.result ?? null,
      version,
    ] as const;
    this.isDeciding = true;
    return link.write<number | Remembered>(this.primary, step, budget, this.receipt?.key);
  }

  private step(partition: number, step: TransactionStep): Promise<number> {
    return this.attempt.link.write<number>(partition, step, this.attempt.budget);
  }

  private partIn(partition: number): Part {
    return this.parts!.get(partition) ?? EMPTY_PART;
  }

  private abort(): Promise<unknown> {
    return Promise.all(
      this.prepared.map((partition) => notify(this.attempt.link, partition, [TRANSACT.abort, this.id])),
    );
  }

  /** Unlocks what it can, and gives the error that the transaction ends or starts again with. */
  private async explain(error: unknown): Promise<unknown> {
    const isInDoubt = hasCode(error, 'OUTCOME_UNKNOWN');
    if (isInDoubt && this.isDeciding) return error;
    // Aborts reach a partition before the next attempt does, so nothing waits for their answers.
    void this.abort();
    if (isInDoubt) {
      const cause = error.message.slice(error.message.indexOf(': '));
      return new GridError('UNAVAILABLE', NOT_APPLIED + cause, { cause: error.cause });
    }
    const { reads } = this.attempt;
    if (hasCode(error, 'CONFLICT')) return (reads.conflict = error);
    if (!hasCode(error, 'MISSING_REFERENCE') && !hasCode(error, 'STILL_REFERENCED')) return error;
    // A node judges foreign keys by the present, and checks only its own part of what was read.
    if (this.others.length > 0 || reads.queried !== undefined) await reads.confirm();
    return (await wouldCascade(this.attempt, error)) ? (reads.conflict = outOfDate()) : error;
  }
}

/** Waits for all, so that no step is still on its way when an abort follows. A conflict explains any other failure. */
async function highest(answers: readonly Promise<number>[]): Promise<number> {
  let stamp = 0;
  let failure: PromiseRejectedResult | undefined;
  for (const answer of await Promise.allSettled(answers)) {
    if (answer.status === 'fulfilled') stamp = Math.max(stamp, answer.value);
    else if (failure === undefined || hasCode(answer.reason, 'CONFLICT')) failure = answer;
  }
  if (failure !== undefined) throw failure.reason;
  return stamp;
}

async function completeHidden(attempt: Attempt, table: TableModel): Promise<void> {
  if (table.locator !== undefined) await refuseLeftBehind(attempt, table);
  await Promise.all(table.entryTables.map((entries) => writeEntries(attempt, entries)));
}

/** Whether new partition columns move a row depends on their hash, but its children must follow it in any case. */
async function refuseLeftBehind(attempt: Attempt, table: TableModel): Promise<void> {
  const { cache, budget } = attempt;
  const moved = cache
    .written(table)
    .filter(({ stored, row }) => stored && row && !table.partitionBy.every((at) => sameCell(stored[at], row[at])));
  if (moved.length === 0) return;
  for (const reference of table.referrers) {
    const matched = matchedColumns(reference);
    for (const child of await childrenOf(attempt, reference, moved, budget)) {
      const parent = cache.find(table, pickCells(child.row!, reference.columns))!;
      if (matched.some(([own, target]) => !sameCell(child.row![own], parent.row![target])))
        throw stillReferenced(parent, child);
    }
  }
}

/** Whether a delete was refused only for a row that came after its cascade was worked out, and may be gone again. */
async function wouldCascade(attempt: Attempt, error: GridError): Promise<boolean> {
  if (!(error instanceof KeyFailure) || error.code !== 'STILL_REFERENCED') return false;
  const table = attempt.link.tables[error.table];
  const slot = attempt.cache.find(table, error.key);
  if (slot === undefined || slot.row !== undefined) return false;
  const restricting = table.referrers.filter(({ onDelete }) => onDelete === 'restrict');
  if (restricting.length === table.referrers.length) return false;
  const children = await Promise.all(restricting.map((each) => childrenOf(attempt, each, [slot], attempt.budget)));
  return children.every(({ length }) => length === 0);
}
