import type { Command } from 'commander';
import type { ArchiveOptions } from '../platform/archive.ts';
import type { BucketOptions } from '../platform/buckets.ts';
import { option, positive, wholeNumber } from './options.ts';
import { readSecret } from './secret.ts';

export interface BucketFlags {
  readonly bucket?: string;
  readonly s3Endpoint?: string;
  readonly s3Region?: string;
  readonly s3AccessKey?: string;
  readonly s3SecretKey?: string;
  readonly s3SecretKeyFile?: string;
  readonly s3SessionToken?: string;
}

export interface ArchiveFlags extends BucketFlags, Omit<ArchiveOptions, 'bucket'> {}

/** `purpose` says what the command does with the bucket. */
export function withBucketOptions(command: Command, purpose: string): Command {
  return withS3Options(command.addOption(option('--bucket <location>', `${purpose}: a folder or s3://BUCKET/PREFIX`)));
}

export function withS3Options(command: Command): Command {
  return command
    .addOption(option('--s3-endpoint <url>', 'the S3 server; there is no default'))
    .addOption(option('--s3-region <name>', "the bucket's region (default: us-east-1)"))
    .addOption(option('--s3-access-key <id>', 'the access key'))
    .addOption(option('--s3-secret-key <text>', 'its secret; prefer the variable or a file'))
    .addOption(option('--s3-secret-key-file <file>', 'a file that holds the secret').conflicts('s3SecretKey'))
    .addOption(option('--s3-session-token <text>', 'for a temporary key; prefer the variable'));
}

/** What `openBucket` takes, for a location and the S3 options that go with it. */
export async function bucketAt(location: string, flags: BucketFlags): Promise<BucketOptions> {
  if (!location.startsWith('s3:')) return location;
  const { s3Endpoint: endpoint, s3Region: region, s3AccessKey: accessKeyId, s3SessionToken: sessionToken } = flags;
  const secretAccessKey = await readSecret(flags.s3SecretKey, flags.s3SecretKeyFile);
  if (endpoint === undefined || accessKeyId === undefined || secretAccessKey === undefined) {
    throw new Error('a bucket in S3 needs --s3-endpoint, --s3-access-key and --s3-secret-key, or their variables');
  }
  return { url: location, endpoint, region, accessKeyId, secretAccessKey, sessionToken };
}

/** For the commands that run nodes. */
export function withArchiveOptions(command: Command): Command {
  return withBucketOptions(command, 'where backups go and datasets come from')
    .addOption(option('--backup-name <name>', "tells this cluster's backups from others in the bucket (default: main)"))
    .addOption(option('--backup-every <time>', 'take a backup this often, such as 15m or 1d'))
    .addOption(
      option('--backup-keep <count>', "how many of the cluster's backups to keep (default: all)").argParser(positive),
    )
    .addOption(
      option('--cache-mib <size>', 'disk for what is fetched from the bucket (default: 1024)').argParser(
        wholeNumber(0, Number.MAX_SAFE_INTEGER),
      ),
    );
}

export async function archiveOptionsOf(flags: ArchiveFlags): Promise<ArchiveOptions> {
  const { bucket, backupName, backupEvery, backupKeep, cacheMib } = flags;
  return { bucket: bucket && (await bucketAt(bucket, flags)), backupName, backupEvery, backupKeep, cacheMib };
}
