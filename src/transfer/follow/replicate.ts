import { type ErrorCode, GridError } from '../../base/errors.ts';
import { hasCode } from '../../client/link/call-error.ts';
import type { TableModel } from '../../schema/model.ts';
import { isLive } from '../../schema/standing.ts';
import { applyBatch } from './apply.ts';
import { copyTables } from './copy.ts';
import { checkEmptiable, emptyTables } from './empty.ts';
import { halving } from './halving.ts';
import { waitingForRoom } from './room.ts';
import { type Batch, type Source, TooLarge } from './source.ts';
import type { Standing, Tenure } from './tenure.ts';

/** A new session settles each of these. After READ_ONLY it finds out who has the tables now. */
export const SETBACKS: readonly ErrorCode[] = [
  'UNAVAILABLE',
  'OUTCOME_UNKNOWN',
  'CONFLICT',
  'READ_ONLY',
  'OUT_OF_MEMORY',
];
const BROKEN_RULES: readonly ErrorCode[] = ['DUPLICATE_KEY', 'MISSING_REFERENCE', 'STILL_REFERENCED', 'CHECK_FAILED'];

/** Replaces the tables' rows with a snapshot's, and resolves to its position. One that is cut short starts again. */
export async function copyAll<Details>(
  tenure: Tenure<Details>,
  source: Source<Details>,
  tables: readonly TableModel[],
  onCopied: (rows: number) => void,
  onFull: (cause: string) => void,
): Promise<number> {
  const tablesOf = (standing?: Standing<Details>): TableModel[] =>
    standing?.tables.map((index) => tenure.link.tables[index]).filter(isLive) ?? [];
  await checkEmptiable(tenure, tablesOf(await tenure.read()));
  const reserved = await tenure.reserve(tables, source.details);
  // A source that cannot give a snapshot should say so while the old rows are still there.
  const snapshot = await source.snapshot();
  const withRoom = waitingForRoom(tenure.link, onFull);
  await withRoom(() => emptyTables(tenure, tablesOf(reserved)));
  await copyTables(tenure, tables, snapshot, onCopied, withRoom);
  await snapshot.close();
  await withRoom(() =>
    tenure.store({
      tables: tables.map(({ index }) => index),
      position: snapshot.position,
      details: source.details,
    }),
  );
  return snapshot.position;
}

/** Applies the source's changes after `from`, until something fails. */
export async function keepUp(
  tenure: Tenure<unknown>,
  source: Source,
  from: number,
  onStarted: () => void,
  onStored: (batch: Batch) => void,
): Promise<never> {
  const stream = await source.streamAfter(from);
  onStarted();
  let position = from;
  const store = async (transactions: readonly Batch[]): Promise<void> => {
    const batch = { changes: transactions.flatMap(({ changes }) => changes), position: transactions.at(-1)!.position };
    await applyBatch(tenure, position, batch);
    position = batch.position;
    onStored(batch);
  };
  for (;;) await halving(await stream.next(), store).catch(explain);
}

function explain(error: unknown): never {
  if (hasCode(error, 'LIMIT_EXCEEDED')) throw new TooLarge(error.message, { cause: error });
  if (!(error instanceof GridError) || !BROKEN_RULES.includes(error.code)) throw error;
  const cure = 'if the source no longer has that constraint, drop it with firngrid schema push --allow-drop';
  const message = `a change at the source breaks a rule of the cluster's: ${error.message}; ${cure}`;
  throw new GridError(error.code, message, { cause: error });
}
