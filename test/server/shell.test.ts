import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { parse } from 'csv-parse/sync';
import { commandPath, startDev, succeed } from '../cli/built-package.ts';
import { scratchFolder, until } from '../support/processes.ts';
import { DDL, LONG_QUERY } from './fixture.ts';

describe('firngrid sql', () => {
  let dev: Awaited<ReturnType<typeof startDev>>;
  const sql = (...args: string[]) => succeed(['sql', '--url', dev.url, ...args]);
  const piped = (input: string) =>
    spawnSync(process.execPath, [commandPath(), 'sql', '--url', dev.url, '--csv'], { input, encoding: 'utf8' });

  before(async () => {
    dev = await startDev('--nodes', '1');
    const file = join(scratchFolder(), 'schema.sql');
    writeFileSync(file, DDL);
    await succeed(['schema', 'push', file, '--url', dev.url]);
    expect(await sql("insert into customer values (1, '漢字', ''), (20, E'=1+1,\\n\"\\x1b', null)")).to.equal(
      'INSERT 0 2\n',
    );
  });

  after(() => dev?.end('SIGTERM'));

  it('aligns a table, and shows control characters as text', async () => {
    expect((await sql('select name, id from customer order by id')).split('\n')).to.deep.equal([
      ' name               | id',
      '--------------------+----',
      ' 漢字               |  1',
      ' =1+1,\\u000a"\\u001b | 20',
      '(2 rows)',
      '',
    ]);
  });

  it('prints exact JSON', async () => {
    const text =
      "select 9007199254740993 as n, 1.10 as d, 2 as n, 'NaN'::float8 as f, timestamptz '2026-01-02 03:04:05.000006+00' as t, '{\"a\":1}'::json as j";
    expect(JSON.parse(await sql('--json', text))).to.deep.equal([
      { n: '9007199254740993', d: '1.10', n_1: 2, f: 'NaN', t: '2026-01-02T03:04:05.000006Z', j: { a: 1 } },
    ]);
  });

  it('prints CSV that no spreadsheet runs', async () => {
    expect(parse(await sql('--csv', 'select -id as id, name from customer order by 1'))).to.deep.equal([
      ['id', 'name'],
      ['-20', '\'=1+1,\n"\x1b'],
      ['-1', '漢字'],
    ]);
  });

  it('runs a script a statement at a time, up to its first error', () => {
    const { stdout, stderr, status } = piped(
      "\ufeffselect ';\n' -- not yet;\r\n as a; select 2\n as b;\nselect nope;\nselect 3;",
    );
    expect([stdout, status]).to.deep.equal(['a\n";\n"\nb\n2\n', 1]);
    expect(stderr).to.equal('error 42703: column "nope" does not exist (at character 8)\n');
  });

  it('keeps the lines of a text as they are, and takes a shortcut after a comment', () => {
    expect(piped("-- tables\n\n\\dt\nselect length('\n\ufeff\n-- \n');").stdout).to.equal(
      'table\ncustomer\norder\nlength\n7\n',
    );
  });

  it('says that a transaction left open was rolled back', () => {
    const { stderr, status } = piped('begin;\ndelete from customer');
    expect([stderr.includes('rolled back'), status]).to.deep.equal([true, 1]);
    expect(piped('select count(*) from customer;\n\\dt\n').stdout).to.equal('count\n2\ntable\ncustomer\norder\n');
  });

  it('at a terminal, cancels with Ctrl-C and remembers lines for the next time', async () => {
    const home = scratchFolder();
    const atTerminal = async (...exchanges: [keys: string, expected: string][]) => {
      // Node decides by these two alone whether it prompts and edits lines.
      const terminal = 'data:text/javascript,process.stdin.isTTY=process.stdout.isTTY=true';
      const env = { ...process.env, HOME: home, USERPROFILE: home, TERM: 'xterm' };
      const child = spawn(process.execPath, ['--import', terminal, commandPath(), 'sql', '--url', dev.url], { env });
      let output = '';
      for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (output += chunk));
      for (const [keys, expected] of [['', 'firngrid=>'], ...exchanges]) {
        child.stdin.write(keys);
        await until(expected, () => output.includes(expected));
        output = '';
      }
      child.stdin.end('\\q\r');
      expect((await once(child, 'close'))[0]).to.equal(0);
    };
    await atTerminal(
      ['begin;\r', 'firngrid=*>'],
      [`${LONG_QUERY};\r`, '> 0;'],
      ['\x03', 'error 57014'],
      ['rollback;\r', 'ROLLBACK'],
      ['\\d order\r', 'numeric(12,2)'],
    );
    await atTerminal(['\x1b[A\x1b[A\r', 'numeric(12,2)']);
    expect(statSync(join(home, '.firngrid_history')).mode & 0o077).to.equal(0);
  });
});
