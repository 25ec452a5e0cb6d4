import { once } from 'node:events';
import { printable } from '../../base/format.ts';
import { readOnlyGrid } from '../../client/analytics/with-analytics.ts';
import type { ReadsFrom } from '../../client/api.ts';
import { connect } from '../../embed/connect.ts';
import { databaseWithCatalog } from '../../server/catalog/catalog.ts';
import type { Answer, Command } from '../../server/sessions/command.ts';
import { reportOf } from '../../server/sessions/session-error.ts';
import { SqlSession } from '../../server/sessions/sql-session.ts';
import { type ClientOptions, linkOptions } from '../session.ts';
import { type Format, linesOf } from '../sql/output.ts';
import { runShell } from '../sql/shell.ts';
import { print, printError } from '../terminal.ts';

const CHUNK_CHARACTERS = 64 * 1024;

interface SqlOptions extends ClientOptions {
  readonly json?: boolean;
  readonly csv?: boolean;
  readonly reads?: ReadsFrom;
}

export async function runSql(query: string | undefined, options: SqlOptions): Promise<void> {
  const format: Format = options.json ? 'json' : options.csv ? 'csv' : 'table';
  const link = await linkOptions(options);
  const grid = await connect(options.url, link);
  const session = new SqlSession(await databaseWithCatalog(options.reads === 'analytics' ? readOnlyGrid(grid) : grid), {
    warn: ({ message }) => printError(`warning: ${message}`),
    deallocate: () => false,
  });
  if (link.timeoutMs !== undefined)
    session.configure((settings) => settings.with('statement_timeout', String(Math.ceil(link.timeoutMs!))), false);
  const run = async (text: string): Promise<boolean> => {
    try {
      await session.runText(text, (command, answer) => show(format, command, answer));
      return true;
    } catch (error) {
      const { sqlState, message, position } = reportOf(error);
      printError(`error ${sqlState}: ${message}${position === undefined ? '' : ` (at character ${position})`}`);
      return false;
    }
  };
  try {
    const succeeded = await (query === undefined ? runShell(session, run) : run(query));
    if (session.status === 'T')
      printError('the open transaction was rolled back; end it with COMMIT to keep its writes');
    if (!succeeded || session.status !== 'I') process.exitCode = 1;
  } finally {
    session.close();
    await grid.close();
  }
}

/** CSV and JSON are for programs, so they hold nothing but rows. */
async function show(format: Format, { columns, writes }: Command, answer: Answer): Promise<void> {
  let chunk = '';
  for (const line of columns === undefined ? [] : linesOf(format, columns, answer.rows)) {
    chunk += `${process.stdout.isTTY ? printable(line) : line}\n`;
    if (chunk.length < CHUNK_CHARACTERS) continue;
    if (!process.stdout.write(chunk)) await once(process.stdout, 'drain');
    chunk = '';
  }
  process.stdout.write(chunk);
  if (format === 'table' && (columns === undefined || writes)) print(answer.tag(answer.rows.length));
}
