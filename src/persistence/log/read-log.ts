import type { Disk } from '../../base/disk.ts';
import { type Batch, batchesIn } from './batch.ts';
import { Damage, logFileName, logFileNumbers, readSynced } from './folder.ts';

/** Where a log ends, and so where writing goes on. */
export interface LogEnd {
  readonly last: Batch;
  /** Of the files from `last.firstFile` to the one that holds `last`. */
  readonly sizes: readonly number[];
}

/**
 * Shows `visit` every batch in order, and changes nothing. Only one batch is ever unsynced, so an unreadable one is a
 * torn tail if nothing follows it and it is not known to have been synced. Any other is `Damage`.
 */
export async function readLog(disk: Disk, salt: number, visit: (batch: Batch, file: number) => void): Promise<LogEnd> {
  const { file: lastFile, last } = await findLast(disk, salt);
  if (last.serial < ((await readSynced(disk)) ?? 0)) {
    const problem = `has lost synced writes after byte ${last.offset + last.bytes.length}, or the next file has`;
    throw new Damage(disk, logFileName(lastFile), problem);
  }
  const sizes: number[] = [];
  let previous: { readonly file: number; readonly end: number; readonly serial: number } | undefined;
  let reading = disk.read(logFileName(last.firstFile));
  for (let file = last.firstFile; file <= lastFile; file++) {
    const bytes = await reading;
    if (file < lastFile) reading = readAhead(disk, file + 1);
    if (bytes === undefined) throw new Damage(disk, logFileName(file), 'is missing');
    const batches = batchesIn(bytes, salt);
    if (batches[0]?.offset !== 0) throw unreadable(disk, file, 0);
    for (const batch of batches) {
      if (previous !== undefined && batch.serial !== previous.serial + 1)
        throw unreadable(disk, previous.file, previous.end);
      visit(batch, file);
      previous = { file, end: batch.offset + batch.bytes.length, serial: batch.serial };
    }
    sizes.push(bytes.length);
  }
  return { last, sizes };
}

/** Its failure matters only if the file is reached. */
function readAhead(disk: Disk, file: number): Promise<Uint8Array | undefined> {
  const reading = disk.read(logFileName(file));
  reading.catch(() => {});
  return reading;
}

async function findLast(disk: Disk, salt: number): Promise<{ file: number; last: Batch }> {
  const files = await logFileNumbers(disk);
  for (const file of files.toReversed()) {
    const last = batchesIn((await disk.read(logFileName(file)))!, salt).at(-1);
    if (last !== undefined) return { file, last };
  }
  throw files.length === 0 ? new Damage(disk, 'every log file', 'is missing') : unreadable(disk, files[0], 0);
}

function unreadable(disk: Disk, file: number, offset: number): Damage {
  return new Damage(disk, logFileName(file), `is cut short or fails its checksum at byte ${offset}`);
}
