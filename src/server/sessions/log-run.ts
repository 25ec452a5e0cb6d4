import { type ScanToken, scanSync } from 'libpg-query';
import type { Statement } from '../../sql/statement.ts';
import { type StatementRun, statementRuns } from '../monitoring/statement-runs.ts';

/** The scanner takes over a second for a megabyte. */
const SCANNED_BYTES = 1500;
const COMMENT = /^(?:--|\/\*)/;
const OPERATOR = /^[-+*/<>=~!@#%^&|`?(),.:[\]]+$/;

/** Tells the slow-query log of a statement that has run, if this process has one. */
export function logRun(statement: Statement, elapsedMs: number): void {
  statementRuns.publish({
    elapsedMs,
    describe: (withValues) => describe(statement, withValues),
  } satisfies StatementRun);
}

function describe({ source, location }: Statement, withValues: boolean): string {
  const bytes = Buffer.from(source).subarray(location);
  const tokens = tokensOf(bytes.toString('utf8', 0, SCANNED_BYTES)).filter(({ text }) => !COMMENT.test(text));
  const end = tokens.findIndex(({ text }) => text === ';');
  const words = tokens.slice(0, end < 0 ? undefined : end).map((token, at) => {
    const gap = at > 0 && token.start > tokens[at - 1].end ? ' ' : '';
    return gap + (withValues || isNoValue(token) ? token.text : '?');
  });
  return words.join('') + (end < 0 && bytes.length > SCANNED_BYTES ? '…' : '');
}

/** The text may have been cut within a quotation or a comment. */
function tokensOf(start: string): ScanToken[] {
  // The scanner's report cannot carry control characters.
  const text = start.replace(/(?![\n\r])\p{Cc}/gu, ' ');
  for (const closing of ['', "'", '"', '*/']) {
    try {
      return scanSync(text + closing).tokens;
    } catch {
      continue;
    }
  }
  return [];
}

function isNoValue({ tokenName, keywordKind, text }: ScanToken): boolean {
  if (keywordKind !== 0) return !/^(?:true|false)$/i.test(text);
  return tokenName === 'IDENT' || tokenName === 'PARAM' || OPERATOR.test(text);
}
