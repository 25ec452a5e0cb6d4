import { counted } from '../../../base/format.ts';
import type { Column } from '../../../sql/expression.ts';
import type { Row } from '../../../sql/values/value.ts';
import { databaseWithCatalog } from '../../catalog/catalog.ts';
import { type Content, markup, named } from '../../drawing/markup.ts';
import { formatDuration } from '../../drawing/numbers.ts';
import { figure, table, warnings } from '../../drawing/parts.ts';
import type { Answer, Command } from '../../sessions/command.ts';
import { reportOf, SessionError } from '../../sessions/session-error.ts';
import { SqlSession } from '../../sessions/sql-session.ts';
import { NO_SCHEMA, type View, type Visit } from '../view.ts';

/** What the page shows of results. */
const MOST = { results: 10, rows: 200, cells: 5000, characters: 300 } as const;
const EXPLAIN = 'explain ';

const FORM = markup`<form data-into="answer">
<label for="text">Statements, in PostgreSQL’s SQL. Ctrl-Enter runs them.</label>
<textarea id="text" name="text" rows="6" spellcheck="false" autocapitalize="off" required></textarea>
<div class="controls"><button name="do" value="run">Run</button><button name="do" value="explain" class="plain">Explain</button>
<label><input type="checkbox" name="writes"> Allow writes</label></div>
</form><div id="answer" aria-live="polite"></div>`;

export const sqlView: View = {
  id: 'sql',
  title: 'SQL',
  async draw(visit: Visit, form: URLSearchParams, signal: AbortSignal): Promise<Content> {
    if (visit.map.schema === null) return NO_SCHEMA;
    const text = form.get('text');
    if (text === null) return FORM;
    const grid = await visit.openGrid();
    try {
      const notes: string[] = [];
      const session = new SqlSession(await databaseWithCatalog(grid), {
        warn: ({ message }) => notes.push(message),
        deallocate: () => false,
      });
      signal.throwIfAborted();
      signal.addEventListener('abort', () => session.close());
      const results = await run(session, text, form, notes);
      if (session.status !== 'I')
        notes.push('The open transaction was rolled back. End it with COMMIT to keep its writes.');
      session.close();
      return [warnings(notes.slice(-MOST.results)), results];
    } finally {
      await grid.close();
    }
  },
};

async function run(session: SqlSession, text: string, form: URLSearchParams, notes: string[]): Promise<Content> {
  const prefix = form.get('do') === 'explain' && !/^\s*explain\b/i.test(text) ? EXPLAIN : '';
  const results: Content[] = [];
  let began = performance.now();
  try {
    if (form.get('do') === 'explain' && session.database.split(prefix + text).length > 1)
      throw new SessionError('syntaxError', 'explain takes one statement');
    if (!form.has('writes'))
      session.configure((settings) => settings.with('default_transaction_read_only', 'on'), false);
    const count = await session.runText(prefix + text, (command, answer) => {
      results.push(resultOf(command, answer, performance.now() - began));
      if (results.length > MOST.results) results.shift();
      began = performance.now();
    });
    if (count > MOST.results) notes.push(`Only the last ${MOST.results} of ${count} results are shown.`);
  } catch (error) {
    const { sqlState, message, position } = reportOf(error);
    const place = position === undefined ? '' : `, at character ${position - prefix.length}`;
    notes.push(`Error ${sqlState}${place}: ${message}`);
  }
  return results;
}

function resultOf({ columns }: Command, answer: Answer, elapsedMs: number): Content {
  const { rows } = answer;
  const tag = answer.tag(rows.length);
  const took = formatDuration(elapsedMs);
  if (columns === undefined) return markup`<p>${tag}, in ${took}</p>`;
  if (tag === 'EXPLAIN')
    return figure(
      'The plan',
      [],
      markup`<pre class="scrolls" tabindex="0">${rows.map(([line]) => markup`${line as string}\n`)}</pre>`,
    );
  const shown = rows.slice(0, Math.min(MOST.rows, Math.ceil(MOST.cells / columns.length)));
  const caption = `${counted(rows.length, 'row')} in ${took}${shown.length < rows.length ? `, of which the first ${shown.length}` : ''}`;
  const headings = columns.map(({ name }) => named(name));
  return figure(
    caption,
    [],
    table(
      headings,
      shown.map((row) => cellsOf(columns, row)),
      columns.length,
    ),
  );
}

function cellsOf(columns: readonly Column[], row: Row): Content[] {
  return columns.map(({ type }, at) => {
    if (row[at] === null) return markup`<i class="null">null</i>`;
    const text = type.format(row[at]);
    return named(text.length > MOST.characters ? `${text.slice(0, MOST.characters).toWellFormed()}…` : text);
  });
}
