import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import fc from 'fast-check';
import { GridError } from '../../src/base/errors.ts';
import { defineSchema, dimension, t } from '../../src/schema/index.ts';
import { TableFile } from '../../src/transfer/table-file.ts';
import { folderOf, rowsIn } from './files.ts';

const columns = { id: t.int(), name: t.text().nullable(), ratio: t.float().nullable(), tags: t.json().nullable() };
const [table] = defineSchema({ item: dimension({ columns, key: ['id'] }) }).model.tables;

const text = fc.string({ unit: fc.constantFrom(...Array.from('"\\{}[],: \né1')), maxLength: 4 });
const nested = fc.array(fc.oneof(text, fc.nat(99), fc.dictionary(text, fc.option(text), { maxKeys: 2 })), {
  maxLength: 2,
});
const row = fc.record(
  { id: fc.nat(99), name: fc.option(text), ratio: fc.constantFrom(0.5, -12, 1e21, null), tags: nested },
  { requiredKeys: ['id'] },
);
const edit = fc.record({ at: fc.nat(), cut: fc.nat(1), put: fc.constantFrom('', ...Array.from('"\\{}[],:\t\n1.e')) });
const samples = fc.sample(fc.tuple(fc.array(row, { minLength: 1, maxLength: 2 }), fc.nat(1), edit), {
  seed: 5,
  numRuns: 200,
});

/** No JSON, but with one meaning: a bare point, a leading zero, an indented first row, and two rows on a line. */
const TOLERATED = /:\s*-?(?:\.|0\d|\d+\.(?!\d))|^\{\n|\}\t?\{"id/;

function parsed(content: string, ending: string) {
  try {
    const rows =
      ending === 'json'
        ? JSON.parse(content)
        : content
            .split('\n')
            .filter((line) => line.trim())
            .map((line) => JSON.parse(line));
    return rows.map((values) => ({ name: null, ratio: null, tags: null, ...values }));
  } catch {
    return undefined;
  }
}

describe('the JSON scanner', () => {
  for (const ending of ['json', 'jsonl']) {
    it(`gives what JSON.parse gives of ${ending} with one character changed, and refuses what that refuses`, async () => {
      const path = join(folderOf({}), `item.${ending}`);
      let accepted = 0;
      for (const [rows, indent, { at, cut, put }] of samples) {
        const whole =
          ending === 'json' ? JSON.stringify(rows, null, indent) : rows.map((each) => JSON.stringify(each)).join('\n');
        const content = whole.slice(0, at % whole.length) + put + whole.slice((at % whole.length) + cut);
        if (TOLERATED.test(content)) continue;
        writeFileSync(path, content);
        const expected = parsed(content, ending);
        try {
          const read = await rowsIn(await TableFile.open(table, path, {}));
          expect(
            read.map(({ values }) => values),
            content,
          ).to.eql(expected);
          accepted++;
        } catch (error) {
          if (!(error instanceof GridError)) throw error;
          // Sound JSON may still not fit the table.
          if (expected !== undefined) expect(error.message, content).to.match(/column/);
        }
      }
      expect(accepted).to.be.within(0.15 * samples.length, 0.6 * samples.length);
    });
  }
});
