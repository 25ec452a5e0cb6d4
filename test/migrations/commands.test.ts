import { expect } from 'chai';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { run, startDev, succeed } from '../cli/built-package.ts';
import { scratchFolder } from '../support/processes.ts';

describe('schema diff and schema push', () => {
  it('show, refuse and make changes', async () => {
    const dev = await startDev('--nodes', '1', '--partitions', '4');
    const env = { FIRNGRID_URL: dev.url };
    const file = join(scratchFolder(), 'schema.sql');
    try {
      writeFileSync(file, 'create table sale (id bigint primary key, total bigint not null, memo text)');
      await succeed(['schema', 'push', file], env);
      writeFileSync(file, 'create table sale (id bigint primary key, amount bigint not null unique)');
      const rename = ['--rename', 'sale.total=amount'];
      const [diff, refused] = await Promise.all([
        run(['schema', 'diff', file, '--exit-code', ...rename], env),
        run(['schema', 'push', file, ...rename], env),
      ]);
      expect(diff.code).to.equal(1);
      expect(diff.stdout).to.match(
        /^> rename column sale.total to amount\n- drop column sale.memo.*\n\+ add index.*\n\+ add unique.*\n4 changes; 1 drop/,
      );
      expect([refused.code, refused.stderr.includes('--allow-drop')]).to.deep.equal([1, true]);
      expect(
        JSON.parse(await succeed(['schema', 'push', file, '--allow-drop', '--json', ...rename], env)).applied,
      ).to.equal(true);
      expect(await succeed(['schema', 'diff', file, '--exit-code'], env)).to.contain('has this schema already');
    } finally {
      await dev.end('SIGTERM');
    }
  });
});
