import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { defineSchema, fact, openGrid, t } from '../../src/index.ts';
import { importFile } from '../../src/transfer/index.ts';

const FOLDER = join(import.meta.dirname, '../../../shared/data/csv-spectrum');
const byText = (rows: object[]) => rows.map((row) => JSON.stringify(row)).sort();

describe('the csv-spectrum cases', () => {
  const names = readdirSync(join(FOLDER, 'csvs')).map((file) => file.replace('.csv', ''));
  it('are all here', () => void expect(names).to.have.length(11));

  for (const name of names) {
    it(`${name} imports as its JSON says, and so does that`, async () => {
      const [csv, json] = [join(FOLDER, 'csvs', `${name}.csv`), join(FOLDER, 'json', `${name}.json`)];
      const expected = JSON.parse(readFileSync(json, 'utf8'));
      const select = Object.keys(expected[0]);
      const table = () =>
        fact({
          columns: { id: t.id(), ...Object.fromEntries(select.map((column) => [column, t.text()])) },
          key: ['id'],
        });
      const grid = await openGrid({ schema: defineSchema({ csv: table(), json: table() }), partitions: 2 });
      try {
        for (const [into, path] of Object.entries({ csv, json })) {
          await importFile(grid, into, path);
          expect(byText(await grid.tables[into].find({ select }))).to.eql(byText(expected));
        }
      } finally {
        await grid.close();
      }
    });
  }
});
