import { checkOptionNames, invalidOption } from '../base/options.ts';
import { type Backups, checkBackupOptions, clusterBackups } from '../client/backups.ts';
import type { CallOptions } from '../client/cluster-link.ts';
import { type Link, openLink } from '../client/link/link.ts';
import type { BackupShelf } from '../persistence/objects/backup-shelf.ts';
import { type BucketOptions, openBucket } from '../platform/buckets.ts';
import { type ConnectOptions, reach } from './connect.ts';

export interface OpenBackupsOptions extends Omit<ConnectOptions<never>, 'schema'> {
  /** Any nodes of a cluster, which need not have a schema. `take` and `restore` need it. */
  readonly url?: string | readonly string[] | undefined;
  /** Read this bucket from this process, instead of the nodes' own. Only `take` cannot. */
  readonly bucket?: BucketOptions | undefined;
}

type WithLink = <Result>(use: (link: Link) => Promise<Result>) => Promise<Result>;

/** Backups, for a program that has no `Grid`. Each call connects if it must, so nothing needs closing. */
export function openBackups(options: OpenBackupsOptions): Backups {
  checkOptionNames('openBackups', options, ['url', 'bucket', 'token', 'tls', 'allowCleartext', 'timeoutMs']);
  const { url, bucket, ...connectOptions } = options;
  const withLink: WithLink = async (use) => {
    if (url === undefined) throw invalidOption('this call on backups needs the url of a cluster');
    const { host, urls, linkOptions } = await reach(url, connectOptions);
    const link = await openLink(host, urls, linkOptions);
    return use(link).finally(() => link.close());
  };
  if (bucket !== undefined) return backupsIn(bucket, withLink);
  return {
    take: (call) => withLink((link) => clusterBackups(link).take(call)),
    list: (call) => withLink((link) => clusterBackups(link).list(call)),
    restore: (call) => withLink((link) => clusterBackups(link).restore(call)),
    verify: (call) => withLink((link) => clusterBackups(link).verify(call)),
    remove: (call) => withLink((link) => clusterBackups(link).remove(call)),
  };
}

function backupsIn(bucket: BucketOptions, withLink: WithLink): Backups {
  const shelfFor = async (call: keyof Backups, options: CallOptions): Promise<BackupShelf> => {
    const { signal } = checkBackupOptions(call, options);
    const { BackupShelf } = await import('../persistence/objects/backup-shelf.ts');
    return new BackupShelf(await openBucket(bucket, signal));
  };
  return {
    take: () => Promise.reject(invalidOption('nodes back up only to the bucket that they were started with')),
    list: async (call = {}) => (await shelfFor('list', call)).list(call.name),
    verify: async (call = {}) => (await shelfFor('verify', call)).verify(call),
    remove: async (call) => (await shelfFor('remove', call)).remove(call),
    async restore(call = {}) {
      const { series, manifest, info } = await (await shelfFor('restore', call)).open(call);
      const { restoreVersion } = await import('./restore-version.ts');
      await withLink((link) => restoreVersion(link, series, manifest, call));
      return info;
    },
  };
}
