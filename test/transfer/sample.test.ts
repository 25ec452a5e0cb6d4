import { join } from 'node:path';
import { expect } from 'chai';
import { defineSchema, fact, t } from '../../src/schema/index.ts';
import { TableFile } from '../../src/transfer/table-file.ts';
import { rowsIn } from './files.ts';

const columns = {
  id: t.int(),
  kind: t.text().nullable(),
  name: t.text(),
  price: t.decimal(20, 2),
  at: t.timestamp(),
  doc: t.json(),
};
const [table] = defineSchema({ item: fact({ columns, key: ['id'] }) }).model.tables;

// Each file holds these rows, with `kind` as a dictionary and `at` in nanoseconds, as the library in its name wrote them.
const rows = Array.from({ length: 40 }, (_, id) => ({
  id,
  kind: id % 7 === 0 ? null : `é${id % 5}`,
  name: `a longer string of text ${id}`,
  price: `-${id * 1e13}.01`,
  at: new Date(Date.UTC(1960, 0, 1) + id),
  doc: { a: [id, null] },
}));

describe("reading other libraries' files", () => {
  for (const name of ['pyarrow-lz4.feather', 'pyarrow-zstd.feather', 'pyarrow-int96.parquet', 'polars-lz4.arrow']) {
    it(name, async () => {
      const file = await TableFile.open(table, join(import.meta.dirname, 'sample', name), {});
      expect((await rowsIn(file)).map(({ values }) => values)).to.eql(rows);
    });
  }
});
