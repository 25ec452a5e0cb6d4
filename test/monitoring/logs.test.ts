import { expect } from 'chai';
import { connect } from '../../src/index.ts';
import { createLogger, type LogOptions } from '../../src/server/monitoring/logger.ts';
import { type Library, schema } from '../platform/library.ts';
import { until } from '../support/processes.ts';
import { watchedNode } from './fixture.ts';
import { HOSTILE_VALUES } from './hostile.ts';

describe('the log', () => {
  const written = (options: LogOptions, text: string) => {
    const lines: string[] = [];
    const logger = createLogger(options, (line) => lines.push(line));
    logger.info('minor');
    logger.warn({ table: text }, text);
    return lines;
  };

  it('keeps each entry on one line, with no control character, in either format', () => {
    for (const text of HOSTILE_VALUES) {
      const [json] = written({ level: 'warn', format: 'json' }, text);
      expect(JSON.parse(json)).to.include({ level: 'warn', msg: text, table: text, pid: process.pid });
      for (const line of [json, ...written({ level: 'info', format: 'text' }, text)])
        expect(line).to.match(/^\P{Cc}+\n$/u);
    }
    expect(written({ level: 'warn', format: 'text' }, 'a b').join()).to.match(/^\d{4}-\S+Z warn a b table="a b"\n$/);
  });
});

describe('the slow-query log', () => {
  async function logOf(
    options: Parameters<typeof watchedNode>[0],
    work: (grid: Library, log: object[]) => Promise<unknown>,
  ) {
    const node = await watchedNode(options);
    const grid = await connect(node.url, { schema });
    await work(grid, node.log).finally(() => grid.close().then(() => node.close()));
    return node.log;
  }

  async function everyKind({ tables: { author, book }, sql }: Library) {
    await author.insert({ id: 987_654, name: 'Private' });
    await author.insert({ id: 987_654, name: 'Private' }).catch(() => {});
    await book.get(987_654, { with: { author: true } });
    await book.find({ where: { author: { name: { like: 'Priv%' } } }, orderBy: { authorId: 'desc' }, limit: 5 });
    await book.aggregate({ groupBy: { Private: 'author.name' }, select: { n: { count: true } } });
    await sql(`select 1 from author where name = 'Private'`);
  }

  it('tells the shape of each query, and none of its values', async () => {
    const log = await logOf({ slowQueryMs: 0 }, everyKind);
    expect(log.map(({ kind, table, outcome, query }) => [kind, table, outcome, query])).to.deep.equal([
      ['write', 'author', 'ok', 'insert'],
      ['write', 'author', 'failed', 'insert'],
      ['get', 'book', 'ok', 'with author'],
      ['read', 'book', 'ok', 'where author has (name like $1) order by authorId desc, id limit $2'],
      ['read', 'book', 'ok', 'count() group by author.name'],
      ['read', 'author', 'ok', 'where name = $1'],
    ]);
    expect(JSON.stringify(log)).not.to.match(/Priv|987654/);
  });

  it('tells the values when asked to, and nothing of queries below the threshold', async () => {
    const log = await logOf({ slowQueryMs: 0, slowQueryValues: true }, everyKind);
    expect(log[0].values).to.include("987654, 'Private'");
    expect(log[3].values).to.include('Priv%');
    expect(await logOf({}, everyKind)).to.deep.equal([]);
  });

  it("tells a session's SQL without its constants and comments, however long it is", async () => {
    const node = await watchedNode({ slowQueryMs: 0 });
    await (await connect(node.url, { schema })).close();
    const first = `select E'Priv\\'ate\t', $x$Private$x$, 987654 as "é" /* Private */ -- Private\n where true`;
    await node.view('sql', { text: `${first}; select 1.5, '${'Private '.repeat(1000)}'` }).finally(() => node.close());
    expect(node.log.map(({ kind, query }) => [kind, query])).to.deep.equal([
      ['sql', 'select ?, ?, ? as "é" where ?'],
      ['sql', 'select ?, ?…'],
    ]);
  });

  it('logs ten a second, and then how many it left out', async () => {
    const log = await logOf({ slowQueryMs: 0 }, async ({ tables }, entries) => {
      await Promise.all(Array.from({ length: 30 }, (_, id) => tables.book.get(id)));
      await until('the count', () => entries.length > 10);
    });
    expect(log.map(({ count }) => count)).to.deep.equal([...Array(10).fill(undefined), 20]);
  });
});
