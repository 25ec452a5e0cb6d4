import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { defineSchema, dimension, t } from '../../src/index.ts';
import { connect } from '../../src/embed/connect.ts';
import { startDev, succeed } from '../cli/built-package.ts';
import { folderOf } from './files.ts';

describe('the import and export commands', () => {
  it('list rejects, and round-trip a table through a file', async () => {
    const schema = defineSchema({ city: dimension({ columns: { id: t.int(), name: t.text() }, key: ['id'] }) });
    const dev = await startDev('--nodes', '1', '--partitions', '4');
    const grid = await connect(dev.url, { schema });
    try {
      const [env, folder] = [{ FIRNGRID_URL: dev.url }, folderOf({})];
      const [input, rejects, out] = ['in.txt', 'rejects.csv', 'city.csv'].map((name) => join(folder, name));
      writeFileSync(input, 'id;name\n1;=Oslo\nx;Rome\n');
      expect(await succeed(['import', 'city', input, '--rejects', rejects], env)).to.include(
        'rejected 1 row (city: 1 row)',
      );
      expect(JSON.parse(await succeed(['export', 'city', out, '--json'], env))).to.eql({ rows: { city: 1 } });
      expect(readFileSync(out, 'utf8')).to.equal("id,name\n1,'=Oslo\n");
      await grid.tables.city.delete(1);
      await succeed(['import', 'city', out], env);
      expect(await grid.tables.city.find()).to.eql([{ id: 1, name: '=Oslo' }]);
    } finally {
      await grid.close();
      await dev.end('SIGTERM');
    }
  });
});
