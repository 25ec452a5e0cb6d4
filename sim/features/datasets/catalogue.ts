import type { Version } from '../../../src/client/loads/publishing.ts';
import { hashOf } from '../../../src/persistence/objects/manifest.ts';
import type { Cells } from '../../../src/schema/cell.ts';
import { dimension, fact, type Schema, t } from '../../../src/schema/index.ts';
import { Segment } from '../../../src/storage/segment.ts';
import { encodeInKeyOrder } from '../../../src/transfer/check/key-order.ts';
import { hashCells, partitionOf } from '../../../src/wire/hash.ts';
import type { SegmentRef } from '../../../src/wire/loads.ts';
import type { Dice } from '../../world/dice.ts';

export const NAME = 'catalogue';
export const VERSIONS = 4;
export const WARES = 6;
export const STOCKS = 6;
const MAKERS = 3;

const [id, tag] = [t.int(), t.int()];

/** `pick` is live, and the others are published. A row's `tag` is the version that last changed it. */
export const TABLES = {
  maker: dimension({ columns: { id, tag }, key: ['id'] }),
  ware: dimension({
    columns: { id, tag, makerId: t.int() },
    key: ['id'],
    references: { maker: { to: 'maker', by: ['makerId'] } },
  }),
  stock: fact({
    columns: { id, tag, wareId: t.int() },
    key: ['id'],
    indexes: [['tag']],
    references: { ware: { to: 'ware', by: ['wareId'], inverse: 'stocks' } },
  }),
  lot: fact({
    columns: { id, tag },
    key: ['id'],
    references: { stock: { to: 'stock', by: ['id'], inverse: 'lots' } },
  }),
  pick: fact({
    columns: { id, wareId: t.int() },
    key: ['id'],
    references: { ware: { to: 'ware', by: ['wareId'] } },
  }),
};

export type CatalogueRow = Readonly<Record<string, number>>;
/** Each table's rows, by rising id. */
export type Contents = Readonly<Record<'maker' | 'ware' | 'stock' | 'lot', readonly CatalogueRow[]>>;

/** By version. Version 0 is the empty cluster. Each keeps some rows of the one before, so some segments stay too. */
export function drawVersions(dice: Dice): Contents[] {
  const versions: Contents[] = [{ maker: [], ware: [], stock: [], lot: [] }];
  for (let version = 1; version <= VERSIONS; version++) {
    const former = versions.at(-1)!;
    const keeping = dice.pick([0, 0.4, 0.8]);
    const draw = (
      table: keyof Contents,
      ids: number[],
      column?: string,
      targets?: readonly CatalogueRow[],
    ): CatalogueRow[] =>
      ids.map((each): CatalogueRow => {
        const row = former[table].find((old) => old.id === each);
        const isSound = column === undefined || targets!.some((target) => target.id === row?.[column]);
        if (row !== undefined && isSound && dice.chance(keeping)) return row;
        return { id: each, tag: version, ...(column && { [column]: dice.pick(targets!).id }) };
      });
    const some = (count: number): number[] => [...Array(count).keys()].filter((at) => at === 0 || dice.chance(0.8));
    const maker = draw('maker', some(MAKERS));
    const ware = draw('ware', some(WARES), 'makerId', maker);
    const stock = draw('stock', some(STOCKS), 'wareId', ware);
    const lot = draw(
      'lot',
      dice.some(stock, 0.6).map((row) => row.id),
    );
    versions.push({ maker, ware, stock, lot });
  }
  return versions;
}

export function packVersion(schema: Schema, partitions: number, contents: Contents, version: number): Version {
  const stored = new Map<SegmentRef, Uint8Array>();
  for (const [name, rows] of Object.entries(contents)) {
    const table = schema.model.tableByName.get(name)!;
    const segments = new Map<number, Segment>();
    for (const row of rows) {
      const cells: Cells = table.columns.map((column) => row[column.name]);
      const partition = partitionOf(cells, table.partitionBy, partitions);
      if (!segments.has(partition)) segments.set(partition, new Segment(table, partition));
      segments.get(partition)!.insert(hashCells(cells, table.key), cells, 0);
    }
    for (const [partition, segment] of segments) {
      const bytes = encodeInKeyOrder(segment);
      stored.set({ table: name, partition, bytes: bytes.length, hash: hashOf(bytes) }, bytes);
    }
  }
  return {
    name: NAME,
    version,
    build: `build${version}`,
    location: 'memory',
    schema: schema.toJSON(),
    partitions,
    tables: Object.keys(contents),
    segments: [...stored.keys()],
    read: (segment) => Promise.resolve(stored.get(segment)!),
  };
}
