import { type Command, InvalidArgumentError } from 'commander';
import { FORMATS } from '../transfer/file-names.ts';
import { commaList, option, wholeNumber } from './options.ts';

export function addFileCommands(program: Command, withClientOptions: (command: Command) => Command): void {
  withWorkOptions(withFileOptions(withClientOptions(program.command('import'))))
    .description('check and load a folder of files named after their tables, or one file into one table')
    .argument('<folder-or-table>')
    .argument('[file]', `its ending tells its format: ${FORMATS.join(', ')}, and then perhaps .gz`)
    .addOption(option('--replace', 'replace a row whose key is taken, instead of stopping'))
    .addOption(option('--rejects <file>', 'list the rows that cannot be stored there, and load the rest'))
    .addOption(option('--dry-run', 'check, and store nothing'))
    .addOption(option('--json', 'print JSON'))
    .action(async (target, file, options) => (await import('./commands/import.ts')).runImport(target, file, options));

  withClientOptions(program.command('export'))
    .description('write one snapshot of all tables into a folder, or one table into one file')
    .argument('<folder-or-table>')
    .argument('[file]', 'its ending tells its format')
    .addOption(option('--format <name>', "of a folder's files (default: csv)").choices(FORMATS))
    .addOption(option('--gzip', "compress a folder's files"))
    .addOption(option('--tables <names>', 'only these').argParser(commaList))
    .addOption(option('--overwrite', 'replace files that exist'))
    .addOption(option('--no-escape', 'leave text in CSV as it is, even if a spreadsheet would run it as a formula'))
    .addOption(option('--json', 'print JSON'))
    .action(async (target, file, options) => (await import('./commands/export.ts')).runExport(target, file, options));
}

export function withFileOptions(command: Command): Command {
  return command
    .addOption(option('--null <text>', 'the unquoted text that means null (default: an empty field)'))
    .addOption(option('--empty-as-null', 'read "" as null too, where the column is nullable'))
    .addOption(option('--ignore-unknown', 'leave out columns that the table does not have'))
    .addOption(option('--dates <order>', 'how to read 01/02/2024').choices(['dmy', 'mdy']))
    .addOption(option('--decimal <mark>', 'how to read 1,234 and 1.234').choices(['point', 'comma']))
    .addOption(
      option(
        '--escaped <yes|no>',
        "whether an export put ' before formulas (default: as its folder records)",
      ).argParser(yesOrNo),
    );
}

export function withWorkOptions(command: Command): Command {
  const positive = wholeNumber(1, Number.MAX_SAFE_INTEGER);
  return command
    .addOption(option('--workers <count>', 'processes to work in (default: one for each core)').argParser(positive))
    .addOption(option('--scratch <folder>', "for temporary files (default: the system's)"));
}

function yesOrNo(text: string): boolean {
  if (text !== 'yes' && text !== 'no') throw new InvalidArgumentError('It must be yes or no.');
  return text === 'yes';
}
