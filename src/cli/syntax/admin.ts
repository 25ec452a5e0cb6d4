import type { Command } from 'commander';
import { commaList, option } from '../options.ts';
import { withSecret } from '../security-options.ts';
import { jsonOption, withClientOptions } from './shared.ts';

export function addAdminCommands(program: Command): void {
  withClientOptions(program.command('status'))
    .description('show members, partitions, skew and copies')
    .addOption(jsonOption())
    .action(async (options) => (await import('../commands/status.ts')).runStatus(options));

  withClientOptions(program.command('drain'))
    .description("hand a node's partitions over, and wait until it has left")
    .argument('<node>', 'its id or URL')
    .addOption(option('--force', 'stop even the last node; in memory, its data is lost'))
    .action(async (node, options) => (await import('../commands/drain.ts')).runDrain(node, options));
}

export function addTokenCommand(program: Command): void {
  withSecret(program.command('token').description("print a token, signed with the cluster's secret"))
    .addOption(option('--read <tables>', "the tables that it may read; '*' is all").argParser(commaList))
    .addOption(option('--write <tables>', 'those that it may also write').argParser(commaList))
    .addOption(option('--admin <tables>', "those that it may also migrate; '*' allows everything").argParser(commaList))
    .addOption(option('--call <names>', 'the procedures and jobs that it may run').argParser(commaList))
    .addOption(option('--monitor', 'it may see status and metrics'))
    .addOption(option('--name <holder>', 'who holds it; tokens with one name share idempotency keys'))
    .addOption(option('--expires <time>', 'how long it lasts, such as 15m, 30d or never').default('1h'))
    .action(async (options) => (await import('../commands/token.ts')).runToken(options));
}

export function addSqlCommand(program: Command): void {
  withClientOptions(program.command('sql'))
    .description('run SQL; with no query, from a shell or from standard input')
    .argument('[query]')
    .addOption(jsonOption())
    .addOption(option('--csv', 'print CSV').conflicts('json'))
    .addOption(
      option('--reads <from>', 'with analytics, statements only read, from the analytics nodes').choices([
        'serving',
        'analytics',
      ]),
    )
    .action(async (query, options) => (await import('../commands/sql.ts')).runSql(query, options));
}
