import type { Command } from 'commander';
import { FORMATS } from '../../transfer/file-names.ts';
import { commaList, option } from '../options.ts';
import { jsonOption, withClientOptions, withFileOptions, withWorkOptions } from './shared.ts';

export function addFileCommands(program: Command): void {
  withWorkOptions(withFileOptions(withClientOptions(program.command('import'))))
    .description('check and load a folder of files named after their tables, or one file into one table')
    .argument('<folder-or-table>')
    .argument('[file]', `its ending tells its format: ${FORMATS.join(', ')}, and then perhaps .gz`)
    .addOption(option('--replace', 'replace a row whose key is taken, instead of stopping'))
    .addOption(option('--rejects <file>', 'list the rows that cannot be stored there, and load the rest'))
    .addOption(option('--dry-run', 'check, and store nothing'))
    .addOption(jsonOption())
    .action(async (target, file, options) => (await import('../commands/import.ts')).runImport(target, file, options));

  withClientOptions(program.command('export'))
    .description('write one snapshot of all tables into a folder, or one table into one file')
    .argument('<folder-or-table>')
    .argument('[file]', 'its ending tells its format')
    .addOption(option('--format <name>', "of a folder's files (default: csv)").choices(FORMATS))
    .addOption(option('--gzip', "compress a folder's files"))
    .addOption(option('--tables <names>', 'only these').argParser(commaList))
    .addOption(option('--overwrite', 'replace files that exist'))
    .addOption(option('--no-escape', 'leave text in CSV as it is, even if a spreadsheet would run it as a formula'))
    .addOption(jsonOption())
    .action(async (target, file, options) => (await import('../commands/export.ts')).runExport(target, file, options));
}
