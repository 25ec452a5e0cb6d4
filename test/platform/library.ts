import { expect } from 'chai';
import { defineSchema, dimension, fact, type Grid, t } from '../../src/index.ts';

export const schema = defineSchema({
  author: dimension({ columns: { id: t.int(), name: t.text() }, key: ['id'] }),
  book: fact({
    columns: { id: t.int(), authorId: t.int() },
    key: ['id'],
    references: { author: { to: 'author', by: ['authorId'] } },
  }),
});

export type Library = Grid<typeof schema>;

const IDS = Array.from({ length: 50 }, (_, id) => id);

export async function stock({ tables }: Library) {
  await tables.author.putMany(IDS.map((id) => ({ id, name: `author ${id}` })));
  await tables.book.putMany(IDS.map((id) => ({ id, authorId: 49 - id })));
}

export async function expectStocked({ tables }: Library) {
  const books = await tables.book.getMany(IDS, { with: { author: true } });
  expect(books.map((book) => book?.author.name)).to.deep.equal(IDS.map((id) => `author ${49 - id}`));
}
