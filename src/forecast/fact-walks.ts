import type { TableModel } from '../schema/model.ts';
import { partitionOfHash } from '../wire/hash.ts';
import { NO_TARGET, samplePositions } from './data-set.ts';
import type { Forecaster } from './forecast.ts';
import type { Layout } from './layout.ts';
import { Reach } from './reach.ts';

/** Of each fact table. */
const SAMPLED_FACTS = 2000;

/** Visits a sample of the facts, each with the number of facts that it stands for. */
function sampleFacts(
  { dataSet }: Forecaster,
  visit: (table: TableModel, position: number, weight: number) => void,
): void {
  for (const { table, size } of dataSet.tables.filter((data) => data.table.kind === 'fact')) {
    const positions = samplePositions(size, SAMPLED_FACTS);
    for (const position of positions) visit(table, position, size / positions.length);
  }
}

/** By table, the rows that facts would hold if each embedded all the dimension rows that it reaches. */
export function embeddedRows(forecaster: Forecaster): number[] {
  const reach = new Reach(forecaster.dataSet, true);
  const embedded = reach.counts.map(() => 0);
  sampleFacts(forecaster, (table, position, weight) => {
    reach.startSet();
    reach.add(table.index, position);
    reach.counts.forEach((count, index) => (embedded[index] += count * weight));
  });
  return embedded.map(Math.round);
}

/** The mean cost of fetching all that one fact reaches from its homes, one level of references at a time. */
export function remoteJoinCost(forecaster: Forecaster, { seats }: Layout): { messages: number; hops: number } {
  const { dataSet, spreads } = forecaster;
  const leaderOf = (table: TableModel, position: number): number =>
    seats[partitionOfHash(spreads[table.index].hashes[position], seats.length)][0];
  let [facts, messages, hops] = [0, 0, 0];
  sampleFacts(forecaster, (table, position, weight) => {
    const origin = leaderOf(table, position);
    const seen = new Set([position * dataSet.tables.length + table.index]);
    facts += weight;
    for (let level: [TableModel, number][] = [[table, position]]; level.length > 0;) {
      const next: typeof level = [];
      const asked = new Set<number>();
      for (const [from, row] of level) {
        for (const { to, index } of from.references) {
          const target = dataSet.tables[from.index].targets[index][row];
          const id = target * dataSet.tables.length + to.index;
          if (target === NO_TARGET || seen.has(id)) continue;
          seen.add(id);
          const home = leaderOf(to, target);
          // A row that is here already gives up its references within this round.
          (home === origin ? level : next).push([to, target]);
          if (home !== origin) asked.add(home);
        }
      }
      messages += 2 * asked.size * weight;
      if (asked.size > 0) hops += 2 * weight;
      level = next;
    }
  });
  return facts === 0 ? { messages: 0, hops: 0 } : { messages: messages / facts, hops: hops / facts };
}
