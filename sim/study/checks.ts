import { sumBy } from '../../src/base/sum.ts';
import { cellsAt, type DataSet, keyAt, type TableData } from '../../src/forecast/data-set.ts';
import type { Forecast } from '../../src/forecast/forecast.ts';
import { type Cell, sameCell } from '../../src/schema/cell.ts';
import type { Store } from '../../src/storage/store.ts';
import { partitionOf } from '../../src/wire/hash.ts';
import type { SimCluster } from '../world/cluster.ts';
import type { Check } from './findings.ts';
import type { Belief, Workload } from './workload.ts';

/** Looks for every row of the data on its partition's leader: it must be as the last acknowledged write left it. */
export function checkWrites(cluster: SimCluster, dataSet: DataSet, workload: Workload): Check {
  const promise = 'no acknowledged write was lost';
  const stores = cluster.map.partitions.map(({ leader }) => cluster.nodeById(leader)?.node.store);
  const problems = dataSet.tables.flatMap((data) => {
    const beliefs = [...workload.beliefs].filter(([, { table }]) => table === data.table);
    return wrongRows(data, stores, new Map(beliefs.map(([{ position }, { state }]) => [position, state])));
  });
  if (problems.length === 0) {
    const rows = sumBy(dataSet.tables, ({ size }) => size);
    const writes = `${workload.acknowledgedWrites} deletes and inserts`;
    return { promise, kept: true, detail: `${rows} rows on their leaders are as the load and ${writes} left them` };
  }
  const orphans = stores.filter((store) => store === undefined).length;
  const cause = orphans === 0 ? '' : `; ${orphans} partitions have no leader, as when every copy is gone`;
  return { promise, kept: false, detail: `${problems.length} rows are wrong, first ${problems[0]()}${cause}` };
}

/** Each problem is worded only on demand: a lost zone can make a million. */
function wrongRows(
  data: TableData,
  stores: readonly (Store | undefined)[],
  states: ReadonlyMap<number, Belief['state']>,
): (() => string)[] {
  const { table } = data;
  const problems: (() => string)[] = [];
  for (let position = 0; position < data.size; position++) {
    const state = states.get(position) ?? 'present';
    if (state === 'unknown') continue;
    const cells = cellsAt(data, position);
    const partition = partitionOf(cells, table.partitionBy, stores.length);
    const segment = stores[partition]?.tables[table.index].segments[partition];
    const slot = segment?.find(cells, table.key) ?? 0;
    const isKept = (cell: Cell, column: number): boolean =>
      Object.is(cell, cells[column]) || sameCell(cell, cells[column]);
    if (state === 'absent' ? slot === 0 : slot !== 0 && segment!.read(slot).every(isKept)) continue;
    const how = state === 'absent' ? 'is back after its delete' : slot === 0 ? 'is missing' : 'has changed';
    problems.push(() => `${table.name} ${keyAt(data, position)}, which ${how}`);
  }
  return problems;
}

export function checkAnswers({ wrongAnswers, answers }: Workload): Check {
  const kept = wrongAnswers.length === 0;
  const detail = kept
    ? `${answers} answers to the workload agree with the data and the writes before them`
    : `${wrongAnswers.length} were wrong, first: ${wrongAnswers[0]}`;
  return { promise: 'no answer was wrong', kept, detail };
}

/** `forecast` has its nodes in the order of `cluster.nodes`. */
export function checkCopies({ nodes }: SimCluster, forecast: Forecast, when: string): Check {
  const promise = `copies equal the forecast ${when}`;
  let total = 0;
  for (const [position, { machine, node }] of nodes.entries()) {
    for (const table of node.store!.schema.tables) {
      const { copies } = node.store!.tables[table.index];
      const wanted = forecast.nodes[position].tables[table.name].copies;
      if (copies.size !== wanted)
        return { promise, kept: false, detail: `${machine} has ${copies.size} copies of ${table.name}, not ${wanted}` };
      total += copies.size;
    }
  }
  return { promise, kept: true, detail: `${total} copies, counted for each table on each of ${nodes.length} nodes` };
}
