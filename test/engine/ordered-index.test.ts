import { deepStrictEqual } from 'node:assert';
import { expect } from 'chai';
import { type Cell, type Cells, compareCells, NEGATIVE_ZERO, pickCells } from '../../src/schema/cell.ts';
import { OrderedIndex } from '../../src/storage/ordered-index.ts';
import { Segment } from '../../src/storage/segment.ts';
import { hashCells } from '../../src/wire/hash.ts';
import { Dice, randomCell } from './random-rows.ts';
import { shopModel } from './world.ts';

const model = shopModel(true);

function compareTuples(left: Cells, right: Cells): number {
  return right.reduce<number>((sign, cell, at) => sign || compareCells(left[at], cell), 0);
}

function entriesOf(index: OrderedIndex): number[] {
  const positions = [];
  for (let position = index.seek([], false); position < index.seek([], true); position = index.next(position))
    positions.push(position);
  return positions;
}

describe('OrderedIndex', () => {
  for (const table of model.tables) {
    for (const columns of table.indexes) {
      it(`keeps ${table.name} by ${columns.map((at) => table.columns[at].name).join(', ')} as a sorted array does`, () => {
        const dice = new Dice(columns[0]);
        const segments = dice.list(3, (partition) => new Segment(table, partition));
        const index = new OrderedIndex(table, columns, segments);
        const rows: { segment: Segment; slot: number; cells: Cells }[] = [];
        const draw = () =>
          table.columns.map(({ type, nullable }) => (nullable && dice.oneIn(9) ? null : randomCell(dice, type, true)));
        const sortKey = (row: Cells) =>
          pickCells(row, index.order).map((cell, at): Cell =>
            table.columns[index.order[at]].type.kind === 'float' && cell === NEGATIVE_ZERO ? 0 : cell,
          );
        let serial = 0;
        for (const size of [1, 3000, 2000, 2500, 40, 0, 300]) {
          while (rows.length < size) {
            const row = draw();
            row[0] = typeof row[0] === 'string' ? `${row[0]}${serial++}` : dice.below(50) * 10_000 + serial++;
            const segment = dice.pick(segments);
            const slot = segment.insert(hashCells(row, table.key), row, 1);
            index.add(segment, slot);
            rows.push({ segment, slot, cells: sortKey(row) });
          }
          while (rows.length > size) {
            const [{ segment, slot }] = rows.splice(dice.below(rows.length), 1);
            index.remove(segment, slot);
            segment.remove(slot);
          }
          rows.sort((left, right) => compareTuples(left.cells, right.cells));
          const positions = entriesOf(index);
          deepStrictEqual(
            positions.map((position) => [index.partitionAt(position), index.slotAt(position)]),
            rows.map(({ segment, slot }) => [segment.partition, slot]),
          );
          positions.push(index.seek([], true));
          deepStrictEqual(
            positions.slice(1).map((position) => index.previous(position)),
            positions.slice(0, -1),
          );
          for (let count = 0; count < 30; count++) {
            const cells = (size > 0 && dice.oneIn(2) ? dice.pick(rows).cells : sortKey(draw())).slice(
              0,
              1 + dice.below(3),
            );
            const before = rows.filter((row) => compareTuples(row.cells, cells) < 0).length;
            const upTo = rows.filter((row) => compareTuples(row.cells, cells) <= 0).length;
            deepStrictEqual([index.seek(cells, false), index.seek(cells, true)], [positions[before], positions[upTo]]);
            deepStrictEqual(index.estimate(positions[before], positions[upTo]), upTo - before);
          }
          expect(index.byteLength).to.be.at.most(4096 + (128 / 3) * size);
        }
      });
    }
  }

  it('fills its leaves when rows arrive in order, and refuses to remove a row that it lacks', () => {
    const table = model.tableByName.get('region')!;
    const segment = new Segment(table, 0);
    const index = new OrderedIndex(table, [0], [segment]);
    const insert = (id: number) => segment.insert(hashCells([id], [0]), [id, null, null], 1);
    for (let id = 0; id < 25_600; id++) index.add(segment, insert(id));
    expect(index.byteLength).to.equal(16 * 25_600);
    expect(() => index.remove(segment, insert(-1))).to.throw('invariant');
  });
});
