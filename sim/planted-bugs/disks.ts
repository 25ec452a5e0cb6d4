import { type Bug, bug } from './patch.ts';

const LOG_FILES = 'src/persistence/log/log-files.ts';
const READ_LOG = 'src/persistence/log/read-log.ts';

export const DISK_BUGS: readonly Bug[] = [
  bug(
    'a leader acknowledges before its sync',
    ['src/partition/leadership.ts', 'Math.min(this.replica.length, this.synced)', 'this.replica.length'],
    ['src/partition/leadership.ts', 'let awaited = log !== undefined;', 'let awaited = false;'],
  ),
  bug('a backup acknowledges before its sync', [
    'src/partition/backups.ts',
    'if (this.log === undefined) this.post.send(leader, message);',
    'if (true) this.post.send(leader, message);',
  ]),
  bug('a failed sync is tried again', [
    LOG_FILES,
    'await this.file.sync(); this.offset += batch.length;',
    'await this.file.sync().catch(() => this.file.sync()); this.offset += batch.length;',
  ]),
  bug('a restart trusts the page cache', [LOG_FILES, 'await this.file.write(last.offset, last.bytes);', '']),
  bug('a batch is read without its checksum', [
    'src/persistence/log/batch.ts',
    'crc32(bytes.subarray(AT.length)) !== bytes.readUInt32BE(AT.checksum)',
    'false',
  ]),
  bug('damage at the end of the log passes for a torn tail', [
    READ_LOG,
    'last.serial < ((await readSynced(disk)) ?? 0)',
    'false',
  ]),
  bug('a damaged node starts empty while it is still in sync', [
    'src/node/data-folder.ts',
    'checks.isCountedOn(map, user.id)',
    'false',
  ]),
  bug('a log file goes before its checkpoints are synced', [
    'src/persistence/log/journal.ts',
    'this.firstFile = file;',
    'this.firstFile = file; this.track(this.files.removeBefore(file));',
  ]),
  bug('a partition that was sent whole is not logged', [
    'src/partition/replica.ts',
    'this.log?.snapshot(RECORD.replacement, this.partition, snapshot);',
    '',
  ]),
  bug('a node catches up from a position of another term', [
    'src/partition/recent-entries.ts',
    'record.index === length && record.term === term',
    'record.index === length',
  ]),
];
