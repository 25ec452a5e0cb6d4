import { hasSqlDetails, type Node, parseSync } from 'libpg-query';
import { fail, printable, SqlError } from './errors.ts';
import { SQL_LIMITS } from './limits.ts';

const utf8 = new TextEncoder();
const fromUtf8 = new TextDecoder();

/** One statement of a text, as PostgreSQL's parser reads it. */
export interface Statement {
  readonly node: Node;
  /** All of the text, in which errors give their positions. */
  readonly source: string;
  /** Where it starts, as the parser counts. */
  readonly location: number;
}

/** The parser must have been loaded. Empty statements are left out. */
export function splitStatements(source: string): Statement[] {
  if (source.length > SQL_LIMITS.textLength)
    fail('programLimitExceeded', `SQL may have ${SQL_LIMITS.textLength} characters`);
  if (source.includes('\0') || !source.isWellFormed())
    fail('characterNotInRepertoire', 'the SQL has a NUL character or a lone surrogate');
  if (source.trim() === '') return [];
  try {
    return (parseSync(source).stmts ?? []).map(({ stmt, stmt_location: location = 0 }) => ({
      node: stmt!,
      source,
      location,
    }));
  } catch (error) {
    if (!hasSqlDetails(error)) throw error;
    if (/stack depth|memory exhausted/.test(error.message))
      fail('statementTooComplex', `a statement may be nested ${SQL_LIMITS.depth} deep`);
    throw new SqlError('syntaxError', printable(error.message)).placeAt(error.sqlDetails!.cursorPosition + 1);
  }
}

/** Gives an error its position in the statement's text, if it has a place there. */
export function placed(error: unknown, { source }: Statement): unknown {
  if (!(error instanceof SqlError) || error.location === undefined || error.position !== undefined) return error;
  return error.placeAt(Array.from(fromUtf8.decode(utf8.encode(source).subarray(0, error.location))).length + 1);
}
