import { type Command, InvalidArgumentError, type Option } from 'commander';
import { LIMITS } from '../../base/limits.ts';
import { commaList, option, positive, wholeNumber } from '../options.ts';
import { withClientSecurity } from '../security-options.ts';

export const DEFAULT_PORT = 7400;
export const MOST_LOCAL_NODES = 64;
export const SCHEMA_FILE = 'a TypeScript or JavaScript module, JSON, or SQL DDL';

export function withClientOptions(command: Command): Command {
  const url = `ws://127.0.0.1:${DEFAULT_PORT}`;
  return withClientSecurity(command)
    .addOption(
      option('--url <urls>', 'any nodes of the cluster, separated by commas').argParser(commaList).default([url], url),
    )
    .addOption(
      option('--timeout <seconds>', 'how long to wait for each step').argParser(
        wholeNumber(1, LIMITS.timeoutMs / 1000),
      ),
    );
}

export function withSqlOptions(command: Command): Command {
  return command
    .addOption(
      option('--facts <tables>', 'the facts of a SQL file (default: the tables that nothing refers to)').argParser(
        commaList,
      ),
    )
    .addOption(option('--allow-unenforced', "accept a SQL file's constraints that the grid cannot keep, with a note"));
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
  return command
    .addOption(option('--workers <count>', 'processes to work in (default: one for each core)').argParser(positive))
    .addOption(option('--scratch <folder>', "for temporary files (default: the system's)"));
}

export function jsonOption(): Option {
  return option('--json', 'print JSON');
}

function yesOrNo(text: string): boolean {
  if (text !== 'yes' && text !== 'no') throw new InvalidArgumentError('It must be yes or no.');
  return text === 'yes';
}
