import type { Command } from 'commander';
import { commaList, option } from '../options.ts';
import { jsonOption, withClientOptions } from './shared.ts';

export function addFollowCommand(program: Command): void {
  const following = ['tables', 'facts', 'recopy'];
  withClientOptions(program.command('follow'))
    .description('copy a PostgreSQL database, then keep in step with it')
    .argument('[source]', 'postgres://USER@HOST:PORT/DATABASE (or FIRNGRID_SOURCE; the password may be in PGPASSWORD)')
    .addOption(
      option('--tables <names>', 'only these: NAME, SCHEMA.NAME or SCHEMA.* (default: all)').argParser(commaList),
    )
    .addOption(
      option('--facts <names>', 'the fact tables (default: those that nothing refers to)').argParser(commaList),
    )
    .addOption(option('--slot <name>', 'the replication slot and publication (default: firngrid_DATABASE)'))
    .addOption(option('--recopy', 'empty the tables and copy them again whenever there is no other way to go on'))
    .addOption(option('--status', 'show how far the cluster has got, and exit').conflicts(['stop', ...following]))
    .addOption(option('--stop', 'catch up, make the tables writable, and drop the slot').conflicts(following))
    .addOption(option('--force', 'with --stop: do not catch up first'))
    .addOption(jsonOption())
    .action(async (source, options) => (await import('../commands/follow.ts')).runFollow(source, options));
}
