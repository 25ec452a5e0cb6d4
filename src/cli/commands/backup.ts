import { counted, formatBytes, tabulate } from '../../base/format.ts';
import type { BackupInfo, Backups } from '../../client/backups.ts';
import { openBackups } from '../../embed/open-backups.ts';
import { bucketAt, type BucketFlags } from '../bucket-options.ts';
import { damageLines } from '../damage-lines.ts';
import { type ClientOptions, linkOptions } from '../session.ts';
import { print, printJson } from '../terminal.ts';

interface BackupOptions extends ClientOptions, BucketFlags {
  readonly backupName?: string;
  readonly backupKeep?: number;
  readonly full?: boolean;
  readonly json?: boolean;
}

export async function runTake(options: BackupOptions): Promise<void> {
  const { backupName: name, backupKeep: keep, full } = options;
  const taken = await (await backupsOf(options)).take({ name, keep, full });
  if (options.json) printJson(taken);
  else print(`took ${describe(taken)}; uploaded ${formatBytes(taken.uploadedBytes)}`);
  if (!options.json && taken.removed.length > 0) print(`removed ${taken.removed.join(', ')}`);
  if (taken.retentionFailure !== null) {
    throw new Error(`the backup is whole, but old ones were not cleared away: ${taken.retentionFailure}`);
  }
}

export async function runList(options: BackupOptions): Promise<void> {
  const backups = await (await backupsOf(options)).list({ name: options.backupName });
  if (options.json) return printJson(backups);
  if (backups.length === 0) {
    const named = options.backupName === undefined ? '' : ` named ${options.backupName}`;
    return print(`${options.bucket ?? "the nodes' bucket"} holds no backup${named}`);
  }
  const rows = backups.flatMap((backup) => {
    if ('damage' in backup) return [];
    const { name, version, takenAt, cluster, partitions, bytes, uploadedBytes } = backup;
    const sizes = [backup.rows, formatBytes(bytes), formatBytes(uploadedBytes)];
    return [[name, String(version), takenAt.toISOString(), cluster, partitions, ...sizes]];
  });
  print(
    ...tabulate([['name', 'version', 'taken', 'cluster', 'partitions', 'rows', 'size', 'new'], ...rows], 4),
    ...damageLines(backups),
  );
}

export async function runVerify(version: number | undefined, options: BackupOptions): Promise<void> {
  report('verified', await (await backupsOf(options)).verify({ name: options.backupName, version }), options);
}

export async function runRestore(version: number | undefined, options: BackupOptions): Promise<void> {
  report('restored', await (await backupsOf(options)).restore({ name: options.backupName, version }), options);
}

export async function runRemove(version: number, options: BackupOptions): Promise<void> {
  await (await backupsOf(options)).remove({ name: options.backupName, version });
  if (options.json) printJson({ removed: [version] });
  else print(`removed ${version}`);
}

async function backupsOf(options: BackupOptions): Promise<Backups> {
  const bucket = options.bucket === undefined ? undefined : await bucketAt(options.bucket, options);
  return openBackups({ url: options.url, bucket, ...(await linkOptions(options)) });
}

function report(verb: string, backup: BackupInfo, { json }: BackupOptions): void {
  if (json) printJson(backup);
  else print(`${verb} ${describe(backup)}`);
}

function describe({ name, version, takenAt, rows, bytes }: BackupInfo): string {
  return `backup ${name} ${version} of ${takenAt.toISOString()}: ${counted(rows, 'row')} in ${formatBytes(bytes)}`;
}
