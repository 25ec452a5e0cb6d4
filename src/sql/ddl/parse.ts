import type { Node } from 'libpg-query';
import { refuse } from '../../schema/reading.ts';
import { printable } from '../errors.ts';

export interface DdlStatement {
  readonly node: Node;
  /** Its first words, to name it in a message. */
  readonly opening: string;
}

const OPENING_BYTES = 60;
/** The psql commands that pg_dump writes. */
const PSQL_GUARD = /^\\(?:(?:un)?restrict \w+|connect .+|encoding \w+)[ \t\r]*$/gm;

export async function parseStatements(ddl: string): Promise<DdlStatement[]> {
  if (ddl.includes('\0')) refuse('SQL', 'the text has a NUL character, at which the parser would stop reading');
  const text = `${ddl.replace(PSQL_GUARD, '')}\n`;
  const { parse, hasSqlDetails } = await import('libpg-query');
  if (text.trim() === '') return [];
  const { stmts = [] } = await parse(text).catch((error: unknown) => {
    if (!hasSqlDetails(error)) throw error;
    return refuse(`SQL line ${lineAt(text, error.sqlDetails!.cursorPosition)}`, printable(error.message));
  });
  const bytes = new TextEncoder().encode(text);
  const decoder = new TextDecoder();
  return stmts.map(({ stmt, stmt_location: start = 0, stmt_len: length = Infinity }) => {
    const opening = printable(decoder.decode(bytes.subarray(start, start + Math.min(length, OPENING_BYTES))));
    return { node: stmt!, opening };
  });
}

/** `position` counts code points. */
function lineAt(text: string, position: number): number {
  let line = 1;
  let left = position;
  for (const character of text) {
    if (left-- <= 0) break;
    if (character === '\n') line++;
  }
  return line;
}
