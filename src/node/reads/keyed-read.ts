import { GridError } from '../../base/errors.ts';
import { LIMITS } from '../../base/limits.ts';
import type { CompiledPlan, Pause } from '../../engine/contract.ts';
import { writeArrayHeader, writeByte } from '../../engine/values/pack.ts';
import type { Prepared } from '../../partition/ledger.ts';
import type { Cells } from '../../schema/cell.ts';
import { NIL } from '../../storage/packed-value.ts';
import type { Segment } from '../../storage/segment.ts';
import type { ByteWriter } from '../../wire/byte-writer.ts';
import { writeHead, writeInterval } from '../../wire/moments.ts';
import { lastChangeAround, lastChangeIn } from './last-change.ts';
import { Read } from './read.ts';

const MOST_ATTEMPTS = 3;
/** Tables that have been quiet for this long cannot tear a read, so their rows' own stamps are not worth a walk. */
const QUIET_MICROSECONDS = 1_000_000;
const NONE: readonly Prepared[] = [];

/**
 * The present rows of some keys; `leaderships` has one entry for each. It writes them all in one step and keeps no old
 * versions. They are one moment unless one of them is newer than a write that has begun to change another.
 */
export class KeyedRead extends Read {
  keys: readonly Cells[] = [];
  /** The answer follows its interval. */
  isTimed: boolean = false;
  /** Its client takes the one row as an object. */
  mayEnclose: boolean = false;
  private attempts: number = 0;
  private isStarting: boolean = true;

  protected step(out: ByteWriter): Pause | undefined {
    const { gate, node, plan } = this;
    const prepared = node.replication.mayHavePrepared ? this.preparedAround() : NONE;
    if (this.isStarting) {
      this.isStarting = false;
      if (this.waitsFor(prepared)) return 'blocked';
    }
    const head = this.isTimed ? writeHead(out, plan.tables.all) : -1;
    gate.goodUntil = Infinity;
    if (!this.writeRows(out)) return 'blocked';
    let until = this.isTimed ? Math.min(gate.goodUntil, node.stamps.next()) : gate.goodUntil;
    for (const { stamp } of prepared) until = Math.min(until, stamp - 1);
    if (until === Infinity) return undefined;
    const since = Math.max(this.lastChange(until), node.reading.validFrom);
    if (since > until) return this.startAgain();
    if (this.isTimed) writeInterval(out, head, { since, until, generation: node.reading.generation });
    return undefined;
  }

  /** False if it has to wait. */
  private writeRows(out: ByteWriter): boolean {
    const { keys, plan, leaderships } = this;
    const { segments } = this.node.store.tables[plan.table.index];
    const start = out.length;
    writeArrayHeader(out, keys.length);
    let isAdmitted = true;
    for (let at = 0; at < keys.length; at++) {
      const segment = segments[leaderships[at].partition];
      const slot = segment === undefined ? 0 : segment.find(keys[at], segment.keyPositions);
      if (slot === 0) {
        writeByte(out, NIL);
      } else if (!this.gate.admitsRow(segment!, slot)) {
        isAdmitted = false;
      } else if (isAdmitted && !this.encloses(segment!, slot, start)) {
        plan.writeRow(segment!, slot, this.params, out);
      }
      if (out.length - start > LIMITS.resultBytes) throw tooLarge(plan);
    }
    return isAdmitted;
  }

  /** An answer that has to wait for backups is kept as bytes. */
  private encloses(segment: Segment, slot: number, start: number): boolean {
    const isDue = this.mayEnclose && this.leaderships[0].isCommitted;
    const row = isDue ? this.plan.buildRow(segment, slot, this.params) : undefined;
    if (row === undefined) return false;
    this.replies.frame.out.length = start;
    this.replies.frame.enclose(row);
    return true;
  }

  /** The prepared transactions that write one of the rows, or a fact that one may reach. */
  private preparedAround(): readonly Prepared[] {
    const { keys, plan, leaderships } = this;
    let found: Set<Prepared> | undefined;
    for (let at = 0; at < keys.length; at++) {
      const { prepared } = leaderships[at].replica.ledger;
      if (prepared.size === 0) continue;
      for (const each of prepared.values()) {
        const isRelevant =
          plan.tables.joined.some((table) => each.writesTable(table)) ||
          each.writesRow(this.node.store.schema, plan.table.index, keys[at]);
        if (isRelevant) (found ??= new Set()).add(each);
      }
    }
    return found === undefined ? NONE : [...found];
  }

  private lastChange(until: number): number {
    const { keys, plan, leaderships } = this;
    const { store } = this.node;
    const anywhere = lastChangeIn(store, plan.tables);
    if (anywhere < until - QUIET_MICROSECONDS) return anywhere;
    return keys.reduce(
      (last, key, at) => Math.max(last, lastChangeAround(store, plan, leaderships[at].partition, key)),
      0,
    );
  }

  /** If that keeps happening, the client pins. */
  private startAgain(): Pause {
    if (++this.attempts === MOST_ATTEMPTS)
      throw new GridError('CONFLICT', `the rows of ${this.plan.table.name} keep changing`);
    this.began = this.node.replication.holder.now();
    this.isStarting = true;
    return 'rest';
  }
}

function tooLarge({ table }: CompiledPlan): GridError {
  const cause = `the rows take more than ${LIMITS.resultBytes} bytes; ask for fewer at a time, or use scan`;
  return new GridError('LIMIT_EXCEEDED', `${table.name}: ${cause}`);
}
