import type { Command } from 'commander';
import { option } from './options.ts';

/** `schema push` and `schema diff`. `withSource` adds what says where the cluster is and how to read the file. */
export function addMigrationCommands(schema: Command, withSource: (command: Command) => Command): void {
  const load = (): Promise<typeof import('./commands/migrate.ts')> => import('./commands/migrate.ts');
  const declare = (name: string, description: string): Command =>
    withSource(schema.command(name))
      .description(description)
      .argument('<file>', 'a TypeScript or JavaScript module, JSON, or SQL DDL')
      .addOption(
        option('--rename <old=new>', 'a table, or table.column, has a new name; repeat it for more').argParser(
          (text: string, earlier: string[] | undefined) => [...(earlier ?? []), text],
        ),
      )
      .addOption(option('--json', 'print JSON'));

  declare('push', 'give a cluster its schema, or change it while it serves')
    .addOption(option('--allow-drop', 'consent to lose whatever the file leaves out'))
    .action(async (path, options) => (await load()).runPush(path, options));
  declare('diff', 'show what a push would change')
    .addOption(option('--exit-code', 'exit with 1 if it would change anything'))
    .action(async (path, options) => (await load()).runDiff(path, options));
}
