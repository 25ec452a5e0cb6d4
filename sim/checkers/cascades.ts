import type { UntypedRow } from '../../src/client/api.ts';
import { type Deed, describeDeed } from '../workload/calls.ts';
import { oneLine } from '../world/describe-frame.ts';
import { Violation } from '../world/violation.ts';

export type ShopRows = Readonly<Record<'shops' | 'clerks' | 'sales' | 'items', readonly UntypedRow[]>>;

/** What acknowledged writes have made certain: sales that no cascade can reach, and shops that are gone. */
export interface Promised {
  readonly sales: Set<unknown>;
  readonly closedShops: Set<unknown>;
}

const REFERENCES: readonly (readonly [from: keyof ShopRows, by: string, to: keyof ShopRows, joinedAs: string])[] = [
  ['shops', 'managerId', 'clerks', 'manager'],
  ['clerks', 'shopId', 'shops', 'shop'],
  ['sales', 'clerkId', 'clerks', 'clerk'],
  ['items', 'saleId', 'sales', 'sale'],
  ['items', 'fromId', 'shops', 'from'],
];

/** For a write that needs only rows which were certainly there throughout. */
export function checkFound(deed: Deed): void {
  if (deed.outcome.code !== 'NOT_FOUND' && deed.outcome.code !== 'MISSING_REFERENCE') return;
  throw new Violation('foreign-keys', `a write misses what a transaction had stored\n  ${describeDeed(deed)}`);
}

/** One snapshot of all four tables: no reference dangles, joins give its own rows, and cascades took no more or less. */
export function checkShops(rows: ShopRows, promised: Promised): void {
  const visit = (table: keyof ShopRows, row: UntypedRow): void => {
    for (const [from, by, to, joinedAs] of REFERENCES) {
      if (from !== table || row[by] === null) continue;
      const target = rows[to].find(({ id }) => id === row[by]);
      if (target === undefined)
        throw new Violation('foreign-keys', `among the ${from}, ${oneLine(row)} has no ${joinedAs}`);
      const joined = row[joinedAs] as UntypedRow | null | undefined;
      if (joined === undefined) continue;
      if (Object.keys(target).some((column) => joined?.[column] !== target[column])) {
        throw new Violation('snapshot', `one moment has ${oneLine(target)}, and joins ${oneLine(row)}`);
      }
      visit(to, joined!);
    }
  };
  for (const table of Object.keys(rows) as (keyof ShopRows)[]) for (const row of rows[table]) visit(table, row);

  const open = rows.shops.find(({ id }) => promised.closedShops.has(id));
  if (open !== undefined) throw new Violation('cascades', `shop ${oneLine(open.id)} is there after its delete`);
  const lost = [...promised.sales].find((sale) => !rows.sales.some(({ id }) => id === sale));
  if (lost !== undefined) throw new Violation('cascades', `sale ${oneLine(lost)} went with a clerk that it had left`);
}
