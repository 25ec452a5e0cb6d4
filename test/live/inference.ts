// Compiled by parts.test.ts, never run.
import { expectTypeOf } from 'expect-type';
import type trading from '../../schema/trading.ts';
import type { Grid } from '../../src/client/api.ts';

declare const grid: Grid<typeof trading>;
const { trade, leg } = grid.tables;

const live = leg.watch({ select: ['notional'], with: { instrument: { select: ['name'] } } }, (rows, [change]) => {
  expectTypeOf(rows[0]).toEqualTypeOf<{ notional: string; instrument: { name: string } }>();
  expectTypeOf(change.key.tradeId).toBeNumber();
  if (change.type === 'remove') expectTypeOf(change.previous.notional).toBeString();
});
expectTypeOf(live.current[0].instrument.name).toBeString();

trade.watchAggregate({ groupBy: { desk: 'book.desk' }, select: { trades: { count: true } } }, (rows, [{ key }]) => {
  expectTypeOf(rows[0]).toEqualTypeOf<{ desk: string; trades: number }>();
  expectTypeOf(key).toEqualTypeOf<{ desk: string }>();
});

for await (const change of grid.changes({ tables: ['trade', 'book'] })) {
  expectTypeOf(change.table).toEqualTypeOf<'trade' | 'book'>();
  if (change.table === 'book' && change.type === 'put') expectTypeOf(change.row.desk).toBeString();
}

// @ts-expect-error no such column
trade.watch({ where: { stats: 'booked' } });
// @ts-expect-error no such reference
trade.watch({ with: { bok: true } });
// @ts-expect-error a live query is of the present
trade.watch({ asOf: new Date() });
// @ts-expect-error no such table
grid.changes({ tables: ['trades'] });
