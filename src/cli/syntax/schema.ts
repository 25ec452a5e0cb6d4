import type { Command } from 'commander';
import { LIMITS } from '../../base/limits.ts';
import { option, wholeNumber } from '../options.ts';
import { DEFAULT_PORT, jsonOption, SCHEMA_FILE, withClientOptions, withFileOptions, withSqlOptions } from './shared.ts';

const MOST_ADVISED_NODES = 1024;

export function addSchemaCommands(program: Command): void {
  const schema = program.command('schema').description('push, compare, show or get advice on a schema');
  addMigrationCommands(schema);
  withSqlOptions(withClientOptions(schema.command('show')))
    .description("show a file's schema, or the cluster's")
    .argument('[file]', SCHEMA_FILE)
    .addOption(jsonOption())
    .addOption(option('--ts', 'print a TypeScript module').conflicts('json'))
    .action(async (path, options) => (await import('../commands/schema.ts')).runShow(path, options));
  withFileOptions(withSqlOptions(schema.command('advise')))
    .description('recommend facts, dimensions and partition keys for some data, and predict memory')
    .argument('<file>', SCHEMA_FILE)
    .addOption(option('--data <folder>', 'files named after their tables').makeOptionMandatory())
    .addOption(option('--nodes <count>', 'how many nodes').argParser(wholeNumber(1, MOST_ADVISED_NODES)).default(3))
    .addOption(
      option('--backups <count>', 'backups of each partition').argParser(wholeNumber(0, LIMITS.backups)).default(1),
    )
    .addOption(
      option('--partitions <count>', 'how many partitions').argParser(wholeNumber(1, LIMITS.partitions)).default(256),
    )
    .addOption(jsonOption())
    .action(async (path, options) => (await import('../commands/advise.ts')).runAdvise(path, DEFAULT_PORT, options));
}

/** `schema push` and `schema diff`. */
function addMigrationCommands(schema: Command): void {
  const load = (): Promise<typeof import('../commands/migrate.ts')> => import('../commands/migrate.ts');
  const declare = (name: string, description: string): Command =>
    withSqlOptions(withClientOptions(schema.command(name)))
      .description(description)
      .argument('<file>', SCHEMA_FILE)
      .addOption(
        option('--rename <old=new>', 'a table, or table.column, has a new name; repeat it for more').argParser(
          (text: string, earlier: string[] | undefined) => [...(earlier ?? []), text],
        ),
      )
      .addOption(jsonOption());

  declare('push', 'give a cluster its schema, or change it while it serves')
    .addOption(option('--allow-drop', 'consent to lose whatever the file leaves out'))
    .action(async (path, options) => (await load()).runPush(path, options));
  declare('diff', 'show what a push would change')
    .addOption(option('--exit-code', 'exit with 1 if it would change anything'))
    .action(async (path, options) => (await load()).runDiff(path, options));
}
