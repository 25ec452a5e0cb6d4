import { createInterface } from 'node:readline';
import type { SqlSession } from '../../server/sessions/sql-session.ts';
import { SqlError } from '../../sql/errors.ts';
import { print } from '../terminal.ts';
import { History, HISTORY_LINES } from './history.ts';

const PROMPTS = { I: 'firngrid=> ', T: 'firngrid=*> ', E: 'firngrid=!> ' } as const;
const CONTINUED = 'firngrid-> ';
const HELP = 'End a statement with a semicolon. \\d lists the tables, \\d TABLE its columns, and \\q leaves.';
const TABLES = 'select table_name as "table" from information_schema.tables order by 1';
const COLUMNS = `select attname as "column", format_type(atttypid, atttypmod) as type, not attnotnull as nullable
  from pg_attribute where attrelid = NAME::regclass order by attnum`;

/** Runs one text and shows its outcome. It resolves to whether that was a success. */
export type Runner = (text: string) => Promise<boolean>;

/** Reads statements from standard input. At a terminal it prompts and goes on after an error; otherwise it stops there. */
export async function runShell(session: SqlSession, run: Runner): Promise<boolean> {
  const terminal = process.stdin.isTTY && process.stdout.isTTY;
  const history = terminal ? new History() : undefined;
  const lines = createInterface({
    input: process.stdin,
    output: terminal ? process.stdout : undefined,
    terminal,
    history: await history?.load(),
    historySize: HISTORY_LINES,
    crlfDelay: Infinity,
  });
  let pending = '';
  const prompt = (): void => {
    lines.setPrompt(pending === '' ? PROMPTS[session.status] : CONTINUED);
    lines.prompt();
  };
  let isRunning = false;
  lines.on('history', (all) => history?.save(all));
  lines.on('SIGINT', () => {
    if (isRunning) return session.cancel();
    pending = '';
    lines.write(null, { ctrl: true, name: 'e' });
    lines.write(null, { ctrl: true, name: 'u' });
    prompt();
  });
  if (terminal) print(HELP);
  prompt();
  try {
    for await (const line of lines) {
      const shortcut = pending === '' && line.trimStart().startsWith('\\') ? line.trim() : undefined;
      if (shortcut === '\\q' || (pending === '' && /^\s*(quit|exit)\s*;?\s*$/.test(line))) return true;
      if (shortcut !== undefined) pending = queryFor(shortcut);
      else if (pending !== '') pending += `${line}\n`;
      else if (!/^\s*(--|$)/.test(line)) pending = `${line.trimStart()}\n`;
      if (shortcut !== undefined || (line.includes(';') && isComplete(session, pending))) {
        isRunning = true;
        if (!(await run(pending)) && !terminal) return false;
        [pending, isRunning] = ['', false];
      }
      if (terminal) prompt();
    }
    return terminal || run(pending);
  } finally {
    lines.close();
  }
}

function queryFor(shortcut: string): string {
  const [, command, name] = /^(\S+)\s*(.*?);?$/s.exec(shortcut)!;
  if (command !== '\\d' && command !== '\\dt') return shortcut;
  return name === '' ? TABLES : COLUMNS.replace('NAME', () => `'${name.replaceAll("'", "''")}'`);
}

/** A statement put after a whole text is one of its own. In an open string, comment or statement it is not. */
function isComplete({ database }: SqlSession, text: string): boolean {
  try {
    const last = database.split(`${text}rollback`).at(-1);
    return last !== undefined && 'TransactionStmt' in last.node;
  } catch (error) {
    if (!(error instanceof SqlError) || error.position === undefined) return true;
    return !error.reason.startsWith('unterminated') && error.position <= Array.from(text).length;
  }
}
