import { GridError } from '../base/errors.ts';
import { SCHEMA_CHANGED } from '../wire/migrations.ts';
import { LONGEST_TRANSACTION_ID, type Part, partOf, TRANSACT, type TransactionStep } from '../wire/transactions.ts';
import { expect, list, type MutationValidator } from './mutation-validator.ts';

/** As `MutationValidator.check`, for a transaction's step. */
export function checkStep(validator: MutationValidator, step: TransactionStep, partition: number): void {
  if (step[0] === TRANSACT.recall) return;
  expect(typeof step[1] === 'string' && step[1].length <= LONGEST_TRANSACTION_ID, 'its id');
  const version = step[0] === TRANSACT.prepare ? step[4] : step[0] === TRANSACT.commit ? step[7] : undefined;
  if (partOf(step) !== null && (version ?? 0) !== validator.schema.version)
    throw new GridError('CONFLICT', `the transaction was not applied: ${SCHEMA_CHANGED}`);
  if (step[0] === TRANSACT.prepare) {
    checkPartitions(validator, [step[2]]);
    return checkPart(validator, step[3], partition);
  }
  if (step[0] !== TRANSACT.commit) {
    const kinds: readonly number[] = [TRANSACT.clear, TRANSACT.abort, TRANSACT.renew];
    return expect(kinds.includes(step[0]), 'its kind');
  }
  const [, , others, stamp, part, unchanged, result] = step;
  checkPartitions(validator, others);
  expect(Number.isSafeInteger(stamp) && (result === null || result instanceof Uint8Array), 'its stamp or result');
  if (part !== null) checkPart(validator, part, partition);
  if (unchanged === null) return;
  for (const table of list(unchanged[0])) validator.tableAt(table);
  expect(Number.isSafeInteger(unchanged[1]) && Number.isSafeInteger(unchanged[2]), 'what it read');
}

function checkPart(validator: MutationValidator, part: Part, partition: number): void {
  const [changes, expected, provided, referrers] = sized(part, 4);
  expect(list(changes).length < 2 || new Set(changes.map(([table]) => table)).size === changes.length, 'its tables');
  for (const change of changes) {
    const [index, puts, deletes] = sized(change, 3);
    const table = validator.checkBatch([index, puts], partition);
    expect(table.origin?.table.history?.table !== table, 'writing history');
    for (const key of list(deletes)) validator.checkKeyIn(index, key, partition);
  }
  for (const each of list(expected)) {
    const [table, keys, stamps] = sized(each, 3);
    validator.tableAt(table);
    for (const key of list(keys)) validator.checkKeyIn(table, key, partition);
    expect(list(stamps).length === keys.length, 'its stamps');
  }
  for (const each of list(provided)) {
    const [table, keys] = sized(each, 2);
    validator.tableAt(table);
    for (const key of list(keys)) validator.partitionOfKey(table, key);
  }
  checkPartitions(validator, referrers);
}

/** A part is logged as it came, so it may carry nothing unchecked. */
function sized<Tuple extends readonly unknown[]>(tuple: Tuple, length: number): Tuple {
  expect(list(tuple).length === length, 'its part');
  return tuple;
}

function checkPartitions({ partitionCount }: MutationValidator, partitions: readonly number[]): void {
  for (const each of list(partitions))
    expect(Number.isInteger(each) && each >= 0 && each < partitionCount, 'a partition');
}
