import type shop from '../../../schema/shop.ts';
import type { ShopData } from '../../../schema/shop-data.ts';
import type { Grid } from '../../client/api.ts';
import { print } from '../terminal.ts';

export type Shop = Grid<typeof shop>;

export const DIMENSIONS = ['country', 'user', 'category', 'supplier', 'product'] as const;

export async function load(grid: Shop, data: ShopData, tables: readonly (keyof ShopData)[]): Promise<void> {
  for (const table of tables) await (grid as unknown as Grid).tables[table].insertMany(data[table]);
}

export function heading(text: string): void {
  print('', text);
}

export function say(...lines: readonly string[]): void {
  print(...lines.map((line) => `   ${line}`));
}

/** The result, and the milliseconds that it took. */
export async function timed<Result>(work: () => Promise<Result>): Promise<[Result, number]> {
  const started = performance.now();
  const result = await work();
  return [result, performance.now() - started];
}

export function duration(ms: number): string {
  return ms < 1000 ? `${ms.toPrecision(ms < 100 ? 2 : 3)} ms` : `${(ms / 1000).toFixed(1)} s`;
}
