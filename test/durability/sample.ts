import { defineSchema, fact, t } from '../../src/index.ts';

// What the folder `format-1` holds. Its log has a map, entries and checkpoints, and has lost its first files to those.

export const sampleSchema = defineSchema({
  thing: fact({
    columns: {
      id: t.int(),
      big: t.bigint(),
      ratio: t.float(),
      price: t.decimal(12, 2),
      name: t.text().nullable(),
      isNew: t.boolean(),
      day: t.date(),
      at: t.timestamp(),
      extra: t.json(),
      raw: t.bytes(),
    },
    key: ['id'],
  }),
});

export const sampleRows = Array.from({ length: 8 }, (_, id) => ({
  id,
  big: 2n ** 62n + BigInt(id),
  ratio: id / 3,
  price: `${id}.50`,
  name: id === 3 ? null : `Åsa ${id} ❄`,
  isNew: id % 2 === 0,
  day: `2024-02-2${id}`,
  at: new Date(1_700_000_000_000 + id),
  extra: { list: [id, null] },
  raw: Uint8Array.of(0, id, 255),
}));
