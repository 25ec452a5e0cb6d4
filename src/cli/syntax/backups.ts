import type { Command } from 'commander';
import { withBucketOptions } from '../bucket-options.ts';
import { option, positive } from '../options.ts';
import { jsonOption, withClientOptions } from './shared.ts';

export function addBackupCommands(program: Command): void {
  const load = (): Promise<typeof import('../commands/backup.ts')> => import('../commands/backup.ts');
  const declare = (command: Command, description: string): Command =>
    withClientOptions(command)
      .description(description)
      .addOption(option('--backup-name <name>', "whose backups (default: the nodes' own, or the only ones)"))
      .addOption(jsonOption());
  const reading = (command: Command, description: string): Command =>
    withBucketOptions(declare(command, description), "use this bucket from here, instead of the nodes' own");
  const newest = 'its number (default: the newest)';

  const backup = program.command('backup').description('take, list, verify or remove backups');
  declare(backup.command('take', { isDefault: true }), "store one moment of the cluster in the nodes' bucket")
    .addOption(option('--backup-keep <count>', "then keep only this many of the cluster's backups").argParser(positive))
    .addOption(option('--full', 'upload every segment, also those that the bucket has'))
    .action(async (options) => (await load()).runTake(options));
  reading(backup.command('list'), 'show the backups').action(async (options) => (await load()).runList(options));
  reading(backup.command('verify'), 'read all of a backup, and check it')
    .argument('[version]', newest, positive)
    .action(async (version, options) => (await load()).runVerify(version, options));
  reading(backup.command('remove'), 'remove a backup, and the segments that only it needs')
    .argument('<version>', 'its number', positive)
    .action(async (version, options) => (await load()).runRemove(version, options));
  reading(program.command('restore'), 'load a backup into a cluster that has no rows')
    .argument('[version]', newest, positive)
    .action(async (version, options) => (await load()).runRestore(version, options));
}
