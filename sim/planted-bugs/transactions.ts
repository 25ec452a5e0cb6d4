import { type Bug, bug } from './patch.ts';
import { AS_OF_BUGS, SNAPSHOT_BUGS, VALIDATION_BUGS } from './snapshots.ts';

const STEP = 'src/commit/step-write.ts';
const SETTLEMENT = 'src/commit/settlement.ts';
const LOCKS = 'src/partition/locks.ts';
const PARTS = 'src/client/transactions/parts.ts';
const READ_SET = 'src/client/transactions/read-set.ts';
const ENTRIES = 'src/client/transactions/entries.ts';

/** Bugs in snapshots, transactions, unique keys and history, by the feature whose seeds hunt them. */
export const TRANSACTION_BUGS: Readonly<Record<string, readonly Bug[]>> = {
  transfers: [
    ...SNAPSHOT_BUGS,
    bug('a commit in doubt is aborted', [
      'src/client/transactions/commit.ts',
      'if (isInDoubt && this.isDeciding) return error;',
      '',
    ]),
    bug("a transaction's queries do not see its writes", [
      READ_SET,
      'moment.seeing({ overlay, footprint })',
      'moment.seeing({ footprint })',
    ]),
    bug('a decision is spread before the backups have it', [
      SETTLEMENT,
      'leadership.afterCommit((committed) => { for (const other',
      '((run: any) => run(true))((committed: boolean) => { for (const other',
    ]),
    bug('a decision is forgotten too soon', [SETTLEMENT, ': decision.unaware.size === 0', ': true']),
    bug('a decision is never forgotten', [SETTLEMENT, ': decision.unaware.size === 0', ': false']),
    bug('a commit follows an abort', [STEP, 'ledger.decisions.has(step[1]) ||', '']),
    bug("a dead client's locks stay", [SETTLEMENT, '++prepared.ticks >= SILENCE_TICKS', 'false']),
    bug('the ledger does not travel with a partition', [
      'src/partition/replica.ts',
      'marks: this.ledger.all()',
      'marks: []',
    ]),
  ],
  lists: [
    bug('a repeated transaction commits again', [
      STEP,
      'this.remembers = request.idempotencyKey !== null;',
      'this.remembers = false;',
    ]),
    bug('a commit ignores the stamps that it expects', [STEP, 'checkExpected(store, partition, expected);', '']),
    bug('a transaction ignores locks', [STEP, 'if (this.isLockedOut(id, part)) return false;', '']),
    bug('a plain write ignores locks', ['src/commit/row-write.ts', 'prepared.size > 0 &&', 'prepared.size < 0 &&']),
    bug('a get does not wait for prepared transactions', [
      'src/node/reads/keyed-read.ts',
      'if (this.waitsFor(prepared))',
      'if (false)',
    ]),
    bug('a callback goes on in a later moment unchecked', [READ_SET, 'if (holding.includes(false))', 'if (false)']),
    bug('a snapshot is taken at the slowest clock', [
      'src/client/reads/pins.ts',
      'greatest: Math.max(...clocks)',
      'greatest: Math.min(...clocks)',
    ]),
    bug('a copy is granted while its row is prepared', [
      'src/connected/home.ts',
      '(this.preparedLocks(table, keys[at]) & barring) !== 0 ||',
      '',
    ]),
  ],
  skew: [
    ...VALIDATION_BUGS,
    bug('rows that were only read are not expected', [
      PARTS,
      'if (stamp !== UNREAD &&',
      'if (row !== stored && stamp !== UNREAD &&',
    ]),
    bug('a repeated query is taken as untouched', [READ_SET, '&& again.lastChange <= earlier!.until', '']),
    bug('reads by key take no locks', [LOCKS, 'lock(table, key, LOCK.read)', 'lock(table, key, 0)']),
    bug('queries are not repeated at the commit', [READ_SET, 'if (await this.queriesHold(moment, id))', 'if (true)']),
    bug('a query within one partition is taken as unchanged', [STEP, '!isUnchanged(', 'false && !isUnchanged(']),
  ],
  unique: [
    bug('a free value is not expected to stay free', [
      PARTS,
      '(table.origin === undefined || stored === undefined)',
      'table.origin === undefined',
    ]),
    bug('a row that moves stays behind too', [
      PARTS,
      'if (stored === undefined || destination === partition) return;',
      'if (stored === undefined || row !== undefined) return;',
    ]),
    bug('a claim overwrites an entry', [ENTRIES, 'if (slot.row !== undefined) throw', 'if (false) throw']),
    bug('a deleted row leaves its entry', [ENTRIES, 'if (!before) continue;', 'if (!before || !row) continue;']),
  ],
  cascades: [
    bug("a cascade misses the transaction's own rows", [
      'src/client/transactions/children.ts',
      'reference.columns, key, version)',
      'reference.columns, key, 0)',
    ]),
    bug('a parent is not kept for a prepared child', [
      LOCKS,
      'pickCells(row, columns), LOCK.keep',
      'pickCells(row, columns), 0',
    ]),
    bug('a delete ignores prepared references', ['src/connected/pledges.ts', 'else row.isContested = true;', '']),
    bug('a delete across partitions is not cleared', [
      'src/client/transactions/commit.ts',
      'if (clearing.length > 0)',
      'if (false)',
    ]),
    bug('a write misses what an acknowledged transaction has yet to store', [
      'src/commit/write.ts',
      'prepared.stamp > this.arrivalStamp ||',
      'true ||',
    ]),
    bug(
      'a cascade deletes a row that has moved on',
      [
        STEP,
        'checkExpected(store, partition, expected);',
        'if (changes.every(([, , deletes]) => deletes.length === 0)) checkExpected(store, partition, expected);',
      ],
      [READ_SET, 'if (await this.queriesHold(moment, id))', 'if (true)'],
    ),
  ],
  history: [
    ...AS_OF_BUGS,
    bug('asOf misses deleted children', [
      'src/storage/viewpoint.ts',
      'return [...puts, ...this.oldMatching(reference.from, partition, reference.columns, key)];',
      'return [...puts];',
    ]),
    bug('a delete leaves no history', ['src/commit/history.ts', ', ...staged.deletes]', ']']),
    bug('asOf joins the present dimension rows', [
      'src/storage/viewpoint.ts',
      'return copies.stamps.values[slot] <= this.stamp &&',
      'return copies.stamps.values[slot] <= this.began &&',
    ]),
    bug('asOf answers from beyond the retention', [
      'src/node/reads/obstacles.ts',
      'if (asOf >= earliest) return;',
      'return;',
    ]),
  ],
};
