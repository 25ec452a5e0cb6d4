import type { Grid } from '../../src/client/api.ts';
import { LINGER_MS } from '../audit.ts';
import type { World } from '../world/world.ts';
import type { OperationFindings } from './findings.ts';
import { meter } from './meter.ts';
import type { Specimens } from './specimens.ts';

const CALLS = 50;
/** For calls that may involve every node. */
const WIDE_CALLS = 10;
const AFTERMATH_HOPS = 20;

/** What each kind of call costs on a quiet cluster. It leaves the data as it was. */
export async function measureOperations(
  world: World,
  grid: Grid,
  specimens: readonly Specimens[],
): Promise<OperationFindings[]> {
  const shortly = AFTERMATH_HOPS * world.network.latency.typicalMs;
  const found: OperationFindings[] = [];
  for (const { table, rows, joins, isLeaf } of specimens) {
    const calls = grid.tables[table.name];
    const measure = async (
      name: string,
      count: number,
      call: (specimen: Specimens['rows'][number]) => Promise<unknown>,
      aftermathMs: number = shortly,
    ): Promise<void> => {
      const each = rows.slice(0, count).map((specimen) => () => call(specimen));
      found.push(await meter(world, name, each, aftermathMs));
    };
    if (table.kind === 'dimension') {
      await measure(`update ${table.name}`, WIDE_CALLS, ({ row }) => calls.put(row));
      continue;
    }
    await measure(`get ${table.name} with its joins`, CALLS, ({ key }) => calls.get(key, { with: joins }));
    await measure(`count every ${table.name}`, WIDE_CALLS, () => calls.count());
    if (!isLeaf) continue;
    // The copies that only these rows reached go a while later, and so the inserts have to fetch them again.
    await measure(`delete ${table.name}`, CALLS, ({ key }) => calls.delete(key), LINGER_MS);
    await measure(`insert ${table.name}`, CALLS, ({ row }) => calls.insert(row));
  }
  return found;
}
